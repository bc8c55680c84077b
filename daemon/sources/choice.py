"""Which source the command line and the config ask for."""

from pathlib import Path

from ...store.config import Input
from .source import Source


def open_source(settings: Input, override: str | None = None) -> Source:
    """`override` is the value of `--input`: a file, a URL or `-`. Each kind is imported only when it is used."""
    if override == "-":
        from .stdin import StdinSource

        return StdinSource()
    if override and "://" not in override:
        from .file import FileSource

        return FileSource(Path(override))
    if url := override or settings.url:
        from .url import UrlSource

        return UrlSource(url, settings.verify_certificate)
    from .microphone import Microphone

    return Microphone(settings.device)

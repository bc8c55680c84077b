"""Which source the command line and the config ask for."""

from collections.abc import Sequence
from pathlib import Path

from ...store.config.address import looks_like_url
from ...store.config.settings import Input
from .source import Source


def open_source(settings: Input, override: str | None = None, channels: Sequence[int | None] = ()) -> Source:
    """`override` is the value of `--input`: a file, a URL or `-`. Each kind is imported only when it is used.

    `channels` are heard in place of the one in `settings`.
    """
    channels = channels or [settings.channel]
    if override == "-":
        from .stdin import StdinSource

        return StdinSource()
    if override and not looks_like_url(override):
        from .file import FileSource

        return FileSource(Path(override))
    if url := override or settings.url:
        from .url import UrlSource

        return UrlSource(url, settings.verify_certificate, channels)
    from .microphone import Microphone

    return Microphone(settings.device, channels)

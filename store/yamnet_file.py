"""YAMNet's file, which earmark does not ship: where it is kept, and fetching it."""

import hashlib
import os
import time
from pathlib import Path

from ..errors import EarmarkError
from ..models.model_set import Progress, no_progress
from . import paths
from .atomic import write_atomically

_NAME = "yamnet.tflite"
_MAX_BYTES = 2**24  # four times its size
_SILENCE_S, _LIMIT_S = 30, 600


def download_path(config_path: Path | None) -> Path:
    """Where `earmark download` keeps it: beside the service's config, or else in the user's data folder."""
    if named := os.environ.get("EARMARK_YAMNET"):
        return Path(os.path.expanduser(named)).absolute()  # noqa: PTH111
    if config_path and config_path.resolve() == paths.SYSTEM_CONFIG.resolve():
        return paths.SYSTEM_CONFIG.with_name(_NAME)
    return paths.base_folder("XDG_DATA_HOME", "~/.local/share") / "earmark" / _NAME


def yamnet_path(config_path: Path | None = None) -> Path:
    """Where to read it. A user who has no copy shares the service's."""
    own, shared = download_path(config_path), paths.SYSTEM_CONFIG.with_name(_NAME)
    is_default = not os.environ.get("EARMARK_YAMNET") and not os.environ.get("XDG_DATA_HOME")
    if is_default and not os.access(own, os.F_OK) and os.access(shared, os.R_OK):
        return shared
    return own


def install(path: Path, source: Path | None = None, progress: Progress = no_progress) -> None:
    """Keep a copy at `path`, from Google or from `source`. A wrong file never replaces what is there."""
    from ..models.events.encoding import yamnet

    data = _read(source) if source else _fetch(yamnet.URL, progress)
    if hashlib.sha256(data).hexdigest() != yamnet.SHA256:
        if source:
            raise EarmarkError(f"{source} is not the YAMNet that earmark knows: its SHA-256 differs. Get {yamnet.URL}")
        raise EarmarkError("The download is not YAMNet: its SHA-256 differs. Log in to the network, and try again.")
    try:
        write_atomically(path, data, mode=0o644)  # it is no secret, and the service's account must read it
    except OSError as error:
        raise EarmarkError(f"Cannot write {path}: {error.strerror}. Check the folder, or set EARMARK_YAMNET.") from None


def _read(source: Path) -> bytes:
    try:
        with source.open("rb") as file:
            return file.read(_MAX_BYTES)
    except OSError as error:
        raise EarmarkError(f"Cannot read {source}: {error.strerror}. Check the path.") from None


def _fetch(url: str, progress: Progress) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    data, deadline = bytearray(), time.monotonic() + _LIMIT_S
    try:
        with urlopen(url, timeout=_SILENCE_S) as response:
            total = response.length or 0
            while len(data) < _MAX_BYTES and (block := response.read1(2**16)):
                data += block
                progress(len(data), total, _NAME)
                if time.monotonic() > deadline:
                    raise TimeoutError("timed out")
        if len(data) < min(total, _MAX_BYTES):
            raise ConnectionError("the connection was cut")
    except (OSError, HTTPException) as error:
        raise EarmarkError(
            f"Cannot download YAMNet: {getattr(error, 'reason', error)}. Check the network. "
            f"Or fetch {url} on another machine, and run: earmark download --from FILE"
        ) from None
    return bytes(data)

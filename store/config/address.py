"""A stream's URL, whose secret may be anywhere but in the host: the login, the path or the query."""

import ctypes
import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

_SCHEME = re.compile(r"(rtsps?|https?)://", re.IGNORECASE)
_HOST = r"(?P<host>(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::[0-9]{1,5})?)(?P<rest>[/?#].*)?"
_STANDARD = re.compile(rf"(?:(?P<login>[^/?#]*)@)?{_HOST}")
_TYPED = re.compile(rf"(?P<login>.*)@{_HOST}")  # a password pasted with its / ? or #


def _parts(url: str) -> tuple[str, str | None, str, str]:
    """Scheme, login, host with port, and the rest. Raises ValueError, which never quotes the URL."""
    if not (scheme := _SCHEME.match(url)):
        raise ValueError("the address must start with rtsp://, rtsps://, http:// or https://.")
    standard, typed = (form.fullmatch(url, scheme.end()) for form in (_STANDARD, _TYPED))
    if not (found := standard or typed):
        raise ValueError("the address has no valid host. Write it as rtsp://USER:PASSWORD@HOST:PORT/PATH.")
    if "@" in (found["rest"] or ""):  # a wrong guess would send part of the password to a stranger
        raise ValueError(
            "it is unclear where the password ends. Write / ? and # in it as %2F %3F and %23, and a later @ as %40."
        )
    return scheme[1].lower(), found["login"], found["host"], found["rest"] or ""


def looks_like_url(text: str) -> bool:
    """A mistyped one too, so that it is not shown as the name of a file or a device."""
    return bool(re.search(r"://|:.*@|^(rtsps?|https?):", text, re.IGNORECASE))


def checked_url(url: str) -> str:
    """The URL with its login escaped, as FFmpeg needs it. Raises ValueError."""
    scheme, login, host, rest = _parts(url)
    return f"{scheme}://{quote(login, safe=':%') + '@' if login else ''}{host}{rest}"


def without_secrets(url: str) -> str:
    try:
        scheme, _, host, _ = _parts(url)
    except ValueError:
        return "URL"
    return f"{scheme}://{host}"


def hide_from_process_list(url: str) -> None:
    """Overwrite the URL in this process's arguments, which every account can read."""
    with suppress(FileNotFoundError):  # no /proc
        start, end = map(int, Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[45:47])
        secret = os.fsencode(url)
        hidden = os.fsencode(without_secrets(url)).ljust(len(secret))[: len(secret)]
        ctypes.memmove(start, ctypes.string_at(start, end - start).replace(secret, hidden), end - start)

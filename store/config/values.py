"""The rules for single values of the config. Each raises ValueError with the cause and the remedy."""

import ipaddress
import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from .. import paths
from .address import looks_like_url

MAX_NAME_LENGTH = 64
RESERVED_NAMES = ("unknown", "background")
DEFAULT_WEB_PORT = 8559
_NAME_PUNCTUATION = "_-'’"  # a phone's keyboard types the curly apostrophe
_MAX_SOCKET_PATH = 107  # sockaddr_un on Linux


def _plain_name(text: str, punctuation: str) -> str:
    """The name in NFC. It is safe in a topic, and as a file's name if `punctuation` has no dot."""
    name = unicodedata.normalize("NFC", text)
    if not 1 <= len(name) <= MAX_NAME_LENGTH:
        raise ValueError(f"a name has 1 to {MAX_NAME_LENGTH} characters, not {len(name)}. Choose another.")
    for character in name:
        # Category M holds the vowel signs and accents without which many scripts cannot be written.
        if unicodedata.category(character)[0] not in "LMN" and character not in f" {punctuation}":
            allowed = " ".join(punctuation)
            raise ValueError(f"the name {name!r} may not hold {character!r}. Use letters, digits, spaces and {allowed}")
    if name != name.strip():
        raise ValueError(f"the name {name!r} starts or ends with a space. Remove it.")
    return name


def class_name(text: str) -> str:
    name = _plain_name(text, _NAME_PUNCTUATION)
    if name.casefold() in RESERVED_NAMES:
        raise ValueError(f"the name {name!r} is reserved. Choose another; `background:` belongs at the top level.")
    return name


def input_name(text: str) -> str:
    return _plain_name(text, _NAME_PUNCTUATION)


def find_name(text: str, names: Iterable[str]) -> str | None:
    """The name that the text means, ignoring case, how its accents are encoded, and which apostrophe it has."""
    wanted = _folded(unicodedata.normalize("NFC", text))
    return min((name for name in names if _folded(name) == wanted), key=lambda name: name != text, default=None)


def _folded(name: str) -> str:
    return name.casefold().replace("’", "'")


def device_name(text: str) -> str:
    if looks_like_url(text):
        raise ValueError("this looks like a camera's address. Write it as `url: rtsp://USER:PASSWORD@HOST/PATH`.")
    return text


def host_name(text: str) -> str:
    return _plain_name(text, "_-.")


def whole_number(text: str, what: str, high: int) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", text) or not 1 <= int(text) <= high:
        raise ValueError(f"{text!r} is not a {what}. Use a whole number from 1 to {high}.")
    return int(text)


def port(text: str) -> int:
    return whole_number(text, "port", 65535)


def local_endpoint(text: str, config_path: Path) -> str:
    if text.startswith("ipc://"):
        return _ipc_endpoint(text.removeprefix("ipc://"), config_path)
    address, number = _tcp_parts(text, "tcp://127.0.0.1:5559 or ipc://PATH")
    try:
        is_local = ipaddress.ip_address(address.strip("[]")).is_loopback
    except ValueError:
        is_local = False
    if not is_local:
        raise ValueError(
            f"{text} is not on loopback, and this socket is not encrypted. "
            f"Use tcp://127.0.0.1:{number}, and `publish.remote` for other machines."
        )
    return f"tcp://{address}:{number}"


def remote_endpoint(text: str) -> str:
    return "tcp://{}:{}".format(*_tcp_parts(text, "tcp://*:5560"))


def client_name(text: str) -> str:
    return _plain_name(text, "_-")


def broker_host(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+|[0-9a-fA-F.]*:[0-9a-fA-F.]*:[\w:.%]*", text):
        raise ValueError("expected only a name or an address, such as broker.local. The port goes in `mqtt.port`.")
    return text


def topic_prefix(text: str) -> str:
    if set(text) & set("+#") or not text.strip("/"):
        raise ValueError(f"{text!r} cannot start a topic. Leave out + and #.")
    return text.strip("/")


def listen_address(text: str) -> tuple[str, int]:
    """`ADDRESS:PORT`, `ADDRESS` or `PORT`."""
    if text.isdigit():
        return "127.0.0.1", port(text)
    if not (found := re.fullmatch(r"(\[[\w:.%]+\]|[\w.-]+)(?::(\w+))?", text)):
        raise ValueError(f"expected an address and a port, such as 0.0.0.0:{DEFAULT_WEB_PORT}, not {text!r}.")
    return found[1].strip("[]"), port(found[2]) if found[2] else DEFAULT_WEB_PORT


def _tcp_parts(text: str, example: str) -> tuple[str, int]:
    if not (found := re.fullmatch(r"tcp://(\[[\w:.%]+\]|[\w.*-]+):([^:]+)", text)):
        raise ValueError(f"expected an endpoint such as {example}, not {text!r}.")
    # ZeroMQ binds to addresses, never to names.
    return "127.0.0.1" if found[1] == "localhost" else found[1], port(found[2])


def _ipc_endpoint(name: str, config_path: Path) -> str:
    path = name if name.startswith("@") else str(paths.beside(config_path, name))
    if not name or len(os.fsencode(path)) > _MAX_SOCKET_PATH:
        raise ValueError(f"a socket's whole path has 1 to {_MAX_SOCKET_PATH} bytes. Use one such as /tmp/earmark.sock.")
    return f"ipc://{path}"

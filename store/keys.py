"""CURVE keys for `publish.remote`. The daemon keeps its own secret key and each client's public one."""

import os
import stat
from pathlib import Path

import msgspec
import zmq
from zmq.utils import z85

from ..errors import ConfigError, EarmarkError
from . import paths
from .atomic import write_atomically

_KEY_BYTES = 32


class ClientKey(msgspec.Struct, frozen=True, kw_only=True):
    """A client's key file. The keys are in Z85."""

    endpoint: str
    server_key: str
    public_key: str
    secret_key: str


def read_client_key(path: Path) -> ClientKey:
    try:
        key = msgspec.json.decode(path.expanduser().read_text("utf-8-sig"), type=ClientKey)
        for text in (key.server_key, key.public_key, key.secret_key):
            _checked(text.encode())
    except OSError as error:
        raise ConfigError(f"Cannot read the key file {path}: {error.strerror}. `earmark key` makes one.") from None
    except ValueError:
        raise ConfigError(f"{path} is not a key file, or is damaged. `earmark key` makes one.") from None
    return key


def make_client_key(config_path: Path, name: str, endpoint: str, out: Path) -> None:
    """Write the client's key file, and keep its public key in place of any earlier one. Raises OSError."""
    shared = config_path.parent.stat().st_mode & stat.S_ISGID  # the service and its owner are two accounts
    mode = 0o660 if shared else 0o600
    if not _server_file(config_path).exists():
        write_atomically(_server_file(config_path), zmq.curve_keypair()[1], mode=mode, overwrite=False)
    public, secret = zmq.curve_keypair()
    server = zmq.curve_public(server_secret(config_path))
    key = ClientKey(
        endpoint=endpoint, server_key=server.decode(), public_key=public.decode(), secret_key=secret.decode()
    )
    # Not atomic, since it may be written to a FAT stick, which has no hard links.
    with os.fdopen(os.open(out, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(msgspec.json.format(msgspec.json.encode(key)) + b"\n")
    write_atomically(_client_file(config_path, name), public, mode=mode)


def server_secret(config_path: Path) -> bytes:
    return _read(_server_file(config_path), "Make the keys with `earmark key NAME`; if it is damaged, remove it first.")


def client_public(config_path: Path, name: str) -> bytes:
    return _read(_client_file(config_path, name), f"Make it with: earmark key '{name}'")


def _server_file(config_path: Path) -> Path:
    return paths.secrets_folder(config_path) / "server.key"


def _client_file(config_path: Path, name: str) -> Path:
    return paths.secrets_folder(config_path) / "clients" / f"{name}.pub"


def _read(path: Path, remedy: str) -> bytes:
    try:
        return _checked(path.read_bytes().strip())
    except OSError as error:
        raise EarmarkError(f"Cannot read the key {path}: {error.strerror}. {remedy}") from None
    except ValueError:
        raise EarmarkError(f"The key {path} is damaged. {remedy}") from None


def _checked(key: bytes) -> bytes:
    if len(key) != _KEY_BYTES * 5 // 4 or not set(key) <= set(z85.Z85CHARS):
        raise ValueError("not a key in Z85")
    return key

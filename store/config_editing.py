"""Editing config.yaml while other commands, the page and a text editor may be doing the same."""

import fcntl
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from ..errors import ConfigError, EarmarkError
from .atomic import write_atomically
from .config import Config, load_config, parse_config
from .yaml_edit import UneditableError, Value, value_at, with_value


@contextmanager
def editing(config_path: Path) -> Iterator[Config]:
    """Wait until no other earmark is editing this config or its recordings, and yield the config as it then is."""
    load_config(config_path)  # says best what is wrong if it cannot be reached
    try:
        # The folder is locked, not the file, which each edit replaces. The lock dies with its process.
        folder = os.open(config_path.resolve().parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield load_config(config_path)
        finally:
            os.close(folder)
    except OSError as error:
        remedy = "Join the group that owns it" if isinstance(error, PermissionError) else "Check the card's free space"
        where = Path(error.filename).parent if error.filename else config_path.parent
        raise EarmarkError(f"Cannot write in {where}: {error.strerror}. {remedy}, and try again.") from None


def change_setting(config_path: Path, keys: Sequence[str], change: Callable[[Any], Value]) -> None:
    """Replace the value under these nested keys by `change(old value)`. Call it inside `editing`."""
    while True:
        old = config_path.read_bytes()
        parse_config(old, config_path)
        encoding = str(yaml.reader.Reader(old).encoding)
        text = old.decode(encoding)
        if (value := change(value_at(text, keys))) == value_at(text, keys):
            return
        try:
            new = with_value(text, keys, value).encode(encoding)
        except UneditableError:
            raise ConfigError(
                f"{config_path}: {'.'.join(keys)} cannot be changed alone, perhaps because an alias (*) repeats it. "
                f"Set it to {value} in an editor."
            ) from None
        parse_config(new, config_path)
        try:
            write_atomically(config_path, new, replacing=old)
            return
        except FileExistsError:
            continue  # an editor, which takes no lock, has just saved


def append_setting(config_path: Path, keys: Sequence[str], entry: str) -> None:
    """Add to the list under these nested keys, making it if need be. Call it inside `editing`."""
    change_setting(config_path, keys, lambda old: [*as_list(old), entry])


def as_list(entries: Any) -> list[str]:
    """The config takes a bare value for a list of one."""
    return [entry for entry in (entries if isinstance(entries, list) else [entries]) if entry]


def set_sensitivity(config_path: Path, name: str, sensitivity: float) -> None:
    with editing(config_path) as config:
        if name not in config.events:
            raise ConfigError(f"There is no event named {name!r} in {config_path}. Teach it first.")
        change_setting(config_path, ("events", name, "sensitivity"), lambda _: round(sensitivity, 2))

"""Editing config.yaml while other commands, the page and a text editor may be doing the same."""

import errno
import fcntl
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from ...errors import ConfigError, EarmarkError
from ..atomic import write_atomically
from ..paths import home_folder
from .settings import Config, load_config, parse_config
from .yaml_edit import UneditableError, Value, value_at, with_value

_REMEDIES: dict[int | None, str] = {
    errno.EACCES: "Join the group that owns it",
    errno.ENOSPC: "Free some space on the card",
    errno.EROFS: "Mount it for writing",
}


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
        where = Path(error.filename).parent if error.filename else home_folder(config_path)
        remedy = _REMEDIES.get(error.errno, "Check the card")
        raise EarmarkError(f"Cannot write in {where}: {error.strerror}. {remedy}, and try again.") from None


def edit_text(config_path: Path, keys: Sequence[str], edit: Callable[[str], str], with_actions: bool = False) -> None:
    """Replace the config's text by `edit(text)`, which changes what is under `keys`. Call it inside `editing`."""
    while True:
        old = config_path.read_bytes()
        actions = parse_config(old, config_path).actions
        text, encoding = _decoded(old)
        try:
            edited = edit(text)
        except UneditableError:
            raise ConfigError(
                f"{config_path}: {'.'.join(keys)} cannot be changed alone, perhaps because an alias (*) repeats it. "
                "Change it in an editor."
            ) from None
        # An action runs a program, so whoever can only teach must not be able to change one.
        if parse_config(edited.encode(encoding), config_path).actions != actions and not with_actions:
            raise ConfigError(f"{config_path}: that would change an action. Change it in an editor.")
        try:
            if edited != text:
                write_atomically(config_path, edited.encode(encoding), replacing=old)
            return
        except FileExistsError:
            continue  # an editor, which takes no lock, has just saved


def change_setting(config_path: Path, keys: Sequence[str], change: Callable[[Any], Value]) -> None:
    """Replace the value under these nested keys by `change(old value)`, as `edit_text` does."""

    def edit(text: str) -> str:
        old = value_at(text, keys)
        return text if (value := change(old)) == old else with_value(text, keys, value)

    edit_text(config_path, keys, edit)


def as_list(entries: Any) -> list[Any]:
    """The config takes a bare value for a list of one."""
    return [entry for entry in (entries if isinstance(entries, list) else [entries]) if entry]


def set_sensitivity(config_path: Path, name: str, sensitivity: float) -> None:
    with editing(config_path) as config:
        if name not in config.events:
            raise ConfigError(f"There is no event named {name!r} in {config_path}. Teach it first.")
        change_setting(config_path, ("events", name, "sensitivity"), lambda _: round(sensitivity, 2))


def set_enabled(config_path: Path, name: str, enabled: bool) -> None:
    with editing(config_path) as config:
        if name not in config.class_names:
            raise ConfigError(f"There is no event or scene named {name!r} in {config_path}. Teach it first.")
        change_setting(
            config_path, ("events" if name in config.events else "scenes", name, "enabled"), lambda _: enabled
        )


def _decoded(content: bytes) -> tuple[str, str]:
    """The text and its encoding, as YAML reads it."""
    encoding = str(yaml.reader.Reader(content).encoding)
    return content.decode(encoding), encoding

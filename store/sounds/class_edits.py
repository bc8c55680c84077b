"""Finding, renaming and labelling the config's classes."""

import difflib
from collections.abc import Sequence
from pathlib import Path

from ...errors import ConfigError
from ...models.events.audioset import resolve_label
from ..config.editing import change_list, edit_text, editing
from ..config.settings import Config
from ..config.values import find_name
from ..config.yaml_edit import with_renamed_key
from .folders import RecordingList, find_list, typed_class_name


def find_class(config: Config, name: str) -> RecordingList:
    """The examples of the event or scene that the user means."""
    names = config.class_names
    if found := find_name(name.strip(), names):
        return RecordingList("event" if found in config.events else "scene", found)
    close = difflib.get_close_matches(name, names, 1)
    raise ConfigError(f"Nothing named {name!r} is taught.{f' Did you mean {close[0]!r}?' if close else ''}")


def check_no_action_names(config: Config, name: str) -> None:
    if action := next((action for action in config.actions if name in action.when), None):
        raise ConfigError(
            f"The action on line {action.line} of {config.path} names {name}, and only an editor may change an action. "
            "Change both there."
        )


def rename_in_config(config: Config, old: str, new: str) -> tuple[str, str]:
    """Returns both names as the config spells them. Its folder keeps its name. Call it inside `editing`."""
    listed, new = find_class(config, old), typed_class_name(new)
    if (taken := find_name(new, config.class_names)) not in (None, listed.name):
        raise ConfigError(f"{taken!r} is taught already. Choose another name.")
    check_no_action_names(config, listed.name)
    keys = listed.keys[:2]
    edit_text(config.path, keys, lambda text: with_renamed_key(text, keys, new))
    return listed.name, new


def add_labels(config: Config, name: str, labels: Sequence[str]) -> None:
    """Give an event, which may be new, these ready-made labels. Call it inside `editing`."""
    name = find_list(config, "event", name).name
    known = config.events[name].labels if name in config.events else ()
    added = [label for label in map(resolve_label, labels) if label not in known]
    change_list(config.path, ("events", name, "label"), add=added)


def save_label(config_path: Path, name: str, label: str) -> None:
    with editing(config_path) as config:
        add_labels(config, name, [label])

"""Finding, renaming and labelling the config's classes."""

import difflib
from pathlib import Path

from ...errors import ConfigError
from ...models.events.audioset import SCORED_AS, resolve_label
from ...models.events.offers import starter_set
from ..config.action_edits import with_class_renamed
from ..config.editing import as_list, change_setting, edit_text, editing
from ..config.phone import rename_switch
from ..config.settings import Config
from ..config.values import find_name
from ..config.yaml_edit import Value, with_renamed_key, with_values
from .folders import RecordingList, find_list, typed_class_name


def find_class(config: Config, name: str) -> RecordingList:
    """The examples of the event or scene that the user means."""
    names = config.class_names
    if found := find_name(name.strip(), names):
        return RecordingList("event" if found in config.events else "scene", found)
    close = difflib.get_close_matches(name, names, 1)
    raise ConfigError(f"Nothing named {name!r} is taught.{f' Did you mean {close[0]!r}?' if close else ''}")


def rename_in_config(config: Config, old: str, new: str) -> tuple[str, str]:
    """Returns both names as the config spells them. Its folder keeps its name. Call it inside `editing`."""
    listed, new = find_class(config, old), typed_class_name(new)
    if (taken := find_name(new, config.class_names)) not in (None, listed.name):
        raise ConfigError(f"{taken!r} is taught already. Choose another name.")
    keys = listed.keys[:2]
    edit_text(
        config.path,
        keys,
        lambda text: with_class_renamed(with_renamed_key(text, keys, new), listed.name, new),
        with_actions=True,
    )
    rename_switch(config, listed.name, new)
    return listed.name, new


def save_label(config_path: Path, name: str, label: str) -> None:
    """Give an event, which may be new, a ready-made label."""
    with editing(config_path) as config:
        name, label = find_list(config, "event", name).name, resolve_label(label)
        if name not in config.events or label not in config.events[name].labels:
            change_setting(config_path, ("events", name, "label"), lambda old: [*as_list(old), label])


def add_starter_set(config_path: Path) -> list[str]:
    """Returns the new classes' names. A label or a name that the config has already is left as it is."""
    with editing(config_path) as config:
        used = {SCORED_AS.get(label) for event in config.events.values() for label in event.labels}
        new = [one for one in starter_set() if one.label not in used and not find_name(one.name, config.class_names)]
        values: dict[tuple[str, ...], Value] = {("events", one.name, "label"): [one.label] for one in new}
        edit_text(config_path, ["events"], lambda text: with_values(text, values))
    return [one.name for one in new]


def remove_label(config_path: Path, name: str, label: str) -> None:
    with editing(config_path) as config:
        name, label = find_class(config, name).name, resolve_label(label)
        if not (event := config.events.get(name)) or label not in event.labels:
            return
        others = [other for other in event.labels if other != label]
        if not others and not event.examples:
            raise ConfigError(f"That label is all that {name} has. Add a take or a label first, or remove {name}.")
        change_setting(config_path, ("events", name, "label"), lambda _: others)

"""Bringing back a removal. Its recordings are saved as new ones are, so none joins another class or is doubled."""

from pathlib import Path

from msgspec.structs import replace

from ...errors import ConfigError
from ..config.action_edits import with_class_attached
from ..config.editing import as_list, edit_text, editing
from ..config.phone import set_switch
from ..config.settings import Config
from ..config.values import find_name
from ..config.yaml_edit import value_at, with_value
from ..paths import beside, sounds_folder
from .folders import RecordingList
from .recordings import found_files, would_find
from .removal import Removal, discard, held_file, list_removals, read_secrets, write_record
from .saving import NewRecording, Saving


def undo_removal(config_path: Path, number: int | None = None) -> Removal:
    """None is the latest."""
    with editing(config_path) as config:
        removals = list_removals(config.path)
        if not (removal := next((found for found in removals if number in (None, found.number)), None)):
            raise ConfigError("There is no such removal to undo." if number else "There is no removal to undo.")
        name = _restore(config, removal)
        if removal.was_notified:
            set_switch(config, name, on=True)
        for earlier in (one for one in removals if one.within == removal.number):
            write_record(config, replace(earlier, within=None, name=name))
        discard(config, removal)
        return removal


def _restore(config: Config, removal: Removal) -> str:
    """Returns the class's name. A class that has come back by an import gains only what it lacks."""
    saving, taken = Saving(config), find_name(removal.name, config.class_names)
    listed = RecordingList(removal.kind, taken or removal.name)
    is_there = listed.kind == "background" or taken in (config.scenes if listed.kind == "scene" else config.events)
    if removal.recording and (removal.within or not is_there):
        raise ConfigError(f"{removal.name} has been removed too. Undo that first.")
    lists = [listed] if removal.recording else [listed, RecordingList("counter_example", listed.name)]
    recordings = {one: _recordings(config, removal, one, saving) for one in lists}
    missing = {one: {at: r for at, r in found.items() if not saving.find(one, r)} for one, found in recordings.items()}
    if taken and not removal.recording:
        is_same = len(missing[listed]) < len(recordings[listed]) or (
            is_there and _is_same_label(config, removal, taken)
        )
        if not is_same:
            raise ConfigError(f"Another class is named {removal.name!r} now. Rename that one, and undo again.")
    for one, found in missing.items():
        for place, recording in found.items():
            saving.add(one, recording, place)
    gone = [place for found in recordings.values() for place in found if not place.exists()]
    secrets = read_secrets(config, removal)

    def edit(text: str) -> str:
        if secrets.patch and (exact := secrets.patch.apply(text)):
            text = exact
        elif removal.recording:
            old = as_list(value_at(text, listed.keys))
            new = list(dict.fromkeys([*(entry for entry in old if entry not in removal.added), *removal.removed]))
            text = text if new == old else with_value(text, listed.keys, new)
        else:
            settings = value_at(text, listed.keys[:2]) or {}
            text = with_value(text, listed.keys[:2], removal.settings | settings)
            text = with_class_attached(text, listed.name, secrets.actions)
        return saving.listed_in(text, gone=gone)

    edit_text(config.path, listed.keys[:2], edit, with_actions=bool(secrets.actions))
    return listed.name


def _recordings(config: Config, removal: Removal, listed: RecordingList, saving: Saving) -> dict[Path, NewRecording]:
    """What the removal took from this list, by where each was."""
    sounds = sounds_folder(config.path).resolve()
    patterns, names = _patterns(config, removal, listed.keys[-1]), removal.lists.get(listed.kind, [])
    stayed = {file for file in found_files(patterns) if not file.is_relative_to(sounds)}
    if removal.version == 1:
        names = _names_in_version_1(config, removal, listed)
        # It holds no shared file. Those are what its entries name now, unless another list has taken over the place.
        taken = [sounds / name for name in names if saving.rival(listed, sounds / name)]
        stayed |= found_files(pattern for pattern in patterns if not any(would_find(pattern, file) for file in taken))
    sources = {file: file for file in sorted(stayed) if removal.recording in (None, file.name)}
    sources |= {sounds / name: held_file(config, removal, name) for name in names}
    return {place: NewRecording.from_file(source) for place, source in sources.items() if source.is_file()}


def _patterns(config: Config, removal: Removal, key: str) -> list[Path]:
    entries = removal.removed if removal.recording else as_list(removal.settings.get(key))
    return [beside(config.path, entry) for entry in entries]


def _names_in_version_1(config: Config, removal: Removal, listed: RecordingList) -> list[str]:
    """It does not say which of a class's files are counter-examples, but their entries do."""
    sounds, counter = sounds_folder(config.path), _patterns(config, removal, "counter_examples")
    names = [name for name in removal.files if not name.endswith(".part.txt")]
    if removal.recording:
        return names
    is_wanted = listed.kind == "counter_example"
    return [name for name in names if any(would_find(pattern, sounds / name) for pattern in counter) == is_wanted]


def _is_same_label(config: Config, removal: Removal, name: str) -> bool:
    """Joined, since YAML splits a label at its commas."""
    labels = ", ".join(config.events[name].labels) if name in config.events else ""
    return bool(labels) and labels.casefold() == ", ".join(as_list(removal.settings.get("label"))).casefold()

"""Removing recordings and classes so that it can be undone. What is removed waits in sounds/.removed/."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec

from ...errors import ConfigError, EarmarkError
from ..atomic import move_file, write_atomically
from ..config.editing import change_list, edit_text, editing
from ..config.settings import Config
from ..config.values import find_name
from ..config.yaml_edit import value_at, with_value, without_key
from ..paths import sounds_folder
from .class_edits import check_no_action_names, find_class
from .folders import Kind, RecordingList, entries_without, recordings_in, recordings_outside, remove_partial_files
from .parts import part_file

KEPT_DAYS = 30

_RECORD = "removal.json"
_NUMBERS = ("sensitivity", "cooldown_s")


class _Patch(msgspec.Struct, frozen=True):
    """Gives back the config's exact text, comments included, while nothing else has changed it."""

    digest: str  # of the text that it applies to
    start: int
    stop: int
    text: str


class Removal(msgspec.Struct, frozen=True, kw_only=True):
    version: int = 1
    number: int
    time: datetime
    kind: Kind
    name: str
    recording: str | None = None  # the file's name; None if the whole class went
    files: tuple[str, ...] = ()  # where they were in sounds/
    added: tuple[str, ...] = ()  # entries of the recording's list
    removed: tuple[str, ...] = ()
    settings: dict[str, Any] = {}  # of the class
    patch: _Patch

    @property
    def description(self) -> str:
        if not self.recording:
            return f"the {'sound' if self.kind == 'event' else 'scene'} {self.name}"
        if self.kind == "background":
            return f"the background {self.recording}"
        return f"the {'counter-example' if self.kind == 'counter_example' else 'take'} {self.recording} of {self.name}"


def remove_recording(config_path: Path, listed: RecordingList, file: Path) -> Removal:
    """A file outside sounds/, or one that another list uses, stays where it is and only leaves this list."""
    with editing(config_path) as config:
        if file not in (files := recordings_in(config, listed)):
            raise ConfigError(f"{file.name} is no longer a recording of {listed.name}.")
        needs_one = listed.kind == "scene" or (listed.kind == "event" and not config.events[listed.name].labels)
        if needs_one and len(files) == 1:
            raise ConfigError(f"That is the only take of {listed.name}. Add another first, or remove {listed.name}.")
        movable = _movable(config, {file}, [listed])
        add, remove = entries_without(config, listed, file, stays=not movable)
        texts = change_list(config.path, listed.keys, add, remove)
        return _set_aside(config, listed, movable, texts, recording=file.name, added=tuple(add), removed=tuple(remove))


def remove_class(config_path: Path, name: str) -> Removal:
    with editing(config_path) as config:
        listed = find_class(config, name)
        check_no_action_names(config, listed.name)
        lists = [listed, RecordingList("counter_example", listed.name)]
        movable = _movable(config, {file for one in lists for file in recordings_in(config, one)}, lists)
        keys = listed.keys[:2]
        texts = edit_text(config.path, keys, lambda text: without_key(text, keys))
        settings = {key: value for key, value in value_at(texts[0], keys).items() if value is not None}
        settings |= {key: float(settings[key]) for key in _NUMBERS if key in settings}
        return _set_aside(config, listed, movable, texts, settings=settings)


def list_removals(config_path: Path) -> list[Removal]:
    """Newest first."""
    removals = []
    for file in _removed_folder(config_path).glob(f"*/{_RECORD}"):
        with suppress(OSError, msgspec.DecodeError):
            removals.append(msgspec.json.decode(file.read_bytes(), type=Removal))
    return sorted(removals, key=lambda removal: -removal.number)


def undo_removal(config_path: Path, number: int | None = None) -> Removal:
    """None is the latest."""
    with editing(config_path) as config:
        removal = next((found for found in list_removals(config.path) if number in (None, found.number)), None)
        if not removal:
            raise ConfigError("There is no such removal to undo." if number else "There is no removal to undo.")
        _check_restorable(config, removal)
        folder, sounds = _removed_folder(config.path) / str(removal.number), sounds_folder(config.path)
        moves = [(folder / "files" / name, sounds / name) for name in removal.files]
        moves = [(source, target) for source, target in moves if source.exists()]
        if taken := next((target for _, target in moves if os.path.lexists(target)), None):
            raise EarmarkError(f"Another file is at {taken} now. Move it away, and undo again.")
        for source, target in moves:
            move_file(source, target)
        _restore_config(config, removal)
        shutil.rmtree(folder)
        return removal


def purge_removals(config_path: Path, older_than_days: float = 0) -> int:
    """Delete them for good. Returns how many."""
    with editing(config_path) as config:
        return _purge(config, older_than_days)


def rename_in_removals(config: Config, old: str, new: str) -> None:
    """So that a removed recording returns to its class. Call it inside `editing`."""
    for removal in list_removals(config.path):
        if removal.recording and removal.name == old:
            _write_record(config, msgspec.structs.replace(removal, name=new))


def _removed_folder(config_path: Path) -> Path:
    return sounds_folder(config_path) / ".removed"


def _movable(config: Config, files: set[Path], lists: list[RecordingList]) -> list[Path]:
    sounds = sounds_folder(config.path).resolve()
    return sorted(file for file in files - recordings_outside(config, lists) if file.is_relative_to(sounds))


def _set_aside(
    config: Config, listed: RecordingList, recordings: Iterable[Path], texts: tuple[str, str], **fields: Any
) -> Removal:
    sounds, removed = sounds_folder(config.path).resolve(), _removed_folder(config.path)
    files = [file for recording in recordings for file in (recording, part_file(recording)) if file.exists()]
    removal = Removal(
        number=1 + max((int(folder.name) for folder in removed.glob("*") if folder.name.isdecimal()), default=0),
        time=datetime.now(UTC),
        kind=listed.kind,
        name=listed.name,
        files=tuple(str(file.relative_to(sounds)) for file in files),
        patch=_reverse_patch(*texts),
        **fields,
    )
    _write_record(config, removal)
    for name in removal.files:
        move_file(sounds / name, removed / str(removal.number) / "files" / name)
    if not removal.recording:
        for folder in sorted({file.parent for file in files} - {sounds}, reverse=True):
            with suppress(OSError):  # it is not empty
                folder.rmdir()
    _purge(config, KEPT_DAYS)
    return removal


def _write_record(config: Config, removal: Removal) -> None:
    write_atomically(_removed_folder(config.path) / str(removal.number) / _RECORD, msgspec.json.encode(removal))


def _purge(config: Config, older_than_days: float) -> int:
    remove_partial_files(config)
    limit = datetime.now(UTC) - timedelta(days=older_than_days)
    expired = [removal for removal in list_removals(config.path) if not older_than_days or removal.time < limit]
    for removal in expired:
        shutil.rmtree(_removed_folder(config.path) / str(removal.number))
    return len(expired)


def _check_restorable(config: Config, removal: Removal) -> None:
    if not removal.recording:
        if find_name(removal.name, config.class_names):
            raise ConfigError(f"Another class is named {removal.name!r} now. Rename that one, and undo again.")
    elif removal.kind != "background" and removal.name not in (
        config.scenes if removal.kind == "scene" else config.events
    ):
        raise ConfigError(f"{removal.name} has been removed too. Undo that first.")


def _restore_config(config: Config, removal: Removal) -> None:
    keys, patch = RecordingList(removal.kind, removal.name).keys, removal.patch

    def restore(text: str) -> str:
        if _digest(text) == patch.digest:
            return text[: patch.start] + patch.text + text[patch.stop :]
        return text if removal.recording else with_value(text, keys[:2], removal.settings)

    before, _ = edit_text(config.path, keys, restore)
    if removal.recording and _digest(before) != patch.digest:
        change_list(config.path, keys, add=removal.removed, remove=removal.added)


def _reverse_patch(before: str, after: str) -> _Patch:
    """It holds only what differs, since the rest of the config may have passwords."""
    start = _n_common(before, after)
    n_last = _n_common(before[start:][::-1], after[start:][::-1])
    return _Patch(_digest(after), start, len(after) - n_last, before[start : len(before) - n_last])


def _n_common(one: str, other: str) -> int:
    """How many characters both start with."""
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()

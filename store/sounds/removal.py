"""Removing recordings and classes so that it can be undone.

A removal belongs to one config. Its folder in sounds/.removed/ holds each of its recordings from sounds/, as a copy if
another list still has the file, so nothing that happens meanwhile can spoil an undo, and a purge harms no class.
"""

import hashlib
import shutil
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ...errors import ConfigError
from ..atomic import move_file, write_atomically
from ..config.action_edits import DetachedAction, without_class
from ..config.editing import as_list, edit_text, editing
from ..config.phone import load_phone, set_switch
from ..config.settings import Config
from ..config.values import find_name
from ..config.yaml_edit import value_at, with_value, without_key
from ..paths import home_folder, secrets_folder, sounds_folder
from .class_edits import find_class
from .folders import Kind, RecordingList, entries_for, recordings_in, recordings_outside
from .parts import part_file
from .saving import blocks_of, remove_partial_files

KEPT_DAYS = 30

_RECORD = "removal.json"
_NUMBERS = ("sensitivity", "cooldown_s")


class Patch(msgspec.Struct, frozen=True):
    """Gives back the config's exact text, comments included, while nothing else has changed it."""

    digest: str  # of the text that it applies to
    start: int
    stop: int
    text: str

    @classmethod
    def between(cls, text: str, wanted: str) -> "Patch":
        """It holds only what differs, since the rest of the config may have passwords."""
        start = _n_common(text, wanted)
        n_last = _n_common(text[start:][::-1], wanted[start:][::-1])
        return cls(_digest(text), start, len(text) - n_last, wanted[start : len(wanted) - n_last])

    def apply(self, text: str) -> str | None:
        return text[: self.start] + self.text + text[self.stop :] if _digest(text) == self.digest else None


class Secrets(msgspec.Struct, frozen=True):
    """The part of a removal that holds notification URLs. It is kept in secrets/, since people pass sounds/ around."""

    patch: Patch | None
    actions: list[DetachedAction]


class Removal(msgspec.Struct, frozen=True, kw_only=True):
    version: int = 2
    number: int
    time: datetime
    config: str = ""  # its name in the folder; version 1 has none
    kind: Kind
    name: str
    recording: str | None = None  # the file's name; None if the whole class went
    within: int | None = None  # the later removal of the recording's class
    files: tuple[str, ...] = ()  # where they were in sounds/, parts included
    lists: dict[Kind, list[str]] = {}  # which of those each list had; version 1 does not say
    added: tuple[str, ...] = ()  # entries of the recording's list
    removed: tuple[str, ...] = ()
    settings: dict[str, Any] = {}  # of the class
    n_actions: int = 0  # that named the class
    was_notified: bool = False  # by the page's "Notify my phone"
    patch: Patch | None = None

    @property
    def description(self) -> str:
        if not self.recording:
            actions = f" and its action{'s' * (self.n_actions > 1)}" * bool(self.n_actions)
            return f"the {'sound' if self.kind == 'event' else 'scene'} {self.name}{actions}"
        if self.kind == "background":
            return f"the background {self.recording}"
        return f"the {'counter-example' if self.kind == 'counter_example' else 'take'} {self.recording} of {self.name}"


def remove_recording(config_path: Path, listed: RecordingList, file: Path) -> Removal:
    """A file outside sounds/, or one that another list has, stays where it is. A repeat gives the first's removal."""
    with editing(config_path) as config:
        return set_aside(config, listed, file)


def set_aside(config: Config, listed: RecordingList, file: Path) -> Removal:
    """`remove_recording` inside `editing`."""
    if file not in (files := recordings_in(config, listed)):
        for earlier in removed_recordings(config, listed.name):
            if (earlier.kind, earlier.recording) == (listed.kind, file.name):
                return earlier
        raise ConfigError(f"{file.name} is no longer a recording of {listed.name}.")
    needs_one = listed.kind == "scene" or (listed.kind == "event" and not config.events[listed.name].labels)
    if needs_one and len(files) == 1:
        raise ConfigError(f"That is the only take of {listed.name}. Add another first, or remove {listed.name}.")

    def edit(text: str, leaving: set[Path]) -> tuple[str, dict[str, Any]]:
        old = as_list(value_at(text, listed.keys))
        new = entries_for(config, old, files - {file}, gone=leaving)
        added, removed = tuple(one for one in new if one not in old), tuple(one for one in old if one not in new)
        text = text if new == old else with_value(text, listed.keys, new)
        return text, {"recording": file.name, "added": added, "removed": removed}

    return _remove(config, {listed: {file}}, edit)


def remove_class(config_path: Path, name: str) -> Removal:
    """Its name leaves the actions too. A repeat gives the first's removal."""
    with editing(config_path) as config:
        if not find_name(name.strip(), config.class_names):
            for earlier in list_removals(config.path):
                if not earlier.recording and find_name(name.strip(), [earlier.name]):
                    return earlier
        listed = find_class(config, name)
        was_notified = listed.name in load_phone(config.path).on

        def edit(text: str, _: set[Path]) -> tuple[str, dict[str, Any]]:
            settings = {key: value for key, value in value_at(text, listed.keys[:2]).items() if value is not None}
            settings |= {key: float(settings[key]) for key in _NUMBERS if key in settings}
            settings |= {"enabled": config.classes[listed.name].enabled} if "enabled" in settings else {}
            text, actions = without_class(without_key(text, listed.keys[:2]), listed.name)
            return text, {"settings": settings, "actions": actions, "was_notified": was_notified}

        lists = [listed, RecordingList("counter_example", listed.name)]
        removal = _remove(config, {one: recordings_in(config, one) for one in lists}, edit)
        set_switch(config, listed.name, on=False)
        for earlier in removed_recordings(config, listed.name):
            write_record(config, replace(earlier, within=removal.number))
        return removal


def list_removals(config_path: Path) -> list[Removal]:
    """This config's, newest first. Those of no config that is there now are shown to all."""
    removals = []
    for file in _removed_folder(config_path).glob(f"*/{_RECORD}"):
        with suppress(OSError, msgspec.DecodeError):
            removal = msgspec.json.decode(file.read_bytes(), type=Removal)
            owner = home_folder(config_path) / removal.config
            if not owner.is_file() or owner.resolve() == config_path.resolve():
                removals.append(removal)
    return sorted(removals, key=lambda removal: -removal.number)


def removed_recordings(config: Config, name: str) -> list[Removal]:
    """Those of the class that has this name now, and not of an earlier one."""
    return [one for one in list_removals(config.path) if one.recording and one.name == name and not one.within]


def held_file(config: Config, removal: Removal, name: str) -> Path:
    """Where one of `files` waits. It is still in its place if the power failed during the removal."""
    held = _folder(config, removal) / "files" / name
    return held if held.exists() else sounds_folder(config.path).resolve() / name


def read_secrets(config: Config, removal: Removal) -> Secrets:
    with suppress(FileNotFoundError, msgspec.DecodeError):  # sounds/ may have been copied without secrets/
        if removal.n_actions:
            return msgspec.json.decode(_secrets_file(config, removal).read_bytes(), type=Secrets)
    return Secrets(removal.patch, [])


def write_record(config: Config, removal: Removal) -> None:
    write_atomically(_folder(config, removal) / _RECORD, msgspec.json.encode(removal))


def discard(config: Config, removal: Removal) -> None:
    """For good. Call it inside `editing`."""
    (_folder(config, removal) / _RECORD).unlink(missing_ok=True)  # first, so that no half of a removal is offered
    _secrets_file(config, removal).unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(_folder(config, removal))


def purge_removals(config_path: Path, older_than_days: float = 0) -> int:
    """Delete them for good. Returns how many."""
    with editing(config_path) as config:
        return _purge(config, older_than_days)


def _remove(
    config: Config, lists: dict[RecordingList, set[Path]], edit: Callable[[str, set[Path]], tuple[str, dict[str, Any]]]
) -> Removal:
    """`edit` gets the config's text and the files that will leave, and gives the new text and the removal's fields.

    The record is written first and the files leave last, so a power cut at any moment loses nothing.
    """
    sounds, listed = sounds_folder(config.path).resolve(), next(iter(lists))
    held = {one: sorted(file for file in files if file.is_relative_to(sounds)) for one, files in lists.items()}
    recordings = {file for files in held.values() for file in files}
    leaving = recordings - recordings_outside(config, lists)
    files = {file: one in leaving for one in sorted(recordings) for file in (one, part_file(one)) if file.exists()}
    numbers = (int(folder.name) for folder in _removed_folder(config.path).glob("*") if folder.name.isdecimal())
    is_at_home = config.path.resolve().parent == home_folder(config.path).resolve()
    removal = Removal(
        number=1 + max(numbers, default=0),
        time=datetime.now(UTC),
        config=(config.path.resolve() if is_at_home else config.path).name,
        kind=listed.kind,
        name=listed.name,
        files=tuple(str(file.relative_to(sounds)) for file in files),
        lists={one.kind: [str(file.relative_to(sounds)) for file in files] for one, files in held.items()},
    )
    targets = {file: _folder(config, removal) / "files" / file.relative_to(sounds) for file in files}

    def record(text: str) -> str:
        nonlocal removal
        edited, fields = edit(text, leaving)
        patch, actions = Patch.between(edited, text), fields.pop("actions", [])
        removal = replace(removal, **fields, n_actions=len(actions), patch=None if actions else patch)
        if actions:
            write_atomically(_secrets_file(config, removal), msgspec.json.encode(Secrets(patch, actions)))
        write_record(config, removal)
        return edited

    try:
        for file in (file for file, is_leaving in files.items() if not is_leaving):
            write_atomically(targets[file], blocks_of(file.open("rb")))
        edit_text(config.path, listed.keys[:2], record, with_actions=True)
    except (ConfigError, OSError):
        discard(config, removal)
        raise
    for file in (file for file, is_leaving in files.items() if is_leaving):
        move_file(file, targets[file])
    if not removal.recording:
        for folder in sorted({file.parent for file in leaving} - {sounds}, reverse=True):
            with suppress(OSError):  # it is not empty
                folder.rmdir()
    _purge(config, KEPT_DAYS)
    return removal


def _purge(config: Config, older_than_days: float) -> int:
    remove_partial_files(config)
    limit = datetime.now(UTC) - timedelta(days=older_than_days)
    expired = [removal for removal in list_removals(config.path) if not older_than_days or removal.time < limit]
    for removal in expired:
        discard(config, removal)
    for folder in _removed_folder(config.path).glob("[0-9]*/"):
        if not (folder / _RECORD).exists():  # a power cut left only copies there, or half of what was discarded
            shutil.rmtree(folder)
    return len(expired)


def _removed_folder(config_path: Path) -> Path:
    return sounds_folder(config_path) / ".removed"


def _folder(config: Config, removal: Removal) -> Path:
    return _removed_folder(config.path) / str(removal.number)


def _secrets_file(config: Config, removal: Removal) -> Path:
    return secrets_folder(config.path) / "removed" / f"{removal.number}.json"


def _n_common(one: str, other: str) -> int:
    """How many characters both start with."""
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()

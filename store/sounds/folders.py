"""The user's recordings: plain audio files under sounds/, each listed in the config.

A recording is on the card before the config names it, and leaves the config before it leaves its folder,
so a power cut at any moment leaves a config that loads.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Literal

from ...audio.decoding import AUDIO_SUFFIXES
from ...errors import ConfigError, EarmarkError, RecordingError
from ..atomic import PARTIAL_SUFFIX, write_atomically
from ..config.editing import as_list, change_list, editing, read_text
from ..config.settings import Config
from ..config.values import RESERVED_NAMES, class_name, find_name
from ..config.yaml_edit import value_at
from ..paths import beside, home_folder, sounds_folder
from .parts import Part, write_part
from .recordings import MAX_RECORDINGS, find_recordings, would_find

Kind = Literal["event", "counter_example", "scene", "background"]


@dataclass(frozen=True, slots=True)
class RecordingList:
    """One of the config's lists of recordings, which need not exist yet."""

    kind: Kind
    name: str = "background"

    @property
    def keys(self) -> tuple[str, ...]:
        return {
            "event": ("events", self.name, "examples"),
            "counter_example": ("events", self.name, "counter_examples"),
            "scene": ("scenes", self.name, "examples"),
            "background": ("background",),
        }[self.kind]


@dataclass(frozen=True, slots=True)
class NewRecording:
    content: bytes | Iterable[bytes]
    part: Part | None = None
    name: str = ""  # of the file; a WAV named after the time if empty


def typed_class_name(text: str) -> str:
    """The name as the config would hold it. Raises ConfigError, with advice that needs no knowledge of the config."""
    if reserved := find_name(text.strip(), RESERVED_NAMES):
        raise ConfigError(f"earmark uses the name {reserved!r} itself. Choose another.")
    try:
        return class_name(text.strip())
    except ValueError as error:
        raise ConfigError(f"Not a class name: {error}") from None


def find_list(config: Config, kind: Kind, name: str = "") -> RecordingList:
    """The list for a name as the user typed it. Raises ConfigError if nothing can be taught under that name."""
    if kind == "background":
        return RecordingList(kind)
    name = typed_class_name(name)
    name = find_name(name, config.class_names) or name
    if name in (config.events if kind == "scene" else config.scenes):
        raise ConfigError(f"{name!r} is already {'an event' if kind == 'scene' else 'a scene'}. Choose another name.")
    if kind == "counter_example" and name not in config.events:
        raise ConfigError(f"There is no event named {name!r} in {config.path}. Teach it first.")
    return RecordingList(kind, name)


def all_lists(config: Config) -> dict[RecordingList, tuple[Path, ...]]:
    """The files, folders and globs of each."""
    lists = {}
    for name, event in config.events.items():
        lists[RecordingList("event", name)] = event.examples
        lists[RecordingList("counter_example", name)] = event.counter_examples
    lists |= {RecordingList("scene", name): scene.examples for name, scene in config.scenes.items()}
    return lists | {RecordingList("background"): config.background}


def recordings_in(config: Config, listed: RecordingList) -> set[Path]:
    """With links resolved."""
    return _files(all_lists(config).get(listed, ()))


def recordings_outside(config: Config, lists: Sequence[RecordingList]) -> set[Path]:
    """Those of every other list."""
    return _files(path for other, paths in all_lists(config).items() if other not in lists for path in paths)


def unused_folders(config: Config) -> list[Path]:
    """The folders in sounds/ that hold audio of which the config lists none."""
    used, unused = recordings_outside(config, []), []
    for folder, subfolders, names in os.walk(sounds_folder(config.path)):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        files = [Path(folder, name) for name in names if not name.startswith(".")]
        audio = {file.resolve() for file in files if file.suffix.lower() in AUDIO_SUFFIXES}
        if audio and audio.isdisjoint(used):
            unused.append(Path(folder))
    return unused


def check_writable(config: Config) -> None:
    """Fail before the user has gone to the trouble of making a sound."""
    for folder in (config.path.resolve().parent, sounds_folder(config.path)):
        if folder.exists() and not os.access(folder, os.W_OK):
            raise EarmarkError(f"You may not write in {folder}. Join the group that owns it, then log in again.")


def timed_name(tag: str = "") -> str:
    return f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{tag}".rstrip("_") + ".wav"


def save_recording(config_path: Path, kind: Kind, name: str, recording: NewRecording) -> Path:
    """Save it as a new file, and see that the config lists it. A running daemon is not told."""
    with editing(config_path) as config:
        return add_recordings(config, find_list(config, kind, name), [recording])[0]


def add_recordings(config: Config, listed: RecordingList, recordings: Sequence[NewRecording]) -> list[Path]:
    """No file is overwritten. Call it inside `editing`."""
    if len(recordings_in(config, listed)) + len(recordings) > MAX_RECORDINGS:
        raise RecordingError(f"That takes {listed.name} over the limit of {MAX_RECORDINGS} recordings. Remove some.")
    remove_partial_files(config)
    files: list[Path] = []
    for recording in recordings:
        name = recording.name or timed_name()
        file = _free_name(files[0].parent if files else _own_folder(config, listed, name), name)
        write_part(file, recording.part)
        write_atomically(file, recording.content, overwrite=False)
        files.append(file)
    try:
        list_recordings(config, listed, files)
    except ConfigError as error:
        raise ConfigError(f"{error} The recording is kept in {files[0].parent}, but is not taught yet.") from None
    return files


def list_recordings(config: Config, listed: RecordingList, files: Sequence[Path]) -> None:
    """See that the list takes in these files of one folder. Call it inside `editing`."""
    taught = recordings_in(config, listed)
    if missing := [file for file in files if file.resolve() not in taught]:
        # Listing the folder must not bring back recordings that the user left out.
        is_whole_folder = _files([missing[0].parent]) <= taught | {file.resolve() for file in missing}
        paths = [missing[0].parent] if is_whole_folder else missing
        change_list(config.path, listed.keys, add=[_entry(config, path) for path in paths])


def entries_without(config: Config, listed: RecordingList, file: Path, stays: bool) -> tuple[list[str], list[str]]:
    """The entries to add to the list and to remove from it, to leave out a file that either stays or is deleted."""
    add, remove = [], []
    for entry in as_list(value_at(read_text(config.path), listed.keys)):
        pattern = beside(config.path, entry)
        if file in (files := _files([pattern])) and (stays or files == {file}):
            remove.append(entry)
            add += [_entry(config, other) for other in find_recordings([pattern]) if other.resolve() != file]
    return add, remove


def delete_recording(config: Config, listed: RecordingList, file: Path) -> None:
    """Delete the file, and any entry of its list that would then name nothing. Call it inside `editing`."""
    change_list(config.path, listed.keys, *entries_without(config, listed, file.resolve(), stays=False))
    write_part(file, None)
    file.unlink(missing_ok=True)


def remove_partial_files(config: Config) -> None:
    """A kill leaves one only where files cannot be written without a name. Call it inside `editing`."""
    for file in sounds_folder(config.path).rglob(f".{'[0-9a-f]' * 16}{PARTIAL_SUFFIX}"):
        with suppress(OSError):
            file.unlink()


def _entry(config: Config, path: Path) -> str:
    home = home_folder(config.path)
    return str(path.relative_to(home) if path.is_relative_to(home) else path)


def _files(patterns: Iterable[Path]) -> set[Path]:
    files: set[Path] = set()
    for pattern in patterns:
        with suppress(RecordingError):  # an entry that names nothing is for the daemon and `check` to report
            files.update(file.resolve() for file in find_recordings([pattern]))
    return files


def _own_folder(config: Config, listed: RecordingList, name: str) -> Path:
    """One in which no other list's folder or glob takes the file in, which would teach it as something else."""
    sounds = sounds_folder(config.path)
    others = {other: patterns for other, patterns in all_lists(config).items() if other != listed}
    for base in (sounds, sounds / "taught"):
        file = _free_name(base / listed.name / ("counter-examples" if listed.kind == "counter_example" else ""), name)
        rivals = [other for other, patterns in others.items() if any(would_find(one, file) for one in patterns)]
        if not rivals:
            return file.parent
    raise ConfigError(
        f"{config.path}: {'.'.join(rivals[0].keys)} takes in every recording under {sounds}, "
        f"so nothing can be saved there for {listed.name} alone. List narrower folders."
    )


def _free_name(folder: Path, name: str) -> Path:
    file = folder / name
    names = (file.with_stem(f"{file.stem}_{n}") if n > 1 else file for n in count(1))
    return next(name for name in names if not os.path.lexists(name))

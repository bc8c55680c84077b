"""The user's recordings: plain audio files under sounds/, which the configs of its folder list.

Three rules keep each recording in the lists that it was given to. A file is put only where no other list takes it in
(`saving`). A list gets only entries that name its own files (`entries_for`). A file leaves its place only if no other
list has it (`removal`).
"""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from typing import Literal

from ...audio.decoding import AUDIO_SUFFIXES
from ...errors import ConfigError, EarmarkError
from ..config.settings import Config, load_config
from ..config.values import RESERVED_NAMES, class_name, find_name
from ..config.yaml_reader import MAX_BYTES
from ..paths import beside, home_folder, sounds_folder
from .recordings import found_files, would_find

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


def other_configs(config: Config) -> dict[Path, list[Path]]:
    """The files, folders and globs that each other config of this folder lists."""
    others = {}
    for file in home_folder(config.path).glob("*"):
        is_yaml = file.suffix.lower() in (".yaml", ".yml", config.path.suffix)
        if is_yaml and file.is_file() and file.resolve() != config.path.resolve():
            try:
                others[file] = list(chain(*all_lists(load_config(file)).values()))
            except ConfigError:  # a mistake must not cost it its recordings, so whatever looks like an entry counts
                with suppress(OSError), file.open(errors="replace") as text:
                    entries = re.findall(r"sounds/[^\]},#\n]*", text.read(MAX_BYTES))
                    others[file] = [beside(file, entry.strip(" '\"")) for entry in entries]
    return others


def recordings_in(config: Config, listed: RecordingList) -> set[Path]:
    """With links resolved."""
    return found_files(all_lists(config).get(listed, ()))


def recordings_outside(config: Config, lists: Collection[RecordingList]) -> set[Path]:
    """Those of every other list, in this config and in the others of its folder."""
    own = (patterns for other, patterns in all_lists(config).items() if other not in lists)
    return found_files(chain(*own, *other_configs(config).values()))


def unused_folders(config: Config) -> list[Path]:
    """The folders in sounds/ that hold audio of which no config lists any."""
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


def entries_for(config: Config, entries: Sequence[str], files: set[Path], gone: Iterable[Path] = ()) -> list[str]:
    """A list's entries, changed as little as makes them name exactly these files, once those in `gone` are away.

    Links in both must be resolved.
    """
    kept, missing, gone = [], set(files), set(gone)
    for entry in entries:
        pattern = beside(config.path, entry)
        found = found_files([pattern]) - gone
        if found <= files and (found or not any(would_find(pattern, file) for file in gone)):
            kept.append(entry)
            missing -= found
    sounds = sounds_folder(config.path).resolve()
    for folder, group in groupby(sorted(missing), lambda file: file.parent):
        inside = list(group)
        is_whole_folder = sounds in folder.parents and set(inside) <= found_files([folder]) - gone <= files
        kept += [_entry(config, path) for path in ([folder] if is_whole_folder else inside)]
    return list(dict.fromkeys(kept))


def _entry(config: Config, path: Path) -> str:
    home = home_folder(config.path)
    for base in (sounds_folder(config.path), home):
        if path.is_relative_to(base.resolve()):
            return str(base.relative_to(home) / path.relative_to(base.resolve()))
    return str(path)

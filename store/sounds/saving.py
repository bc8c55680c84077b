"""Saving recordings into the config's lists.

A recording is on the card before the config names it, so a power cut at any moment leaves a config that loads.
"""

import glob
import hashlib
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import count, product
from pathlib import Path, PurePosixPath
from typing import IO, Self

from ...audio.decoding import AUDIO_SUFFIXES
from ...errors import ConfigError, RecordingError
from ..atomic import PARTIAL_SUFFIX, write_atomically
from ..config.editing import as_list, edit_text, editing
from ..config.settings import Config
from ..config.yaml_edit import Value, values_at, with_values
from ..paths import sounds_folder
from .folders import Kind, RecordingList, all_lists, entries_for, find_list, other_configs
from .parts import Part, read_part, write_part
from .recordings import MAX_RECORDINGS, folded, found_files, would_find

_BLOCK_BYTES = 2**18
_MAX_STEM_BYTES = 200  # of 255, which leaves room for a number and `.part.txt`

_Owner = tuple[Path, RecordingList | None]  # a config, and the list if it is the one being edited


@dataclass(frozen=True)
class NewRecording:
    content: Callable[[], Iterable[bytes]]  # its blocks, as often as they are asked for
    part: Part | None = None
    name: str = ""  # of the file; a WAV named after the time if empty

    @classmethod
    def from_file(cls, file: Path) -> Self:
        part = None
        with suppress(RecordingError):  # the daemon and `check` report a damaged one
            part = read_part(file)
        return cls(lambda: blocks_of(file.open("rb")), part, file.name)

    @cached_property
    def digest(self) -> bytes:
        digest = hashlib.sha256()
        for block in self.content():
            digest.update(block)
        return digest.digest()


def blocks_of(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(_BLOCK_BYTES), b"")


def timed_name(tag: str = "") -> str:
    return f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{tag}".rstrip("_") + ".wav"


def safe_name(name: str) -> str:
    """The name of a visible audio file with no folder, which FAT accepts too."""
    path = PurePosixPath(unicodedata.normalize("NFC", name))
    stem = "".join(character if character.isprintable() else " " for character in path.stem)
    stem = re.sub(r'[<>:"\\|?*]|^\.', "_", stem.strip()).encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
    suffix = path.suffix if path.suffix.lower() in AUDIO_SUFFIXES else ".wav"  # the decoder goes by the content
    return (stem or "take") + suffix


def save_recording(config_path: Path, kind: Kind, name: str, recording: NewRecording) -> tuple[Path, bool]:
    """Its file, and whether it is new to the list. A running daemon is not told."""
    with editing(config_path) as config:
        saving, listed = Saving(config), find_list(config, kind, name)
        if copy := saving.find(listed, recording):
            return copy, False
        file = saving.add(listed, recording)
        try:
            saving.commit(listed.keys)
        except ConfigError as error:
            raise ConfigError(f"{error} The recording is kept in {file.parent}, but is not taught yet.") from None
        return file, True


def remove_partial_files(config: Config) -> None:
    """A kill leaves one only where files cannot be written without a name. Call it inside `editing`."""
    for file in sounds_folder(config.path).rglob(f".{'[0-9a-f]' * 16}{PARTIAL_SUFFIX}"):
        with suppress(OSError):
            file.unlink()


class Saving:
    """Any number of recordings, and then one edit of the config that lists them. Use it inside `editing`."""

    def __init__(self, config: Config) -> None:
        remove_partial_files(config)
        self._config, self._lists = config, all_lists(config)
        self._files: dict[RecordingList, set[Path]] = {}
        self._copies: dict[RecordingList, dict[bytes, list[tuple[Path, Part | None]]]] = {}
        self._globs: list[tuple[Path, _Owner]] = []
        self._places: dict[str, list[_Owner]] = defaultdict(list)  # indexed, so that many classes take linear time
        owners: dict[_Owner, Iterable[Path]] = {(config.path, one): paths for one, paths in self._lists.items()}
        owners |= {(path, None): patterns for path, patterns in other_configs(config).items()}
        for owner, patterns in owners.items():
            for pattern in patterns:
                self._places[folded(str(pattern.resolve()))].append(owner)
                self._globs += [(pattern, owner)] * glob.has_magic(str(pattern))

    def files(self, listed: RecordingList) -> set[Path]:
        """What the list will hold, with links resolved. `commit` sees to each list that was asked about."""
        if listed not in self._files:
            self._files[listed] = found_files(self._lists.get(listed, ()))
        return self._files[listed]

    def find(self, listed: RecordingList, recording: NewRecording) -> Path | None:
        """The list's copy of it. The same audio with a separate part is another take."""
        if listed not in self._copies:
            self._copies[listed] = defaultdict(list)
            for file in sorted(self.files(listed)):
                with suppress(OSError):
                    known = NewRecording.from_file(file)
                    self._copies[listed][known.digest].append((file, known.part))
        copies = self._copies[listed][recording.digest]
        return next((file for file, part in copies if _overlap(part, recording.part)), None)

    def add(self, listed: RecordingList, recording: NewRecording, place: Path | None = None) -> Path:
        """At `place` if that gives it to no other list, else in the list's own folder. No file is overwritten."""
        if len(self.files(listed)) >= MAX_RECORDINGS:
            raise RecordingError(
                f"That takes {listed.name} over the limit of {MAX_RECORDINGS} recordings. Remove some."
            )
        if not (place and place.is_file() and NewRecording.from_file(place).digest == recording.digest):
            if not place or os.path.lexists(place) or self.rival(listed, place):
                place = self._free_place(listed, recording.name or timed_name())
            write_part(place, recording.part)
            write_atomically(place, recording.content(), overwrite=False)
        self.files(listed).add(place.resolve())
        if listed in self._copies:
            self._copies[listed][recording.digest].append((place, recording.part))
        return place

    def rival(self, listed: RecordingList, file: Path) -> _Owner | None:
        """Another list that would take in a file at this place, which would teach it as something else."""
        owners = [owner for path in (file, file.parent) for owner in self._places.get(folded(str(path.resolve())), ())]
        owners += [owner for pattern, owner in self._globs if would_find(pattern, file)]
        return next((owner for owner in owners if owner[1] != listed), None)

    def commit(self, keys: tuple[str, ...], settings: Mapping[tuple[str, ...], Value] | None = None) -> None:
        edit_text(self._config.path, keys, lambda text: self.listed_in(text, settings))

    def listed_in(
        self, text: str, settings: Mapping[tuple[str, ...], Value] | None = None, gone: Iterable[Path] = ()
    ) -> str:
        """The config's text with the recordings listed, and these settings made."""
        values: dict[tuple[str, ...], Value] = {}
        for listed, old in zip(self._files, values_at(text, (one.keys for one in self._files)), strict=True):
            if (entries := entries_for(self._config, as_list(old), self._files[listed], gone)) != as_list(old):
                values[listed.keys] = entries
        return with_values(text, {**values, **(settings or {})})

    def _free_place(self, listed: RecordingList, name: str) -> Path:
        sounds, below = sounds_folder(self._config.path), "counter-examples" if listed.kind == "counter_example" else ""
        # Only a glob can take in more folders than there are entries.
        for n, base in product(range(1, len(self._places) + 2), (sounds, sounds / "taught")):
            file = base / _numbered(listed.name, n) / below / name
            file = next(free for k in count(1) if not os.path.lexists(free := file.with_stem(_numbered(file.stem, k))))
            if not (rival := self.rival(listed, file)):
                return file
        assert rival
        raise ConfigError(
            f"{rival[0]}: {'.'.join(rival[1].keys) if rival[1] else 'a list'} takes in every recording under {sounds}, "
            f"so nothing can be saved there for {listed.name} alone. List narrower folders."
        )


def _numbered(name: str, n: int) -> str:
    return f"{name}_{n}" if n > 1 else name


def _overlap(one: Part | None, other: Part | None) -> bool:
    return not one or not other or max(one[0], other[0]) < min(one[1], other[1])

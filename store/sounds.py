"""The user's recordings: plain WAV files under sounds/, each listed in the config.

A recording is on the card before the config names it, and leaves the config before it leaves the card,
so a power cut at any moment leaves a config that loads.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..audio.wav import wav_bytes
from ..errors import ConfigError, EarmarkError, RecordingError
from .atomic import write_atomically
from .config import Config, check_class_name
from .config_editing import append_setting, as_list, change_setting, editing
from .paths import sounds_folder
from .recordings import MAX_RECORDINGS, find_recordings

Kind = Literal["event", "counter_example", "scene", "background"]


@dataclass(frozen=True, slots=True)
class Shelf:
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


def find_shelf(config: Config, kind: Kind, name: str = "") -> Shelf:
    """The list for a name as the user typed it. Raises ConfigError if nothing can be taught under that name."""
    if kind == "background":
        return Shelf(kind)
    name = check_class_name(name.strip())
    name = next((known for known in (*config.events, *config.scenes) if known.casefold() == name.casefold()), name)
    if name in (config.events if kind == "scene" else config.scenes):
        raise ConfigError(f"{name!r} is already {'an event' if kind == 'scene' else 'a scene'}. Choose another name.")
    if kind == "counter_example" and name not in config.events:
        raise ConfigError(f"There is no event named {name!r} in {config.path}. Teach it first.")
    return Shelf(kind, name)


def check_writable(config: Config) -> None:
    """Fail before the user has gone to the trouble of making a sound."""
    for folder in (config.path.resolve().parent, sounds_folder(config.path)):
        if folder.exists() and not os.access(folder, os.W_OK):
            raise EarmarkError(f"You may not write in {folder}. Join the group that owns it, then log in again.")


def save_recording(config_path: Path, kind: Kind, name: str, samples: np.ndarray) -> Path:
    """Save 16 kHz samples as a new file, and see that the config lists it. A running daemon is not told."""
    with editing(config_path) as config:
        return add_recording(config, find_shelf(config, kind, name), samples)


def add_recording(config: Config, shelf: Shelf, samples: np.ndarray, label: str = "") -> Path:
    """The file is named after the time and `label`. Call it inside `editing`."""
    others = _shelves(config)
    listed = others.pop(shelf, ())
    if len(_files(listed)) >= MAX_RECORDINGS:
        raise RecordingError(f"{shelf.name} is at the limit of {MAX_RECORDINGS} recordings. Remove some.")
    stem = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{label}".rstrip("_")
    file = _write_apart(config, shelf, others, stem, wav_bytes(samples))
    if file.resolve() not in (taught := _files(listed)):
        # Listing the folder must not bring back recordings that the user left out.
        entry = file.parent if _files([file.parent]) <= taught | {file.resolve()} else file
        try:
            append_setting(config.path, shelf.keys, str(entry.relative_to(config.path.parent)))
        except ConfigError as error:
            raise ConfigError(f"{error} The recording is kept as {file}, but is not taught yet.") from None
    return file


def remove_recording(config: Config, shelf: Shelf, file: Path) -> None:
    """Delete the file, and any entry of its list that would then name nothing. Call it inside `editing`."""

    def without_it(entries: Any) -> list[str]:
        return [entry for entry in as_list(entries) if _files([config.path.parent / entry]) != {file.resolve()}]

    change_setting(config.path, shelf.keys, without_it)
    file.unlink(missing_ok=True)


def recordings_on(config: Config, shelf: Shelf) -> set[Path]:
    return _files(_shelves(config).get(shelf, ()))


def _shelves(config: Config) -> dict[Shelf, tuple[Path, ...]]:
    return {
        Shelf("background"): config.background,
        **{Shelf("event", name): event.examples for name, event in config.events.items()},
        **{Shelf("counter_example", name): event.counter_examples for name, event in config.events.items()},
        **{Shelf("scene", name): scene.examples for name, scene in config.scenes.items()},
    }


def _files(patterns: Iterable[Path]) -> set[Path]:
    files: set[Path] = set()
    for pattern in patterns:
        with suppress(RecordingError):  # an entry that names nothing is for the daemon and `check` to report
            files.update(file.resolve() for file in find_recordings([pattern]))
    return files


def _write_apart(config: Config, shelf: Shelf, others: dict[Shelf, tuple[Path, ...]], stem: str, wav: bytes) -> Path:
    """Write the file where no other list's folder or glob takes it in, which would teach it as something else."""
    sounds = sounds_folder(config.path)
    for base in (sounds, sounds / "taught"):
        folder = base / shelf.name / ("counter-examples" if shelf.kind == "counter_example" else "")
        file = _write_new(folder, stem, wav)
        rivals = [other for other, patterns in others.items() if file.resolve() in _files(patterns)]
        if not rivals:
            return file
        file.unlink()
    raise ConfigError(
        f"{config.path}: {'.'.join(rivals[0].keys)} takes in every recording under {sounds}, "
        f"so nothing can be saved there for {shelf.name} alone. List narrower folders."
    )


def _write_new(folder: Path, stem: str, wav: bytes) -> Path:
    names = (folder / (f"{stem}_{n}.wav" if n > 1 else f"{stem}.wav") for n in count(1))
    file = next(name for name in names if not os.path.lexists(name))
    write_atomically(file, wav, overwrite=False)
    return file

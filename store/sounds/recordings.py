"""Finding the audio files that a config names, and writing new ones."""

import fnmatch
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from ...audio.decoding import AUDIO_SUFFIXES
from ...audio.wav import wav_bytes
from ...errors import RecordingError
from ..atomic import write_atomically

MAX_RECORDINGS = 1000  # in one list


def find_recordings(patterns: Iterable[Path]) -> list[Path]:
    """The audio files that these files, folders and globs name, each once. A folder's subfolders are left out."""
    found: dict[Path, Path] = {}
    for pattern in patterns:
        try:
            for file in _find(pattern):
                found.setdefault(file.resolve(), file)
        except OSError as error:
            raise RecordingError(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.") from None
        if len(found) > MAX_RECORDINGS:
            raise RecordingError(f"{pattern} makes more recordings than the limit of {MAX_RECORDINGS}. Remove some.")
    return list(found.values())


def found_files(patterns: Iterable[Path]) -> set[Path]:
    """With links resolved. A pattern that names nothing is left for the daemon and `check` to report."""
    files: set[Path] = set()
    for pattern in patterns:
        with suppress(RecordingError):
            files.update(file.resolve() for file in find_recordings([pattern]))
    return files


def would_find(pattern: Path, file: Path) -> bool:
    """Whether `find_recordings` would give this audio file, which need not exist yet."""

    def matches(parts: tuple[str, ...], names: tuple[str, ...]) -> bool:
        if not parts or not names:
            return not parts and len(names) <= 1  # the file itself, or its folder
        if parts[0] == "**":
            return matches(parts[1:], names) or matches(parts, names[1:])
        return (parts[0] == names[0] or _is_like(names[0], parts[0])) and matches(parts[1:], names[1:])

    return matches(pattern.parts, file.parts) or matches(pattern.resolve().parts, file.resolve().parts)


def _find(pattern: Path) -> list[Path]:
    if pattern.is_file():
        return [pattern]
    matches = [Path()]
    for part in pattern.parts:
        matches = [match for folder in matches if folder.is_dir() for match in _children_like(folder, part)]
    if not matches:
        raise RecordingError(
            f"Nothing is at {pattern}. Mend the path in the config: it starts from the config's folder."
        )
    entries = (entry for match in matches for entry in (_visible(match) if match.is_dir() else [match]))
    audio = (entry for entry in entries if entry.suffix.lower() in AUDIO_SUFFIXES and not entry.is_dir())
    if not (files := list(islice(audio, MAX_RECORDINGS + 1))):
        raise RecordingError(f"{pattern} holds no audio files. Put some there, or end the path in /** for subfolders.")
    return files


def _children_like(folder: Path, part: str) -> list[Path]:
    if (folder / part).exists():
        return [folder / part]
    if part == "**":
        below = (child for child in _visible(folder) if child.is_dir() and not child.is_symlink())
        return [folder, *(match for child in below for match in _children_like(child, part))]
    return [child for child in _visible(folder) if _is_like(child.name, part)]


def _is_like(name: str, part: str) -> bool:
    return fnmatch.fnmatchcase(folded(name), folded(part))


def _visible(folder: Path) -> list[Path]:
    return sorted(child for child in folder.iterdir() if not child.name.startswith("."))


def folded(name: str) -> str:
    """Without case and Unicode form, since recorders write .WAV and a Mac decomposes accents."""
    return unicodedata.normalize("NFC", name).lower()


def write_wav(path: Path, samples: np.ndarray) -> None:
    """Atomically, making its folder."""
    write_atomically(path, wav_bytes(samples))

"""The user's recordings, each decoded and studied once and from then on known by its content."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..audio.decoding import read_recording, stated_duration_s, stream_recording
from ..errors import RecordingError
from ..kernels.timing import RATE
from .cache import Cache, cache_key
from .recordings import MAX_RECORDINGS, find_recordings

MAX_BACKGROUND_S = 60 * 60
_PIECE = 60 * RATE
_QUICKLY_HASHED_BYTES = 2**22
_SETTLED_S = 3  # FAT's times are 2 s apart, and a write within the same step would go unnoticed
_PATH = "\N{OBJECT REPLACEMENT CHARACTER}"  # stands for the path in a cached refusal, since the file may be moved


@dataclass(frozen=True, slots=True)
class Extractor:
    """One way of studying a recording."""

    fingerprint: str  # changes whenever `study` could give another result
    kind: type[Any]  # of a study
    study: Callable[[np.ndarray], Any]
    in_pieces: bool = False  # a long recording may be cut up, and gives a study for each piece


@dataclass(frozen=True, slots=True)
class Recording:
    path: Path
    method: Extractor
    key: str


@dataclass(frozen=True, slots=True)
class _Refusal:
    message: np.ndarray


@dataclass(frozen=True, slots=True)
class _Digest:
    sha256: np.ndarray


class FeatureStore:
    """A recording that cannot be used is left out and named in `problems`."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self.problems: dict[str, None] = {}  # an ordered set
        self.keys: set[str] = set()  # of the cache entries that are still wanted
        self._studies: dict[str, list[Any]] = {}
        self._refusals: dict[str, str] = {}

    def find(self, patterns: Sequence[Path], method: Extractor) -> list[Recording]:
        """Copies of one recording count once. Nothing is decoded."""
        found: dict[str, Recording] = {}
        for path in self._paths(patterns):
            try:
                key = self._content_key(path, method)
            except RecordingError as error:
                self.problems[str(error)] = None
                continue
            found.setdefault(key, Recording(path, method, key))
            self.keys |= {key, _refusal_key(key)}
            for refusal in self.cache.load(_refusal_key(key), _Refusal) or ():
                self._refusals[key] = str(refusal.message)
        return self.usable(found.values())

    def usable(self, recordings: Iterable[Recording]) -> list[Recording]:
        """Those that are not known to be damaged, silent or too long."""
        usable = []
        for recording in recordings:
            if refusal := self._refusals.get(recording.key):
                self.problems[refusal.replace(_PATH, str(recording.path))] = None
            else:
                usable.append(recording)
        return usable

    def study(self, recording: Recording) -> None:
        """Afterwards it either has its studies or is not usable."""
        key = recording.key
        if key in self._studies or key in self._refusals:
            return
        if studies := self.cache.load(key, recording.method.kind):
            self._studies[key] = studies
            return
        entry: tuple[str, Sequence[Any]]
        try:
            self._studies[key] = _study(recording.path, recording.method)
            entry = key, self._studies[key]
        except RecordingError as error:
            self._refusals[key] = str(error).replace(str(recording.path), _PATH)
            if isinstance(error.__context__, OSError | MemoryError):
                return  # the machine's fault, so the next enrolment tries again
            entry = _refusal_key(key), [_Refusal(np.array(self._refusals[key]))]
        if self._is_unchanged(recording):
            self.cache.store(*entry)
        else:
            self._refusals[key] = f"{_PATH} changed while it was read. Try again when it is complete."

    def studies(self, recordings: Iterable[Recording]) -> list[Any]:
        return [study for recording in recordings for study in self._studies[recording.key]]

    def _paths(self, patterns: Sequence[Path]) -> list[Path]:
        paths: dict[Path, None] = {}
        for pattern in patterns:
            try:
                paths |= dict.fromkeys(find_recordings([pattern]))
            except RecordingError as error:
                self.problems[str(error)] = None
            if len(paths) > MAX_RECORDINGS:
                self.problems[
                    f"{pattern} takes its list over the limit of {MAX_RECORDINGS} recordings. Remove some."
                ] = None
                return []
        return list(paths)

    def _content_key(self, path: Path, method: Extractor) -> str:
        try:
            return cache_key(method.fingerprint, self._digest(path))
        except OSError as error:
            raise RecordingError(f"Cannot read {path}: {error.strerror}. Check the file and its permissions.") from None

    def _digest(self, path: Path) -> str:
        """Remembered for a large file, since reading an hour of background from a card would hold up every start."""
        stat = path.stat()
        if stat.st_size <= _QUICKLY_HASHED_BYTES or abs(time.time() - stat.st_ctime) < _SETTLED_S:
            return _sha256(path)
        # Unlike the time of modification, ctime is beyond the reach of `cp -p` and `touch`.
        key = cache_key(bytes(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        self.keys.add(key)
        if not (entry := self.cache.load(key, _Digest)):
            self.cache.store(key, entry := [_Digest(np.array(_sha256(path)))])
        return str(entry[0].sha256)

    def _is_unchanged(self, recording: Recording) -> bool:
        try:
            return self._content_key(recording.path, recording.method) == recording.key
        except RecordingError:
            return False


def _refusal_key(key: str) -> str:
    return cache_key("refusal", key)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _study(path: Path, method: Extractor) -> list[Any]:
    studies = []
    for samples in _pieces(path) if method.in_pieces else [read_recording(path)]:
        try:
            studies.append(method.study(samples))
        except RecordingError as error:
            raise RecordingError(f"{path}: {error}") from None
    return studies


def _pieces(path: Path) -> Iterator[np.ndarray]:
    """A minute at a time; the last piece takes in the remainder."""
    if (stated_duration_s(path) or 0) > MAX_BACKGROUND_S:
        # The header may be wrong. Decoding alone is quick, and refuses the file before any of it is studied.
        for _ in stream_recording(path, MAX_BACKGROUND_S):
            pass
    held = np.empty(0, np.float32)
    for block in stream_recording(path, MAX_BACKGROUND_S):
        held = np.concatenate([held, block])
        while len(held) >= 2 * _PIECE:
            yield held[:_PIECE]
            held = held[_PIECE:]
    yield held

"""The recordings that a config names, each known by its content. Nothing is decoded here."""

import functools
import hashlib
import stat
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ...audio.decoding import read_recording, stream_recording
from ...errors import RecordingError
from ...models.enrolment import Kind, Learners, Part, Role
from ..sounds.parts import read_part
from ..sounds.recordings import MAX_RECORDINGS, find_recordings
from .cache import Cache, cache_key

_QUICKLY_HASHED_BYTES = 2**22
_SETTLED_S = 3  # FAT's times are 2 s apart, and a write within the same step would go unnoticed
PATH = "\N{OBJECT REPLACEMENT CHARACTER}"  # stands for the path in a cached refusal, since the file may be moved

Stamp = tuple[int, ...]
Listing = Mapping[Path, Stamp]


@dataclass(frozen=True, slots=True)
class Recording:
    path: Path
    kind: Kind
    role: Role
    digest: str  # of the content
    part: Part | None  # the user's choice of what is learnt
    key: str  # of its features
    samples: np.ndarray | None = field(default=None, compare=False)  # if it is no file

    def read(self) -> np.ndarray:
        return read_recording(self.path) if self.samples is None else self.samples

    def blocks(self, max_s: float = np.inf) -> Iterator[np.ndarray]:
        return stream_recording(self.path, max_s) if self.samples is None else iter([self.samples])


@dataclass(frozen=True, slots=True)
class Problem:
    message: str
    is_transient: bool  # the fault is the storage's or the machine's, not the audio's


@dataclass(frozen=True, slots=True)
class Found:
    recordings: tuple[Recording, ...] = ()
    problems: tuple[Problem, ...] = ()


@dataclass(frozen=True, slots=True)
class _Text:
    text: np.ndarray


class Catalogue:
    """`arrays` are recordings held in memory, as 16 kHz mono, by the path that stands for each."""

    def __init__(self, learners: Learners, cache: Cache, arrays: Mapping[Path, np.ndarray] | None = None) -> None:
        self._learners, self._cache, self._arrays = learners, cache, arrays or {}
        self._refusals: dict[str, Problem] = {}
        self.keys: set[str] = set()  # of the cache entries that are still wanted
        self.listings: dict[Path, Listing] = {}  # by pattern, from before its files were read

    def find(self, patterns: Sequence[Path], kind: Kind, role: Role) -> Found:
        """Copies of one recording count once."""
        paths, messages = self._paths(patterns)
        found: dict[str, Recording] = {}
        for path in paths:
            try:
                recording = self._recording(path, kind, role)
            except RecordingError as error:
                messages.append(str(error))
                continue
            found.setdefault(recording.key, recording)
            self.keys |= {recording.key, refusal := cache_key("refusal", recording.key)}
            for entry in self._cache.load(refusal, _Text) or ():
                self._refusals[recording.key] = Problem(str(entry.text), is_transient=False)
        return Found(tuple(found.values()), tuple(Problem(message, is_transient=True) for message in messages))

    def usable(self, found: Found) -> Found:
        """With the recordings that are known to be damaged, silent or too long moved to its problems."""
        refused = [(one, self._refusals[one.key]) for one in found.recordings if one.key in self._refusals]
        problems = [replace(why, message=why.message.replace(PATH, str(one.path))) for one, why in refused]
        usable = tuple(one for one in found.recordings if one.key not in self._refusals)
        return Found(usable, (*found.problems, *problems))

    def refuse(self, recording: Recording, problem: Problem) -> None:
        message = problem.message.replace(str(recording.path), PATH)
        self._refusals[recording.key] = replace(problem, message=message)
        if not problem.is_transient:
            self._cache.store(cache_key("refusal", recording.key), [_Text(np.array(message))])

    def _paths(self, patterns: Sequence[Path]) -> tuple[list[Path], list[str]]:
        paths: dict[Path, None] = {}
        messages = []
        for pattern in patterns:
            try:
                files = [pattern] if pattern in self._arrays else find_recordings([pattern])
            except RecordingError as error:
                files = []
                messages.append(str(error))
            self.listings[pattern] = _stamps(files)
            paths |= dict.fromkeys(files)
            if len(paths) > MAX_RECORDINGS:
                return [], [f"{pattern} takes its list over the limit of {MAX_RECORDINGS} recordings. Remove some."]
        return list(paths), messages

    def _recording(self, path: Path, kind: Kind, role: Role) -> Recording:
        if (samples := self._arrays.get(path)) is not None:
            digest, part = hashlib.sha256(samples.data).hexdigest(), None
        else:
            try:
                digest, part = self._digest(path), read_part(path)
            except OSError as error:
                raise RecordingError(
                    f"Cannot read {path}: {error.strerror}. Check the file and its permissions."
                ) from None
        key = cache_key(self._learners[kind].fingerprint, role, digest, part)
        return Recording(path, kind, role, digest, part, key, samples)

    def _digest(self, path: Path) -> str:
        """Remembered in memory, so that a reload reads only new files; for a large file also on disk, for the start."""
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
            raise RecordingError(f"{path} is a pipe or a device, not a recording. Remove it.")
        if abs(time.time() - status.st_ctime) < _SETTLED_S:
            return file_digest(path)
        if status.st_size <= _QUICKLY_HASHED_BYTES:
            return _remembered_digest(path, _stamp(path))
        self.keys.add(key := cache_key(bytes(path.resolve()), _stamp(path)))
        if not (entry := self._cache.load(key, _Text)):
            self._cache.store(key, entry := [_Text(np.array(file_digest(path)))])
        return str(entry[0].text)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.lru_cache(maxsize=4096)
def _remembered_digest(path: Path, stamp: Stamp) -> str:
    return file_digest(path)


def listing(pattern: Path) -> Listing:
    """Changes whenever a file that the pattern names comes, goes or changes. It reads none of them."""
    try:
        return _stamps(find_recordings([pattern]))
    except RecordingError:
        return {}


def _stamps(paths: Iterable[Path]) -> Listing:
    return {path: _stamp(path) for path in paths}


def _stamp(path: Path) -> Stamp:
    """Unlike the time of modification, ctime is beyond the reach of `cp -p` and `touch`."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

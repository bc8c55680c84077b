"""The features of recordings: extracted once, kept in the cache, and only a few at a time in memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, overload

import numpy as np

from ...audio.decoding import MAX_EXAMPLE_S, stated_duration_s
from ...audio.pieces import pieces
from ...errors import RecordingError
from ...kernels.timing import RATE
from ...models.enrolment import Extractor, Learners, Part
from .cache import Cache, size_of
from .catalogue import Recording, file_digest

MAX_BACKGROUND_S = 60 * 60
PIECE = 30 * RATE
_HELD_BYTES = 12 * 2**20


class ChangedError(RecordingError):
    """The file is no longer the one that was hashed."""


class FeatureStore:
    """A recording gives a list of features, one for each of its pieces. `on_piece` shows that work goes on."""

    def __init__(self, learners: Learners, cache: Cache, on_piece: Callable[[], None] = lambda: None) -> None:
        self._learners, self._cache, self._on_piece = learners, cache, on_piece
        self._held: dict[str, tuple[list[Any], int]] = {}  # with their sizes, the least recently used first

    def of(self, recording: Recording) -> list[Any]:
        """Raises RecordingError."""
        self._on_piece()
        if held := self._held.pop(recording.key, None):
            self._held[recording.key] = held
            return held[0]
        extractor = self._learners[recording.kind].extractor(recording.role)
        if not (features := self._cache.load(recording.key, extractor.features_type)):
            try:
                features = _extract(recording, extractor, self._on_piece)
            finally:
                _check_unchanged(recording)
            self._cache.store(recording.key, features, durable=False)  # damaged ones are extracted again
        self._held[recording.key] = features, size_of(features)
        while len(self._held) > 1 and sum(size for _, size in self._held.values()) > _HELD_BYTES:
            del self._held[next(iter(self._held))]
        return features

    def each(self, recordings: Iterable[Recording]) -> Iterator[Any]:
        for recording in recordings:
            yield from self.of(recording)

    def sequence(self, recordings: Iterable[Recording]) -> Sequence[Any]:
        """As `each`, but indexed. Features are loaded when they are asked for."""
        return _Lazy(self, [(recording, k) for recording in recordings for k in range(len(self.of(recording)))])


class _Lazy(Sequence[Any]):
    def __init__(self, store: FeatureStore, places: list[tuple[Recording, int]]) -> None:
        self._store, self._places = store, places

    def __len__(self) -> int:
        return len(self._places)

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return _Lazy(self._store, self._places[index])
        recording, piece = self._places[index]
        return self._store.of(recording)[piece]


def _check_unchanged(recording: Recording) -> None:
    with suppress(OSError):
        if recording.samples is not None or file_digest(recording.path) == recording.digest:
            return
    raise ChangedError(f"{recording.path} changed while it was read. It is learnt when it is complete.")


def _extract(recording: Recording, extractor: Extractor, on_piece: Callable[[], None]) -> list[Any]:
    """A piece that teaches nothing, such as a silent one, is left out."""
    features, refusal = [], None
    for arguments in _arguments(recording, extractor.whole):
        on_piece()
        try:
            features.append(extractor.extract(*arguments))
        except RecordingError as error:
            refusal = str(error)
    if not features:
        raise RecordingError(f"{recording.path}: {refusal}")
    return features


def _arguments(recording: Recording, whole: bool) -> Iterator[tuple[Any, ...]]:
    if whole:
        yield recording.read(), recording.part
        return
    max_s = MAX_EXAMPLE_S if recording.role == "take" else MAX_BACKGROUND_S
    if recording.samples is None and (stated_duration_s(recording.path) or 0) > max_s:
        # The header may be wrong. Decoding alone is quick, and refuses the file before any features are extracted.
        for _ in recording.blocks(max_s):
            pass
    for piece in pieces(within(recording.blocks(max_s), recording.part), PIECE):
        yield (piece,)


def within(blocks: Iterable[np.ndarray], part: Part | None) -> Iterator[np.ndarray]:
    """The blocks, cut down to the part if there is one."""
    position = 0
    for block in blocks:
        yield block[max(0, part[0] - position) : max(0, part[1] - position)] if part else block
        position += len(block)

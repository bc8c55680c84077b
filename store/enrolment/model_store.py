"""Models in the cache, and for each class the last one that was good."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass

import numpy as np

from ...models.enrolment import Kind, Learners
from ...models.trial import Trial
from .cache import Cache, cache_key
from .steps import Learnt


@dataclass(frozen=True, slots=True)
class _Metadata:
    dependencies: np.ndarray  # (n,) bytes
    tried: np.ndarray  # (n_trials,) bytes: the recordings' keys
    trials: np.ndarray  # (n_trials, 5): the fields of Trial


@dataclass(frozen=True, slots=True)
class _Pointer:
    key: np.ndarray  # ()


class ModelStore:
    """It also holds what it has loaded or stored, so a reload reads only what changed, even with a read-only cache."""

    def __init__(self, learners: Learners, cache: Cache, previous: "ModelStore | None" = None) -> None:
        self._learners, self._cache = learners, cache
        self._learnt: dict[str, Learnt] = dict(previous._learnt) if previous else {}
        self._pointers: dict[str, str] = dict(previous._pointers) if previous else {}

    def load(self, kind: Kind, key: str) -> Learnt | None:
        if key not in self._learnt:
            models = self._cache.load(key, self._learners[kind].model_type)
            if not models or not (entry := self._cache.load(_metadata_key(key), _Metadata)):
                return None
            dependencies, tried = (names.astype(str).tolist() for names in (entry[0].dependencies, entry[0].tried))
            trials = [
                Trial(int(n), span_s, peak, *map(bool, flags)) for n, span_s, peak, *flags in entry[0].trials.tolist()
            ]
            self._learnt[key] = Learnt(key, models[0], frozenset(dependencies), dict(zip(tried, trials, strict=True)))
        return self._learnt[key]

    def store(self, learnt: Learnt) -> None:
        self._learnt[learnt.key] = learnt
        dependencies, tried = (np.array(list(names), bytes) for names in (sorted(learnt.dependencies), learnt.trials))
        trials = np.array([astuple(trial) for trial in learnt.trials.values()])
        self._cache.store(learnt.key, [learnt.model])
        self._cache.store(_metadata_key(learnt.key), [_Metadata(dependencies, tried, trials)])

    def last_good(self, kind: Kind, name: str) -> Learnt | None:
        pointer = self._pointer_key(kind, name)
        if pointer not in self._pointers and (entry := self._cache.load(pointer, _Pointer)):
            self._pointers[pointer] = str(entry[0].key)
        return self.load(kind, self._pointers[pointer]) if pointer in self._pointers else None

    def set_last_good(self, kind: Kind, name: str, learnt: Learnt) -> None:
        """Writes only what the cache lacks."""
        if learnt.key not in self._cache:
            self.store(learnt)
        pointer = self._pointer_key(kind, name)
        if self._pointers.get(pointer) != learnt.key or pointer not in self._cache:
            self._pointers[pointer] = learnt.key
            self._cache.store(pointer, [_Pointer(np.array(learnt.key))])

    def keep_only(self, classes: list[tuple[Kind, str]]) -> set[str]:
        """Forget all but these classes' last good models. Returns the keys of the cache entries that those rest on."""
        wanted = {self._pointer_key(*one) for one in classes}
        self._pointers = {pointer: key for pointer, key in self._pointers.items() if pointer in wanted}
        self._learnt = {key: self._learnt[key] for key in self._pointers.values() if key in self._learnt}
        return wanted | set(self._entries())

    def _entries(self) -> Iterator[str]:
        for key, learnt in self._learnt.items():
            yield from (key, _metadata_key(key), *learnt.dependencies)

    def _pointer_key(self, kind: Kind, name: str) -> str:
        return cache_key("last good", self._learners[kind].fingerprint, name)


def _metadata_key(key: str) -> str:
    return cache_key("metadata", key)

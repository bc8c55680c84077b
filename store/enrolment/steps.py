"""The costly steps of enrolment, which the daemon runs in another process."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...errors import RecordingError
from ...models.enrolment import Kind, Learners
from ...models.model_set import ModelSet
from ...models.spec import EventSpec
from ...models.trial import Trial, try_out
from .cache import Cache, cache_key
from .catalogue import Problem, Recording
from .features import ChangedError, FeatureStore, within


@dataclass(frozen=True, slots=True)
class Job:
    """All that one class's model depends on."""

    kind: Kind
    takes: tuple[Recording, ...]
    counter_examples: tuple[Recording, ...] = ()
    background: tuple[Recording, ...] = ()
    labels: tuple[str, ...] = ()

    @property
    def recordings(self) -> tuple[Recording, ...]:
        return *self.takes, *self.counter_examples, *self.background

    @property
    def dependencies(self) -> list[str]:
        """The keys of its recordings, and its labels."""
        return [*(recording.key for recording in self.recordings), *self.labels]

    def key(self, learners: Learners) -> str:
        return cache_key(learners[self.kind].fingerprint, self.dependencies)


@dataclass(frozen=True, slots=True)
class Learnt:
    key: str  # its job's
    model: Any
    dependencies: frozenset[str]
    trials: Mapping[str, Trial] = field(default_factory=dict)  # by the recording's key


class Fitter:
    """`on_progress` is called at least for each piece of each recording."""

    def __init__(self, learners: Learners, cache: Cache, on_progress: Callable[[], None] = lambda: None) -> None:
        self._learners, self._on_progress = learners, on_progress
        self._features = FeatureStore(learners, cache, on_progress)

    def extract(self, recording: Recording) -> Problem | None:
        """Put its features in the cache, or say why it has none."""
        try:
            self._features.of(recording)
        except RecordingError as error:
            is_transient = isinstance(error, ChangedError) or isinstance(error.__context__, OSError | MemoryError)
            return Problem(str(error), is_transient)
        return None

    def fit(self, job: Job) -> Any:
        takes, counters = map(self._features.sequence, (job.takes, job.counter_examples))
        return self._learners[job.kind].fit(takes, counters, self._features.each(job.background), job.labels)

    def learn(self, job: Job, skipped: frozenset[str]) -> Learnt:
        """Fit it, and try an event out on its takes and counter-examples, except the `skipped` ones."""
        model, trials = self.fit(job), {}
        if job.kind == "event":
            learner = self._learners.events
            alone = ModelSet(events={"": learner.settings(model, EventSpec())}, views=learner.views)
            for take, is_common in zip(job.takes, learner.common_takes(model), strict=True):
                if is_common or take.key not in skipped:
                    trials[take.key] = replace(try_out(alone, self._reported(take.blocks()))[""], is_common=is_common)
            counters = [counter for counter in job.counter_examples if counter.key not in skipped]
            likes = [False] * len(counters)
            if job.takes and counters:
                likes = learner.resemblances(self._features.sequence(job.takes), map(self._features.of, counters))
            for counter, is_like in zip(counters, likes, strict=True):
                trial = try_out(alone, self._reported(within(counter.blocks(), counter.part)))[""]
                trials[counter.key] = replace(trial, is_like_takes=is_like)
        return Learnt(job.key(self._learners), model, frozenset(job.dependencies), trials)

    def _reported(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        for block in blocks:
            self._on_progress()
            yield block

"""From a config's recordings to models, one class at a time. A class that fails keeps its last good model."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from ...errors import ConfigError, EarmarkError
from ...models.enrolment import Kind, Learners
from ...models.model_set import ModelSet, Progress, no_progress
from ...models.spec import EnrolmentSpec
from .cache import Cache
from .catalogue import Catalogue, Found, Listing, Problem, Recording, listing
from .model_store import ModelStore
from .steps import Fitter, Job, Learnt
from .trial_warnings import warnings_of

_RETRIED = 5  # of a list, the last recordings are tried out after every fit, and the others when they are new

log = logging.getLogger(__name__)


class Worker(Protocol):
    """A Fitter, here or in another process."""

    def extract(self, recording: Recording) -> Problem | None: ...
    def learn(self, job: Job, skipped: frozenset[str]) -> Learnt: ...


@dataclass(slots=True)
class _Class:
    kind: Kind
    name: str
    labels: tuple[str, ...]
    learnt: Learnt | None  # its last good model, until it has a new one
    found: tuple[Found, Found, Found] = Found(), Found(), Found()  # takes, counter-examples and background
    is_pending: bool = True
    failure: str | None = None  # why it has no model of its recordings as they are now


def enrol(spec: EnrolmentSpec, state_dir: Path, progress: Progress = no_progress) -> ModelSet:
    """Learn what the cache lacks, in this process."""
    return Enrolment(spec, Cache(state_dir)).run(progress)


class Enrolment:
    """A bad recording is left out and named in the result's problems. A bad encoder raises ConfigError.

    Making one reads only the cache. `previous` lends its models and encoders, where they have not changed.
    `arrays` are recordings held in memory, by the path that stands for each in `spec`.
    """

    def __init__(
        self,
        spec: EnrolmentSpec,
        cache: Cache,
        previous: "Enrolment | None" = None,
        arrays: Mapping[Path, np.ndarray] | None = None,
    ) -> None:
        self.spec, self.cache = spec, cache
        self.learners: Learners = Learners(spec)
        if previous and previous._classes and (spec.events or spec.scenes):
            self.learners.share_views(previous.learners)
        self._models: ModelStore = ModelStore(self.learners, cache, previous._models if previous else None)
        self._catalogue = Catalogue(self.learners, cache, arrays)
        self._extracted: set[str] = set()
        self._yamnet_listing = listing(spec.yamnet) if spec.yamnet else {}
        listed: list[tuple[Kind, str, tuple[str, ...]]] = [("event", n, one.labels) for n, one in spec.events.items()]
        listed += [("scene", name, ()) for name in spec.scenes]
        self._classes: list[_Class] = [
            _Class(kind, name, labels, self._models.last_good(kind, name)) for kind, name, labels in listed
        ]
        self.crashed: set[str] = set()  # the classes that a worker failed on
        self._crashed_before: set[str] = previous.crashed if previous else set()

    def run(self, progress: Progress = no_progress) -> ModelSet:
        """Every step, in this process."""
        self.find()
        self.learn(Fitter(self.learners, self.cache), progress)
        self.prune()
        return self.model_set()

    def find(self) -> None:
        """Hash the recordings, and take the models that the cache has for them."""
        find = self._catalogue.find
        background = find(self.spec.background, "event", "background")
        for one in self._classes:
            if one.kind == "event":
                spec = self.spec.events[one.name]
                counters = find(spec.counter_examples, "event", "counter_example")
                one.found = find(spec.examples, "event", "take"), counters, background
            else:
                one.found = find(self.spec.scenes[one.name].examples, "scene", "take"), Found(), Found()
            self._resolve_without_fitting(one)

    def learn(self, worker: Worker, progress: Progress = no_progress) -> None:
        """Fit the other classes. Those that crashed last time come last, so that a hang delays no other."""
        pending = sorted((one for one in self._classes if one.is_pending), key=lambda c: c.name in self._crashed_before)
        total = len(pending) + len({recording.key for one in pending for recording in self._new(one)})
        steps = iter(range(total))
        for one in pending:
            for recording in self._new(one):
                progress(next(steps, total), total, recording.path.name)
                if not self._extract(worker, one, recording):
                    break
            progress(next(steps, total), total, one.name)
            self._resolve_without_fitting(one)
            if one.is_pending:
                self._fit(worker, one)

    def give_up(self, reason: str) -> None:
        """On the classes that are not learnt yet."""
        for one in self._classes:
            if one.is_pending:
                self._crash(one, reason)

    def prune(self) -> None:
        """Remove from the cache what neither the recordings nor a last good model rest on. Call it after `learn`."""
        self.cache.prune(self._catalogue.keys | self._models.keep_only([(c.kind, c.name) for c in self._classes]))

    def jobs(self) -> dict[str, Job]:
        """Of the classes that are learnt from their recordings as they are now."""
        return {one.name: self._job(one) for one in self._enabled() if not one.is_pending and not one.failure}

    def model_set(self) -> ModelSet:
        """The result so far."""
        events, scenes, warnings, enabled = {}, {}, {}, self._enabled()
        for one in enabled:
            if one.learnt and one.kind == "scene":
                scenes[one.name] = one.learnt.model
            elif one.learnt:
                spec = self.spec.events[one.name]
                events[one.name] = settings = self.learners.events.settings(one.learnt.model, spec)
                if told := tuple(warnings_of(one.name, spec, settings.threshold, self._job(one), one.learnt.trials)):
                    warnings[one.name] = told
        note = self.learners.yamnet_note if self._classes else None
        left_out = sorted({problem.message for one in enabled for problem in self._problems(one)})
        return ModelSet(
            events=events,
            views=self.learners.views if events else None,
            scenes=scenes,
            scene_encoder=self.learners.scenes.encoder if scenes else None,
            problems=(*left_out, *filter(None, map(_state, enabled))),
            stale=tuple(one.name for one in enabled if one.failure and one.learnt),
            warnings=warnings,
            versions={one.name: one.learnt.key for one in self._classes if one.learnt},
            yamnet=bool(events or scenes) and not note,
            yamnet_note=note,
            yamnet_problems=tuple(filter(None, (_state(one) for one in enabled if one.labels and note))),
        )

    def files(self) -> set[Path]:
        """Every recording that `find` has listed."""
        return set().union(*self._catalogue.listings.values())

    def problem_files(self) -> dict[Path, Listing]:
        """The patterns in which a change may end a problem, each with its files as they were found."""
        patterns: list[Path] = []
        for one in self._classes:
            spec = self.spec.events.get(one.name)
            lists = (spec.examples, spec.counter_examples) if spec else (self.spec.scenes[one.name].examples, ())
            for found, listed in zip(one.found, (*lists, self.spec.background), strict=True):
                patterns += listed if self._catalogue.usable(found).problems else ()
        listings = {
            pattern: self._catalogue.listings[pattern] for pattern in patterns if pattern in self._catalogue.listings
        }
        if self.spec.yamnet and any(one.labels and one.failure for one in self._classes):
            listings[self.spec.yamnet] = self._yamnet_listing
        return listings

    @property
    def has_transient_problem(self) -> bool:
        """Whether trying again may end a problem although no file changes."""
        refusals = (self._catalogue.usable(Found(found.recordings)) for one in self._classes for found in one.found)
        return bool(self.crashed) or any(problem.is_transient for found in refusals for problem in found.problems)

    def _enabled(self) -> list[_Class]:
        """The others are learnt too, so that switching one on takes no time."""
        specs = self.spec.classes
        return [one for one in self._classes if specs[one.name].enabled]

    def _job(self, one: _Class) -> Job:
        takes, counters, background = (self._catalogue.usable(found).recordings for found in one.found)
        return Job(one.kind, takes, counters, background, one.labels)

    def _problems(self, one: _Class) -> list[Problem]:
        return [problem for found in one.found for problem in self._catalogue.usable(found).problems]

    def _new(self, one: _Class) -> list[Recording]:
        return [r for r in self._job(one).recordings if r.key not in self._extracted and r.key not in self.cache]

    def _resolve_without_fitting(self, one: _Class) -> None:
        """Take its model from the cache, or note why it can have none."""
        if not one.is_pending:
            return
        job = self._job(one)
        is_missing_files = any(problem.is_transient for problem in self._problems(one))
        if one.labels and (note := self.learners.yamnet_note):
            one.learnt, one.failure = None, f"Its `label` needs YAMNet. {note}"
        elif not job.takes and not one.labels:
            one.failure = "It has no usable example. Bring its files back, or record one."
        elif is_missing_files and one.learnt and one.learnt.dependencies > set(job.dependencies):
            one.failure = "Some of its recordings cannot be read. Bring them back, or take them out of the config."
        elif learnt := self._models.load(one.kind, job.key(self.learners)):
            self._accept(one, learnt)
        else:
            return
        one.is_pending = False

    def _accept(self, one: _Class, learnt: Learnt) -> None:
        one.learnt, one.is_pending = learnt, False
        self._models.set_last_good(one.kind, one.name, learnt)

    def _extract(self, worker: Worker, one: _Class, recording: Recording) -> bool:
        """Whether to go on with the class."""
        try:
            problem = worker.extract(recording)
        except Exception as error:
            reason = f"Reading {recording.path} failed. {_reason(error)}"
            if recording.role != "background" or one.name in self.crashed:
                self._crash(one, reason)
                return False
            self.crashed.add(one.name)
            problem = Problem(reason, is_transient=True)  # every event shares it, so they go on without it
        if problem:
            self._catalogue.refuse(recording, problem)
        self._extracted.add(recording.key)
        return True

    def _fit(self, worker: Worker, one: _Class) -> None:
        job, skipped = self._job(one), frozenset[str]()
        if one.learnt:
            takes = {take.key for take in job.takes}
            warned = {
                key for key, trial in one.learnt.trials.items() if trial.starts != (key in takes) or trial.is_like_takes
            }
            latest = {one.key for listed in (job.takes, job.counter_examples) for one in listed[-_RETRIED:]}
            skipped = one.learnt.dependencies - warned - latest
        try:
            learnt = worker.learn(job, skipped)
        except Exception as error:
            self._crash(one, _reason(error))
        else:
            self._models.store(learnt)
            self._accept(one, learnt)

    def _crash(self, one: _Class, reason: str) -> None:
        one.failure, one.is_pending = reason, False
        self.crashed.add(one.name)


def _reason(error: Exception) -> str:
    """Call it while the error is being handled. A ConfigError concerns every class, so it is raised again."""
    if isinstance(error, ConfigError):
        raise error
    if isinstance(error, EarmarkError):
        return str(error)
    log.exception("Enrolment crashed.")
    return f"Enrolment crashed with {type(error).__name__}. `earmark check` shows the details."


def _state(one: _Class) -> str | None:
    if one.failure:
        return f"{one.name!r} {'keeps its last good model' if one.learnt else 'is not listened for'}. {one.failure}"
    return f"{one.name!r} is still being learnt." if one.is_pending and not one.learnt else None

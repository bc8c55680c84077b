"""Measuring how well each class was taught, by cross-validation through the real pipeline with all classes."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..audio.level import at_level
from ..audio.pieces import pieces
from ..errors import RecordingError
from ..kernels.timing import RATE
from ..models.model_set import ModelSet, Progress, no_progress
from ..models.trial import scene_shares, try_out
from ..store.enrolment.catalogue import Recording
from ..store.enrolment.engine import Enrolment
from ..store.enrolment.features import PIECE, FeatureStore, within
from .grades import COUNTER_EXAMPLES, Grade, Measures, grade, mean

MAX_FOLDS = 10  # with more takes than this, several are left out at a time
SOUNDS_PER_HOUR = 240  # that are not taught, in a busy home
_SNRS_DB = 20, 16, 13, 10  # of the other rooms in which a take is heard
_ROOM_DBFS = -45
_LEAD_IN_S, _LONGEST_SOUND_S = 3, 10


def grade_classes(enrolment: Enrolment, names: Collection[str] = (), progress: Progress = no_progress) -> list[Grade]:
    """Of a finished enrolment: those of `names`, or of all classes, that it could learn."""
    grader = _Grader(enrolment)
    wanted = [name for name in grader.jobs if not names or name in names]
    measures = {}
    for done, name in enumerate(wanted):
        progress(done, len(wanted) + 1, name)
        measures[name] = grader.event(name) if name in grader.events.events else grader.scene(name)
    progress(len(wanted), len(wanted) + 1, "false alarms")
    if events := {name: one for name, one in measures.items() if name in grader.events.events}:
        grader.add_confusions(events)
        grader.add_false_alarms(events)
    return [grade(name, grader.jobs[name].kind, measures[name], grader.warnings.get(name, ())) for name in wanted]


class _Grader:
    def __init__(self, enrolment: Enrolment) -> None:
        self._spec, self._learners, self.jobs = enrolment.spec, enrolment.learners, enrolment.jobs()
        self._features = FeatureStore(enrolment.learners, enrolment.cache)
        model_set = enrolment.model_set()
        self.events, self._scenes = model_set.only(model_set.events), model_set.only(model_set.scenes)
        self.warnings = model_set.warnings
        self._played: dict[str, list[set[str]]] = {}  # the classes that start on each play of a left-out take

    def event(self, name: str) -> Measures:
        job = self.jobs[name]
        measures = Measures(takes=dict.fromkeys(take.path for take in job.takes))
        for kept, left_out in _folds(job.takes, least=0 if job.labels else 1):
            settings = self._refit(name, kept, self._features.each(job.background))
            model_set = replace(self.events, events={**self.events.events, name: settings})
            for take in left_out:
                heard = [_heard(model_set, one) for one in _variants(take)]
                measures.takes[take.path] = mean([name in names for names in heard])
                self._played.setdefault(name, []).extend(heard)
        if (share := self._learners.events.false_alarm_share(self.events.events[name])) is not None:
            measures.expected_per_hour = share * SOUNDS_PER_HOUR
        return measures

    def add_confusions(self, measures: dict[str, Measures]) -> None:
        """A class keeps its own takes from the others, so it is confused with what starts on those that are left out.

        Takes that were not left out are played in other rooms.
        """
        for owner in self.events.events.keys() & self.jobs.keys():
            job = self.jobs[owner]
            played = self._played.get(owner) or [
                _heard(self.events, one) for take in job.takes for one in _variants(take)
            ]
            # Both are told, since the class that fires takes the sound away from its owner.
            for name in set[str]().union(*played) - {owner}:
                share = float(np.mean([name in names for names in played]))
                for one, other in ((name, owner), (owner, name)):
                    if one in measures:
                        measures[one].confusions[other] = max(measures[one].confusions.get(other, 0), share)
            if owner in measures:
                measures[owner].missed = [
                    take.path for take in job.takes if owner not in _heard(self.events, take.blocks())
                ]
            if owner in measures and job.counter_examples:
                firing = [owner in _heard(self.events, within(one.blocks(), one.part)) for one in job.counter_examples]
                measures[owner].confusions[COUNTER_EXAMPLES] = float(np.mean(firing))

    def add_false_alarms(self, measures: dict[str, Measures]) -> None:
        """In the scenes' recordings, and in each half of the background with models fitted to the other half."""
        background = self.jobs[next(iter(measures))].background
        scenes = [take for job in self.jobs.values() if job.kind == "scene" for take in job.takes]
        _count_false_alarms(self.events, _pieces(scenes), measures)
        for half in (0, 1) if background else ():
            refitted = {
                name: self._refit(name, self.jobs[name].takes, islice(self._features.each(background), half, None, 2))
                for name in measures
            }
            model_set = replace(self.events, events={**self.events.events, **refitted})
            _count_false_alarms(model_set, islice(_pieces(background), 1 - half, None, 2), measures)

    def scene(self, name: str) -> Measures:
        takes = self.jobs[name].takes
        shares: list[tuple[Path, dict[str, float]]] = []
        for path, features, audio in self._scene_trials(takes):
            model = self._learners.scenes.fit(features, (), (), ())
            model_set = replace(self._scenes, scenes={**self._scenes.scenes, name: model})
            shares += [(path, scene_shares(model_set, piece)) for piece in audio]
        return Measures(
            takes={
                take.path: mean([share.get(name, 0) for path, share in shares if path == take.path]) for take in takes
            },
            confusions={
                other: mean([share.get(other, 0) for _, share in shares]) or 0
                for other in self._scenes.scenes
                if other != name
            },
        )

    def _scene_trials(self, takes: Sequence[Recording]) -> Iterator[tuple[Path, Sequence[Any], Iterable[np.ndarray]]]:
        """A take, the features to learn from without it, and its audio. An only take is tested on its halves."""
        for kept, left_out in _folds(takes, least=1):
            yield from ((take.path, self._features.sequence(kept), _pieces([take])) for take in left_out)
        if len(takes) == 1:
            halves = np.array_split(next(_pieces(takes)), 2)
            try:
                features = [self._learners.scenes.extractor("take").extract(half) for half in halves]
            except RecordingError:  # a half is too short to learn from
                return
            yield from ((takes[0].path, [features[k]], [halves[1 - k]]) for k in (0, 1))

    def _refit(self, name: str, takes: Sequence[Recording], background: Iterable[Any]) -> Any:
        job, learner, features = self.jobs[name], self._learners.events, self._features
        model = learner.fit(features.sequence(takes), features.sequence(job.counter_examples), background, job.labels)
        return learner.settings(model, self._spec.events[name])


def _heard(model_set: ModelSet, blocks: Iterable[np.ndarray]) -> set[str]:
    return {name for name, trial in try_out(model_set, blocks).items() if trial.starts}


def _folds(takes: Sequence[Recording], least: int) -> Iterator[tuple[list[Recording], Sequence[Recording]]]:
    """Those kept, which are at least `least`, and those left out."""
    n_folds = min(len(takes), MAX_FOLDS) if len(takes) > least else 0
    for fold in range(n_folds):
        yield [take for k, take in enumerate(takes) if k % n_folds != fold], takes[fold::n_folds]


def _variants(take: Recording) -> Iterator[Iterable[np.ndarray]]:
    """The take as it was given, and then its learnt part in other rooms."""
    from ..models.events.learning.rooms import reverberate, room_tone
    from ..models.events.learning.takes import isolate

    yield take.blocks()
    sounds = isolate(take.read(), take.part)
    rng = np.random.default_rng(int(take.digest[:8], 16))
    for k, snr_db in enumerate(_SNRS_DB if sounds else ()):
        sound = reverberate(sounds[k % len(sounds)][: _LONGEST_SOUND_S * RATE], rng)
        sound = np.pad(at_level(sound, _ROOM_DBFS + snr_db), (_LEAD_IN_S * RATE + int(rng.integers(RATE)), RATE))
        yield [sound + at_level(room_tone(len(sound), rng), _ROOM_DBFS)]


def _pieces(recordings: Iterable[Recording]) -> Iterator[np.ndarray]:
    """Cut as they are for their features."""
    for recording in recordings:
        yield from pieces(within(recording.blocks(), recording.part), PIECE)


def _count_false_alarms(model_set: ModelSet, audio: Iterable[np.ndarray], measures: dict[str, Measures]) -> None:
    for piece in audio:
        trials = try_out(model_set, [piece])
        for name, one in measures.items():
            one.false_alarms += trials[name].starts
            one.tested_s += len(piece) / RATE

"""How well each class was taught, judged by learning it again without one take and listening to that take."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..audio.decoding import read_recording
from ..errors import RecordingError
from ..models.model_set import ModelSet, Progress, no_progress
from ..store.enrolment import Enrolment, EventTrainer, SceneTrainer
from ..store.features import Recording

MAX_FOLDS = 10  # with more takes than this, several are left out at a time
_GOOD, _FAIR, _CONFUSED = 0.85, 0.6, 0.1
_ENOUGH_TAKES = 5

Mark = Literal["good", "fair", "weak", "untested"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Grade:
    name: str
    kind: Literal["event", "scene"]
    grade: Mark
    found: float | None  # 0 to 1, the mean over the takes; None if none could be left out
    takes: dict[str, float | None]  # how surely each was found while it was left out, by path
    confused_with: dict[str, float] = field(default_factory=dict)  # how often it is mixed up with each
    odd_take: str | None
    advice: str


def grade_classes(enrolment: Enrolment, model_set: ModelSet, progress: Progress = no_progress) -> list[Grade]:
    """`enrolment` must have studied all its recordings."""
    grades = []
    names = [*model_set.events, *model_set.scenes]
    for done, name in enumerate(names):
        progress(done, len(names), name)
        if enrolment.events and name in model_set.events:
            grades.append(_grade_event(enrolment.events, name, model_set.events[name].threshold))
        elif enrolment.scenes:
            grades.append(_grade_scene(enrolment.scenes, name))
    return grades


def _folds(takes: Sequence[Recording]) -> Iterator[tuple[list[Recording], Sequence[Recording]]]:
    """Those kept, and those left out."""
    n_folds = min(len(takes), MAX_FOLDS) if len(takes) > 1 else 0
    for fold in range(n_folds):
        yield [take for k, take in enumerate(takes) if k % n_folds != fold], takes[fold::n_folds]


def _grade_event(trainer: EventTrainer, name: str, threshold: float) -> Grade:
    from ..models.events.fitting import rate_study

    def fires(detector: Any, recordings: Sequence[Recording]) -> float:
        """The share of replays, in other rooms and noise, on which it fires."""
        replays = [rate_study(detector, study) for study in trainer.library.studies(recordings)]
        return float(np.mean(np.concatenate(replays) >= threshold))

    found: dict[Path, float | None] = dict.fromkeys(take.path for take in trainer.takes[name])
    for kept, left_out in _folds(trainer.takes[name]):
        detector = trainer.fit(name, kept)
        found |= {take.path: fires(detector, [take]) for take in left_out}
    rivals = {other: takes for other, takes in trainer.takes.items() if other != name}
    rivals |= {"background": trainer.background, "its counter-examples": trainer.counter_examples[name]}
    confusions = {other: fires(trainer.models[name], takes) for other, takes in rivals.items() if takes}
    return _grade(name, "event", found, confusions)


def _grade_scene(trainer: SceneTrainer, name: str) -> Grade:
    from ..models.scenes.fitting import fit_scene, rate_scene

    takes = trainer.takes[name]
    trials: list[tuple[Path, Any, Any]] = []  # a take, a model that has not heard it, and its study
    for kept, left_out in _folds(takes):
        model = trainer.fit(name, kept)
        trials += [(take.path, model, study) for take in left_out for study in trainer.library.studies([take])]
    if len(takes) == 1 and (halves := _studied_halves(takes[0])):
        trials = [(takes[0].path, fit_scene([first]), second) for first, second in (halves, halves[::-1])]
    ratings = [(path, rate_scene(trainer.models | {name: model}, study)) for path, model, study in trials]
    found = {take.path: _mean([rating[name] for path, rating in ratings if path == take.path]) for take in takes}
    confusions = {
        other: _mean([rating[other] for _, rating in ratings]) or 0 for other in trainer.models if other != name
    }
    return _grade(name, "scene", found, confusions)


def _studied_halves(take: Recording) -> list[Any]:
    try:
        return [take.method.study(half) for half in np.array_split(read_recording(take.path), 2)]
    except RecordingError:  # a half is too short to learn from
        return []


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(float(np.mean(known)), 3) if known else None


def _grade(
    name: str, kind: Literal["event", "scene"], takes: Mapping[Path, float | None], confusions: Mapping[str, float]
) -> Grade:
    found = _mean(list(takes.values()))
    confused = {
        other: round(share, 3)
        for other, share in sorted(confusions.items(), key=lambda pair: -pair[1])
        if share >= _CONFUSED
    }
    worst = max(confused.values(), default=0)
    mark: Mark
    if worst >= 0.5 or (found is not None and found < _FAIR):
        mark = "weak"
    elif found is None:
        mark = "untested"
    else:
        mark = "good" if found >= _GOOD and not confused else "fair"
    odd = _odd_take(takes)
    return Grade(
        name=name,
        kind=kind,
        grade=mark,
        found=found,
        takes={str(path): _mean([share]) for path, share in takes.items()},
        confused_with=confused,
        odd_take=str(odd) if odd else None,
        advice=_advice(kind, mark, len(takes), next(iter(confused), None), odd),
    )


def _odd_take(takes: Mapping[Path, float | None]) -> Path | None:
    """Of two takes that differ, neither is the odd one."""
    ranked = sorted((share, path) for path, share in takes.items() if share is not None)
    if len(ranked) >= 3 and ranked[0][0] <= np.median([share for share, _ in ranked[1:]]) - 0.4:
        return ranked[0][1]
    return None


def _advice(kind: str, mark: Mark, n_takes: int, rival: str | None, odd: Path | None) -> str:
    if odd:
        return f"{odd.name} is unlike the other takes. Remove it if it is a mistake; if not, record one more like it."
    if rival == "background":
        return "It fires on the background. Cut this sound out of those recordings, or record it closer."
    if rival == "its counter-examples":
        return "It still fires on its counter-examples. Check that none is the real sound, then record more takes."
    if rival:
        return f"Record more takes of it and of {rival!r}. If they are the same sound, make them one class."
    if n_takes == 1 and kind == "scene":
        return "Its one take could only be tested against itself. Record another, on another day."
    if n_takes == 1:
        return "One take cannot be tested. Record a second."
    if mark == "good":
        return "Nothing more is needed."
    if n_takes < _ENOUGH_TAKES:
        return f"Its takes differ. Record {_ENOUGH_TAKES - n_takes} more, with the microphone where it will stay."
    return "Its takes differ. Record more like the weakest, or split it into classes that each sound alike."

"""Scoring decisions against the labels of the same recording."""

import heapq
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from ..models.decisions import UNKNOWN_SCENE
from .audacity import Label

TOLERANCE_S = 1.0  # how far outside its label a detection may start


@dataclass(frozen=True, slots=True, kw_only=True)
class EventScore:
    labelled: int
    found: int
    recall: float | None  # None if nothing was labelled
    false_alarms: int
    false_alarms_per_hour: float
    repeats: int  # further starts within a label that was already found
    missed_at_s: list[float]
    false_alarms_at_s: list[float]


@dataclass(frozen=True, slots=True, kw_only=True)
class SceneScore:
    labelled_s: float
    accuracy: float  # the share of that time with the right name


@dataclass(frozen=True, slots=True, kw_only=True)
class Evaluation:
    duration_s: float
    recall: float | None
    false_alarms_per_hour: float  # of all classes together
    scene_accuracy: float | None
    events: dict[str, EventScore]
    scenes: dict[str, SceneScore]
    ignored_labels: list[str]  # texts that name no class


def evaluate(
    decided: Iterable[Label],
    truth: Iterable[Label],
    events: Collection[str],
    scenes: Collection[str],
    duration_s: float,
) -> Evaluation:
    """Labels name classes in any case, and `unknown` for a place that was not taught."""
    found, wanted = _by_name(decided), _by_name(truth)
    event_scores = {
        name: _score_event([label.start_s for label in found[_folded(name)]], wanted.pop(_folded(name), []), duration_s)
        for name in events
    }
    scene_scores = {}
    for name in (*scenes, UNKNOWN_SCENE) if scenes else ():
        if spans := _merged(wanted.pop(_folded(name), []), duration_s):
            labelled_s = sum(end - start for start, end in spans)
            right_s = _overlap_s(spans, _merged(found[_folded(name)], duration_s))
            scene_scores[name] = SceneScore(labelled_s=labelled_s, accuracy=round(right_s / labelled_s, 4))
    each_event, each_scene = event_scores.values(), scene_scores.values()
    return Evaluation(
        duration_s=duration_s,
        recall=_share(sum(score.found for score in each_event), sum(score.labelled for score in each_event)),
        false_alarms_per_hour=sum(score.false_alarms for score in each_event) * 3600 / duration_s,
        scene_accuracy=_share(
            sum(s.accuracy * s.labelled_s for s in each_scene), sum(s.labelled_s for s in each_scene)
        ),
        events=event_scores,
        scenes=scene_scores,
        ignored_labels=[labels[0].name for labels in wanted.values()],
    )


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


def _by_name(labels: Iterable[Label]) -> defaultdict[str, list[Label]]:
    grouped = defaultdict(list)
    for label in sorted(labels):
        grouped[_folded(label.name)].append(label)
    return grouped


def _share(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None


def _score_event(starts_s: Sequence[float], labels: Sequence[Label], duration_s: float) -> EventScore:
    """A start finds one label: of those that are open and not yet found, the one that closes first."""
    unopened = list(reversed(labels))
    waiting: list[tuple[float, float]] = []  # a heap of (closes, starts)
    missed, false_alarms, repeats, covered_until = [], [], 0, -math.inf
    for at in starts_s:
        while unopened and unopened[-1].start_s - TOLERANCE_S <= at:
            label = unopened.pop()
            heapq.heappush(waiting, (label.end_s + TOLERANCE_S, label.start_s))
            covered_until = max(covered_until, label.end_s + TOLERANCE_S)
        while waiting and waiting[0][0] < at:
            missed.append(heapq.heappop(waiting)[1])
        if waiting:
            heapq.heappop(waiting)
        elif at <= covered_until:
            repeats += 1
        else:
            false_alarms.append(at)
    missed += [start for _, start in waiting] + [label.start_s for label in unopened]
    return EventScore(
        labelled=len(labels),
        found=len(labels) - len(missed),
        recall=_share(len(labels) - len(missed), len(labels)),
        false_alarms=len(false_alarms),
        false_alarms_per_hour=len(false_alarms) * 3600 / duration_s,
        repeats=repeats,
        missed_at_s=sorted(missed),
        false_alarms_at_s=false_alarms,
    )


def _merged(labels: Sequence[Label], duration_s: float) -> list[tuple[float, float]]:
    """The time that sorted labels cover, as spans that do not overlap."""
    spans: list[tuple[float, float]] = []
    for label in labels:
        start, end = max(label.start_s, spans[-1][1] if spans else 0), min(label.end_s, duration_s)
        if start < end:
            spans.append((start, end))
    return spans


def _overlap_s(ours: Sequence[tuple[float, float]], theirs: Sequence[tuple[float, float]]) -> float:
    total = 0.0
    for start, end in ours:
        k = bisect_right(theirs, start, key=lambda span: span[1])
        while k < len(theirs) and theirs[k][0] < end:
            total += min(end, theirs[k][1]) - max(start, theirs[k][0])
            k += 1
    return total

"""From what was measured of a class to its grade, and what to do next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from ..models.enrolment import Kind

COUNTER_EXAMPLES = "its counter-examples"  # stands among the classes that one is confused with

_GOOD = 0.85  # the share found
_CONFUSED = 0.1
_RARE = 1.0  # false alarms an hour
_ENOUGH_TAKES = 5

Mark = Literal["good", "weak", "untested"]


@dataclass(slots=True, kw_only=True)
class Measures:
    takes: dict[Path, float | None]  # the share of each that was found while it was left out
    missed: list[Path] = field(default_factory=list)  # takes that are not heard although they were learnt
    confusions: dict[str, float] = field(default_factory=dict)
    false_alarms: int = 0  # in the user's own audio
    tested_s: float = 0.0  # how much of that there is
    expected_per_hour: float | None = None  # false alarms on everyday sounds


@dataclass(frozen=True, slots=True, kw_only=True)
class Grade:
    name: str
    kind: Kind
    grade: Mark
    found: float | None  # 0 to 1, the mean over the takes; None if none could be left out
    takes: dict[str, float | None]  # by path
    confused_with: dict[str, float]  # how often it is mixed up with each
    false_alarms_per_hour: float | None  # an estimate; None for a scene, or with too little to go on
    false_alarms: int  # counted in `tested_s` of the user's own audio
    tested_s: float
    odd_take: str | None
    warnings: tuple[str, ...]
    advice: str


def mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(float(np.mean(known)), 3) if known else None


def grade(name: str, kind: Kind, measures: Measures, warnings: tuple[str, ...] = ()) -> Grade:
    found = mean(list(measures.takes.values()))
    ranked = sorted(measures.confusions.items(), key=lambda pair: -pair[1])
    confused = {other: round(share, 3) for other, share in ranked if share >= _CONFUSED}
    is_evidence = measures.false_alarms or measures.tested_s >= 3600 / _RARE  # none in a few minutes shows nothing
    counted = measures.false_alarms * 3600 / measures.tested_s if is_evidence else None
    per_hour = max((rate for rate in (counted, measures.expected_per_hour) if rate is not None), default=None)
    is_weak = confused or measures.missed or (per_hour or 0) > _RARE or (found is not None and found < _GOOD)
    mark: Mark = "weak" if is_weak else "untested" if found is None else "good"
    odd = _odd_take(measures.takes)
    return Grade(
        name=name,
        kind=kind,
        grade=mark,
        found=found,
        takes={str(path): mean([share]) for path, share in measures.takes.items()},
        confused_with=confused,
        false_alarms_per_hour=None if per_hour is None else round(per_hour, 1),
        false_alarms=measures.false_alarms,
        tested_s=round(measures.tested_s, 1),
        odd_take=str(odd) if odd else None,
        warnings=warnings,
        advice=_trouble(measures, next(iter(confused), None), odd, per_hour) or _next_takes(kind, mark, measures),
    )


def _odd_take(takes: Mapping[Path, float | None]) -> Path | None:
    """Of two takes that differ, neither is the odd one."""
    ranked = sorted((share, path) for path, share in takes.items() if share is not None)
    if len(ranked) >= 3 and ranked[0][0] <= np.median([share for share, _ in ranked[1:]]) - 0.5:
        return ranked[0][1]
    return None


def _trouble(measures: Measures, rival: str | None, odd: Path | None, per_hour: float | None) -> str | None:
    if odd:
        return f"{odd.name} is unlike the other takes. Remove it if it is a mistake; if not, record one more like it."
    if rival == COUNTER_EXAMPLES:
        return "It still fires on its counter-examples. Check that none is the real sound, then record more takes."
    if rival:
        return f"Record more takes of it and of {rival!r}. If they are the same sound, make them one class."
    if (per_hour or 0) > _RARE and measures.false_alarms:
        return "It fires on the background or a scene. Cut this sound out of those recordings, or record it closer."
    if measures.missed:
        return (
            f"It is not heard in its own take {measures.missed[0].name}. Record that again, with nothing else sounding."
        )
    if (per_hour or 0) > _RARE:
        return "It resembles everyday sounds. Record more takes, mark its false alarms wrong, or lower its sensitivity."
    return None


def _next_takes(kind: Kind, mark: Mark, measures: Measures) -> str:
    n_takes = len(measures.takes)
    if not n_takes:
        return "A label cannot be tested without a take. Record the sound if you can."
    if n_takes == 1 and kind == "scene":
        return "Its one take could only be tested against itself. Record another, on another day."
    if mark == "good":
        return "Nothing more is needed."
    if mark == "untested":
        return "One take cannot be tested. Record a second."
    if n_takes < _ENOUGH_TAKES:
        return f"Its takes differ. Record {_ENOUGH_TAKES - n_takes} more, with the microphone where it will stay."
    return "Its takes differ. Record more like the weakest, or split it into classes that each sound alike."

"""Each number of the rule is set so that the real event stage has a stated rate of one kind of false alarm."""

import math
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from ...kernels.timing import RATE, TICK
from ...models.decisions import EventStart
from ...models.events.encoding.views import Views
from ...models.events.learning.fitting import fit_event
from ...models.events.listening.rule import Rule
from ...models.events.listening.stage import EventStage
from ...models.events.model import ClassSettings
from .households import Household, Section
from .sounds import words

FIRST_GUESS = Rule(threshold=1.5, tonal_share=0.6, talk_gap=1.0, slope=3.0)
# For each number: its range, the false alarms that it governs, and how many of them a class may have in an hour.
# A sound comes every six seconds there, many are alike, and every device has look-alikes.
TARGETS = {
    "threshold": ((0.5, 3.0), "everyday", 1.0),
    "tonal_share": ((0.3, 0.9), "device", 1.0),
    "talk_gap": ((0.0, 2.0), "talk", 1.0),
}
_BISECTIONS = 5
_SLOPE_STEP = 0.3
_TOLERANCE = RATE / TICK  # ticks: a start within a second of a sound belongs to it


class Trials:
    """Each household is taught twice, from one take and from all."""

    def __init__(self, households: Sequence[Household], views: Views) -> None:
        self._views = views
        self._taught = [(house, self._teach(house, most)) for house in households for most in (1, None)]

    def _teach(self, house: Household, most: int | None) -> dict[str, ClassSettings]:
        takes = {str(k): one.takes[:most] for k, one in enumerate(house.taught) if one.takes}
        return {name: ClassSettings(fit_event(own, [], house.background, self._views)) for name, own in takes.items()}

    def measure(self, rule: Rule) -> dict[str, float]:
        """The false alarms of each kind for a class and hour, and the share of the taught sounds that are found."""
        counts, totals = Counter[str](), Counter[str]()
        for house, classes in self._taught:
            stage = EventStage(self._views, classes, rule)
            for section in house.sections:
                stage.reset()
                starts = [one for one in stage.hear(section.features, section) if isinstance(one, EventStart)]
                for k in map(int, classes):
                    ticks = [start.at_sample / TICK for start in starts if start.name == str(k)]
                    kind, (found, false_alarms) = _kind(house, k, section), _judge(house, k, section, ticks)
                    counts.update({kind: false_alarms, "found": found})
                    totals.update({kind: len(section.rows), "found": sum(span.target == k for span in section.spans)})
        hour = 3600 * RATE / TICK
        return {key: counts[key] / max(1, total) * (1 if key == "found" else hour) for key, total in totals.items()}


def _kind(house: Household, k: int, section: Section) -> str:
    return "device" if house.taught[k].group == "device" else "talk" if section.condition == "tv" else "everyday"


def _judge(house: Household, k: int, section: Section, starts: list[float]) -> tuple[int, int]:
    """How many of the class's sounds are found, and its false alarms. A start on a related family is neither."""
    found, false_alarms, family = set(), 0, words(house.taught[k].family)
    for tick in starts:
        near = [span for span in section.spans if span.start - _TOLERANCE <= tick <= span.stop + _TOLERANCE]
        found |= {span for span in near if span.target == k}
        false_alarms += not any(span.target == k or (span.family and family & words(span.family)) for span in near)
    return len(found), false_alarms


def fit_rule(trials: Trials) -> Rule:
    rule = FIRST_GUESS
    for name, ((low, high), kind, rate) in TARGETS.items():
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            is_too_low = trials.measure(replace(rule, **{name: middle})).get(kind, 0) > rate
            low, high = (middle, high) if is_too_low else (low, middle)
        rule = replace(rule, **{name: round((low + high) / 2, 2)})
    # Doubling the odds halves the false alarms.
    more, fewer = (
        trials.measure(replace(rule, threshold=rule.threshold + step))["everyday"]
        for step in (-_SLOPE_STEP, _SLOPE_STEP)
    )
    return replace(rule, slope=round(max(1, math.log((more + 0.01) / (fewer + 0.01)) / (2 * _SLOPE_STEP)), 1))

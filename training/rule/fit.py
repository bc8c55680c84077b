"""A number of the rule is set so that the real event stage makes one kind of mistake at a stated rate."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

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

# The talk gap is kept as it is: from 0.2 to 1.2, the households' few false alarms on talk hardly change.
FIRST_GUESS = Rule(threshold=1.8, tonal_share=0.8, talk_gap=0.8, slope=1.8)
# False alarms for a class and hour. A sound comes every six seconds there, and a third are masked or mangled.
EVERYDAY_RATE = 0.9
# The share of a machine's sounds that is given up to keep its look-alikes out. They are played in other measured rooms
# than its takes, some as faint as 4 dB and some 1.7% out of tune.
DEVICES_LOST = 0.1
_BISECTIONS = 5
_TICKS_AN_HOUR = 3600 * RATE // TICK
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
                    share = "devices found" if kind == "device" and section.condition == "plain" else "others found"
                    counts.update({kind: false_alarms, share: found})
                    totals.update({kind: len(section.rows), share: sum(span.target == k for span in section.spans)})
        units = {"devices found": 1, "others found": 1} | dict.fromkeys(("device", "talk", "everyday"), _TICKS_AN_HOUR)
        return {key: counts[key] / max(1, totals[key]) * unit for key, unit in units.items()}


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


def _bisected(rule: Rule, name: str, low: float, high: float, is_too_low: Callable[[Rule], bool]) -> Rule:
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if is_too_low(replace(rule, **{name: middle})) else (low, middle)
    return replace(rule, **{name: round((low + high) / 2, 2)})


def fit_rule(trials: Trials) -> Rule:
    least = trials.measure(replace(FIRST_GUESS, tonal_share=0))["devices found"] - DEVICES_LOST
    rule = _bisected(FIRST_GUESS, "tonal_share", 0.4, 1, lambda one: trials.measure(one)["devices found"] > least)
    rule = _bisected(rule, "threshold", 1.2, 2.4, lambda one: trials.measure(one)["everyday"] > EVERYDAY_RATE)
    # Doubling the odds halves the false alarms.
    more, fewer = (
        trials.measure(replace(rule, threshold=rule.threshold + step))["everyday"]
        for step in (-_SLOPE_STEP, _SLOPE_STEP)
    )
    return replace(rule, slope=round(max(1, math.log((more + 0.01) / (fewer + 0.01)) / (2 * _SLOPE_STEP)), 1))

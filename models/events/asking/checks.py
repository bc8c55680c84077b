"""The sounds that each class is least sure of (uncertainty sampling)."""

from collections.abc import Callable
from typing import NamedTuple

from .question import Moment
from .sounds import Sound

_DETECTION_SLOPE = 0.4  # doubt falls more slowly above the threshold, since a detection shows more of the class
_OUTVOTED = 2.0  # what it costs that another class had the sound
_CORRECTED = 100.0  # and that a correction silenced it
_SAME, _REPEAT = 0.9, 5.0  # the cosine of a repeat of a better question, and what that costs


class Check(NamedTuple):
    id: str
    name: str
    sound: Sound
    moment: Moment
    doubt: float


def doubt_of(sound: Sound, name: str) -> float:
    """0 at the threshold, and less by the log-odds away from it."""
    if (odds := sound.odds[name]) < 0:
        return odds
    return -_DETECTION_SLOPE * odds - (0 if name in sound.detected else _OUTVOTED if sound.detected else _CORRECTED)


class Checks:
    """Over `most_in_all`, the class with the most loses its worst."""

    def __init__(self, most_for_a_class: int, most_in_all: float, least_doubt: float) -> None:
        self._most_for_a_class, self._most_in_all, self._least_doubt = most_for_a_class, most_in_all, least_doubt
        self._held: dict[str, list[tuple[float, Check]]] = {}  # best first, each with its doubt less that for a repeat

    def __len__(self) -> int:
        return sum(map(len, self._held.values()))

    def wants(self, name: str, doubt: float) -> bool:
        held = self._held.get(name, [])
        return doubt > (held[-1][0] if len(held) == self._most_for_a_class else self._least_doubt)

    def add(self, check: Check) -> None:
        checks = sorted([*(one for _, one in self._held.get(check.name, [])), check], key=lambda one: -one.doubt)
        worths = [
            (
                one.doubt
                - _REPEAT * any(one.sound.embedding @ better.sound.embedding > _SAME for better in checks[:k]),
                one,
            )
            for k, one in enumerate(checks)
        ]
        worths.sort(key=lambda pair: -pair[0])
        self._held[check.name] = [pair for pair in worths[: self._most_for_a_class] if pair[0] > self._least_doubt]
        if len(self) > self._most_in_all:
            max(filter(None, self._held.values()), key=lambda held: (len(held), -held[-1][0])).pop()

    def best_first(self) -> list[Check]:
        """Every class's best, then every class's second best, and so on."""
        ranked = [(k, -worth, check) for held in self._held.values() for k, (worth, check) in enumerate(held)]
        return [check for *_, check in sorted(ranked, key=lambda one: one[:2])]

    def drop(self, chosen: Callable[[Check], bool]) -> None:
        self._held = {name: [pair for pair in held if not chosen(pair[1])] for name, held in self._held.items()}

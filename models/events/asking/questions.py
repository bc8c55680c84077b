"""The sounds that are most worth asking about, in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ....kernels.products import unit_rows
from .sounds import Sound

CHECKS = 10


@dataclass
class Group:
    total: np.ndarray
    sounds: list[Sound] = field(default_factory=list)


class Questions:
    def __init__(self) -> None:
        self._checks: dict[str, list[Sound]] = {}
        self._groups: list[Group] = []

    def add(self, sound: Sound) -> None:
        for name in sound.odds:
            held = self._checks.setdefault(name, [])
            held.append(sound)
            held.sort(key=lambda one: -_worth(one, name))
            del held[CHECKS:]
        if not (sound.detected or sound.may_be_talk or sound.continues):
            cosines = [float(unit_rows(group.total) @ sound.embedding) for group in self._groups]
            if max(cosines, default=0) < 0.75:
                self._groups = [*self._groups[-300:], Group(0 * sound.embedding)]
                cosines = [0] * (len(self._groups) - 1) + [1]
            group = self._groups[int(np.argmax(cosines))]
            group.total += sound.embedding
            group.sounds.append(sound)

    def checks(self) -> Iterator[tuple[str, Sound]]:
        pairs = [(name, sound) for name, held in self._checks.items() for sound in held]
        yield from sorted(pairs, key=lambda pair: -_worth(pair[1], pair[0]))

    def groups(self) -> list[Group]:
        return sorted((one for one in self._groups if len(one.sounds) >= 3), key=lambda one: -len(one.sounds))


def _worth(sound: Sound, name: str) -> float:
    odds = sound.odds[name]
    return odds if odds < 0 else -0.25 * odds if name in sound.detected else -6 - odds

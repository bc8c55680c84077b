"""Simulated takes, in which the taught sound and everything else are known separately."""

from dataclasses import dataclass

import numpy as np

from ...audio.level import at_level, frame_power
from ...kernels.filtering import convolve, from_db, istft, stft
from ...kernels.spectrum import WINDOW
from ...kernels.timing import FRAME, RATE
from ...models.events.learning.rooms import at_speed
from ..acoustics import Acoustics
from .material import Family, Material, add, log_uniform, pick

_LONGEST_SOUND = 9 * RATE


@dataclass(frozen=True)
class Take:
    sound: np.ndarray
    rest: np.ndarray
    traits: tuple[str, ...]  # what is untidy about it

    @property
    def samples(self) -> np.ndarray:
        return self.sound + self.rest


class Simulator:
    """The chances and levels here are the prior from which the network learns what users mean to teach.

    A hum, a drum or talk is the taught sound only when it is alone. Levels are in dB against the taught sound.
    """

    def __init__(self, material: Material, acoustics: Acoustics) -> None:
        self._material, self._rng = material, acoustics.rng
        self._responses = [acoustics.in_a_room(np.ones(1, np.float32)) for _ in range(200)]
        self._traits: list[str] = []

    def take(self) -> Take:
        rng, self._traits = self._rng, []
        kind = str(
            rng.choice(["recorded", "synthesised", "tonal", "steady", "words"], p=[0.43, 0.16, 0.25, 0.145, 0.015])
        )
        dry = self._steady() if kind == "steady" else self._occurrences(kind)
        wet = at_level(convolve(dry, pick(self._responses, rng)) if rng.random() < 0.85 else dry, 0)
        extras: list[tuple[int, np.ndarray]] = []
        if self._has("cut tight", 0.4 if kind == "steady" else 0.14):
            sound = wet[: len(dry)]
        else:
            sound, extras = self._with_surroundings(wet, kind)
        rest = self._background(len(sound), kind)
        for start, extra in extras:
            add(rest, extra, start)
        sound, rest = self._recorded(sound, rest)
        gain = from_db(rng.uniform(-38, -18))
        return Take(sound * gain, rest * gain, tuple(self._traits))

    def _has(self, trait: str, chance: float) -> bool:
        self._traits += [trait] * (has := self._rng.random() < chance)
        return has

    def _samples(self, low_s: float, high_s: float) -> int:
        return int(self._rng.uniform(low_s, high_s) * RATE)

    def _level(self, samples: np.ndarray, low_db: float, high_db: float) -> np.ndarray:
        return samples * from_db(self._rng.uniform(low_db, high_db))

    def _stretch(self, recordings: list[np.ndarray], n: int) -> np.ndarray:
        recording = pick(recordings, self._rng)
        start = self._rng.integers(max(1, len(recording) - n))
        return np.resize(recording[start : start + n], n)

    def _steady(self) -> np.ndarray:
        """A machine or long tone. The clicks and knocks that it makes belong to it."""
        rng, material = self._rng, self._material
        pool = pick([material.steady] * 8 + [material.hums, material.drums], rng)
        sound = self._stretch(pool, int(log_uniform(0.5, 9, rng) * RATE))
        self._traits.append("steady")
        for _ in range(pick([0, 0, 1, 1, 2, 4], rng)):
            start, length = int(rng.integers(len(sound))), self._samples(0.01, 0.08)
            if rng.random() < 0.5:
                add(sound, self._level(pick(material.clicks, rng), -3, 12), start)
            else:
                sound[start : start + length] *= from_db(rng.uniform(4, 14))
        return sound

    def _occurrences(self, kind: str) -> np.ndarray:
        rng, material = self._rng, self._material
        family: Family = [pick(material.words, rng)] if kind == "words" else pick(getattr(material, kind), rng)
        if rng.random() < 0.4:
            speed = log_uniform(0.7, 1.4, rng)
            family = [at_speed(pick(family, rng), speed)]
        sounds, gaps_s = [pick(family, rng)], (0.0, 0.0)
        if self._has("no pause", 0.06):
            sounds, gaps_s = [sounds[0][: self._samples(0.25, 2)]] * rng.integers(5, 25), (0, rng.uniform(0, 0.2))
        elif self._has("repeated", 0.25):
            sounds, gaps_s = [pick(family, rng) for _ in range(rng.integers(2, 6))], (0.05, log_uniform(0.2, 5, rng))
        elif self._has("several notes or stages", 0.25 if kind == "tonal" else 0.08):
            note = sounds[0][: self._samples(0.2, 1.2)]
            tune = [at_speed(note, 2 ** (rng.integers(-7, 8) / 12)) for _ in range(rng.integers(2, 12))]
            stages = [sounds[0], pick(pick(material.recorded, rng), rng)]
            sounds, gaps_s = tune if kind == "tonal" else stages, (0, rng.uniform(0, 0.8))
        pieces, spread_db = [], rng.uniform(0, 5)
        for sound in sounds:
            pieces += [self._level(sound, -spread_db, spread_db), np.zeros(self._samples(*gaps_s), np.float32)]
            if sum(map(len, pieces)) > _LONGEST_SOUND:
                break
        return np.concatenate(pieces[:-1])

    def _pause(self) -> int:
        limits = [(0, 0.1), (0.3, 2), (2, 11), (11, 30)][self._rng.choice(4, p=[0.12, 0.83, 0.044, 0.006])]
        return self._samples(*limits)

    def _with_surroundings(self, sound: np.ndarray, kind: str) -> tuple[np.ndarray, list[tuple[int, np.ndarray]]]:
        """The sound between two pauses, and the other sounds of the take with their starts."""
        rng, material = self._rng, self._material
        extras = self._neighbours(len(sound), kind)
        first = min([0, *(start for start, _ in extras)]) - self._pause()
        last = max([len(sound), *(start + len(extra) for start, extra in extras)]) + self._pause()
        if "machine" in self._traits and rng.random() < 0.4:  # it was running when the take began
            first = min(0, min(start for start, _ in extras) + self._samples(0, 1))
        for trait, pool, chance, loudest_db in (
            ("click", material.clicks, 0.2, 14),
            ("handling", material.handling, 0.1, 8),
        ):
            if self._has(trait, chance):
                for at_start in pick([[True], [False], [True, False]], rng):
                    noise, margin = self._level(pick(pool, rng), -14, loudest_db), self._samples(0, 0.4)
                    if at_start:
                        first = min(first, -len(noise) - margin - RATE // 4)
                    else:
                        last = max(last, len(sound) + len(noise) + margin + RATE // 4)
                    extras.append((first + margin if at_start else last - margin - len(noise) // 2, noise))
        return np.pad(sound, (-first, last - len(sound))), [(start - first, extra) for start, extra in extras]

    def _neighbours(self, n: int, kind: str) -> list[tuple[int, np.ndarray]]:
        """Sounds beside or under one of `n` samples, with their starts counted from its own."""
        rng, material, extras = self._rng, self._material, []

        def beside(other: np.ndarray, gap: int, chance_before: float) -> tuple[int, np.ndarray]:
            return -gap - len(other) if rng.random() < chance_before else n + gap, other

        if kind != "words" and self._has("word", 0.2):
            spoken = pick([pick(material.words, rng), self._stretch(material.talk, self._samples(0.5, 4))], rng)
            extras.append(beside(self._level(spoken, -12, 9), self._samples(0, 2.5), 0.75))
        if self._has("faint stray sound", 0.14):
            stray = pick(pick(material.recorded, rng), rng)[: 2 * RATE]
            extras.append(beside(self._level(stray, -30, -15), self._samples(0.6, 3), 0.5))
        if kind != "steady" and self._has("own hum", 0.33 if kind == "tonal" else 0.12):
            lead, tail = (pick([self._samples(0, 0.3), *[self._samples(0.3, 2.5)] * 3], rng) for _ in range(2))
            hum = (material.hums, -10, 15) if kind == "tonal" else (material.hums, -15, 6)
            pool, low_db, high_db = pick([hum, hum, (material.room_tones, -22, 0)], rng)
            extras.append((-lead, self._level(self._stretch(pool, lead + n + tail), low_db, high_db)))
        if kind != "steady" and self._has("machine", 0.2 if kind == "tonal" else 0.03):
            pool = pick([material.drums] * 4 + [material.hums, material.room_tones], rng)
            machine = self._level(self._stretch(pool, self._samples(3, 15)), -10, 13 if kind == "tonal" else 0)
            extras.append(beside(machine, self._samples(-1.5, 2.5), 0.85))
        return extras

    def _background(self, n: int, kind: str) -> np.ndarray:
        rng, material = self._rng, self._material
        if self._has("noisy", 0.15 * (kind != "steady")):
            rest = self._level(
                self._stretch(pick([material.room_tones, material.hums], rng), n), -14, 6 if kind == "tonal" else -3
            )
        else:
            rest = self._level(self._stretch(material.room_tones, n), -50, -16)
        if rng.random() < 0.5:
            rest += self._level(self._stretch(material.ambiences, n), -38, -14)
        if rng.random() < 0.2:
            rest += self._level(self._stretch(material.hums, n), -35, -10)
        if kind != "words" and "cut tight" not in self._traits and self._has("television", 0.09):
            pool, loudest_db = pick([(material.talk, 3), (material.talk, -3), (material.music, -8)], rng)
            rest += self._level(self._stretch(pool, n), -20, loudest_db)
        return rest

    def _recorded(self, sound: np.ndarray, rest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What a phone or camera does to both."""
        rng, both = self._rng, np.stack([sound, rest])
        power = frame_power(sound + rest) + 1e-12
        gains = np.ones(len(power))
        if self._has("automatic gain", 0.1):
            recent = np.convolve(power, np.exp(-np.arange(100) / log_uniform(3, 40, rng)))[: len(power)]
            gains = (recent / recent.max() + 10 ** rng.uniform(-3, -1)) ** -rng.uniform(0.2, 0.5)
        if self._has("noise gate", 0.1):
            is_open = power > min(power.max() / 30, np.quantile(power, 0.2) * 10 ** rng.uniform(0.2, 1.2))
            held = np.convolve(is_open, np.ones(rng.integers(1, 20)))[: len(power)] > 0
            gains = gains * np.where(held, 1, pick([0, 0, 0.05], rng))
        if (gains != 1).any():
            both *= np.interp(np.arange(len(sound)) / FRAME, np.arange(len(gains)), gains / gains.max())
        if self._has("lossy codec", 0.1):
            spectra = np.stack([stft(track, WINDOW) for track in both])
            size = np.abs(spectra.sum(0))
            is_coded = size > size.max(1, keepdims=True) * from_db(rng.uniform(-55, -25))
            is_coded[:, pick([136, 160, 280, 320], rng) :] = False  # from 3.4, 4, 7 or 8 kHz
            both = np.stack([istft(track * is_coded, len(sound)) for track in spectra])
        if self._has("digital silence", 0.08):
            both = np.pad(both, ((0, 0), [pick([0, self._samples(0.05, 2)], rng) for _ in range(2)]))
        return both[0], both[1]

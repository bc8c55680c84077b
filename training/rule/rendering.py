"""Playing a household's sounds under the conditions of a real house."""

from collections.abc import Sequence

import numpy as np

from ...audio.level import at_level
from ...kernels.timing import RATE
from ...models.events.learning.rooms import at_speed, room_tone, through_camera
from ..acoustics import Acoustics
from .sounds import Sounds

CONDITIONS = {
    "plain": 0.5,
    "tv": 0.15,
    "fan": 0.12,
    "camera": 0.08,
    "pairs": 0.07,
    "dropouts": 0.04,
    "gate": 0.02,
    "loud": 0.02,
}
MASKED = "tv", "fan", "pairs"


class House:
    def __init__(self, sounds: Sounds, acoustics: Acoustics) -> None:
        self._sounds, self._acoustics, self._rng = sounds, acoustics, acoustics.rng
        self._beds = [self._new_bed() for _ in range(4)]

    def _recorded(self, kind: str, n_samples: int) -> np.ndarray:
        clips, pieces = self._sounds.clips[kind], [np.zeros(1, np.float32)]
        while clips and sum(map(len, pieces)) < n_samples:
            samples = clips[self._rng.integers(len(clips))].samples
            pieces.append(at_level(at_speed(samples, self._rng.uniform(0.85, 1.2)), 0))
        return np.resize(np.concatenate(pieces), n_samples)

    def _new_bed(self) -> np.ndarray:
        bed, clips = room_tone(20 * RATE, self._rng), self._sounds.beds
        if self._rng.random() < 0.6:
            ambience = at_speed(clips[self._rng.integers(len(clips))], self._rng.uniform(0.5, 1.1))
            bed += at_level(np.resize(self._acoustics.in_a_room(ambience)[: len(ambience)], len(bed)), 0) * 1.3
        return at_level(bed, 0)

    def bed(self, n_samples: int, dbfs: float) -> np.ndarray:
        bed = self._beds[self._rng.integers(len(self._beds))]
        return np.resize(np.roll(bed, self._rng.integers(len(bed))), n_samples) * np.float32(10 ** (dbfs / 20))

    def take(self, sound: np.ndarray) -> np.ndarray:
        wet = at_level(self._acoustics.in_a_room(sound), self._rng.uniform(-36, -20))
        wet = np.pad(wet, self._rng.integers(RATE // 2, 2 * RATE, 2))
        return wet + self.bed(len(wet), self._rng.uniform(-62, -52))

    def television(self, n_samples: int, dbfs: float) -> np.ndarray:
        turns = np.array([(1, 0), (1, 0.3), (0, 1)], np.float32)[
            self._rng.integers(3, size=1 + n_samples // 10 // RATE)
        ]
        talk, music = turns.repeat(10 * RATE, 0)[:n_samples].T
        programme = talk * self._recorded("speech", n_samples) + music * self._recorded("music", n_samples)
        return at_level(self._acoustics.in_a_room(self._acoustics.from_a_loudspeaker(programme))[:n_samples], dbfs)

    def section(self, sounds: Sequence[np.ndarray], condition: str) -> tuple[np.ndarray, np.ndarray]:
        """The sounds in turn, and the first and last sample of each. Some sections open with a sound."""
        rng, floor = self._rng, self._rng.uniform(-58, -42)
        is_masked = condition in MASKED
        levels = floor + (rng.uniform(18, 26, len(sounds)) if is_masked else rng.uniform(4, 30, len(sounds)))
        gaps = (rng.uniform(1.8, 3.2, len(sounds)) * (1 + rng.random() ** 3 * 2 + is_masked) * RATE).astype(int)
        gaps[0] *= rng.random() < 0.6
        wet = [at_level(self._acoustics.in_a_room(sound), level) for sound, level in zip(sounds, levels, strict=True)]
        lengths = np.array([len(sound) for sound in wet])
        if condition == "pairs":  # every second sound starts during the one before
            gaps[1::2] = -lengths[: len(gaps) // 2 * 2 : 2] * rng.uniform(0.3, 1, len(gaps) // 2)
        spans, now = np.empty((len(wet), 2), int), 0
        for k, (gap, length) in enumerate(zip(gaps, lengths, strict=True)):
            spans[k] = now + gap, now + gap + length
            now = max(now, spans[k, 1])
        clean = np.zeros(now + 2 * RATE, np.float32)
        for (start, stop), sound in zip(spans, wet, strict=True):
            clean[start:stop] += sound
        audio = (clean + self.bed(len(clean), floor)).astype(np.float32)
        for (start, stop), level in zip(spans.tolist(), levels, strict=True):
            if condition == "fan":  # it starts before the sound, or during a long one
                first = max(0, start + int(rng.uniform(-5, -0.5 if stop - start < 6 * RATE else 6) * RATE))
                last = min(len(audio), stop + int(rng.uniform(0.5, 3) * RATE))
                audio[first:last] += self._fan(last - first, level)
            elif condition == "dropouts":
                last = max(0, start - int(rng.uniform(0, 2) * RATE))
                audio[max(0, last - int(rng.uniform(0.1, 1.5) * RATE)) : last] = 0
        if condition == "tv":
            audio += self.television(len(audio), floor + rng.uniform(10, 20))
        elif condition == "gate":
            audio *= np.convolve(np.abs(clean) > 10 ** (floor / 20), np.ones(800), "same") > 0
        elif condition == "loud":
            audio = (audio * np.float32(10 ** ((-22 - floor) / 20))).clip(-1, 1)
        return through_camera(audio) if condition == "camera" else audio, spans

    def _fan(self, n_samples: int, sound_dbfs: float) -> np.ndarray:
        """Noise a little under the sound; or a hum, which may be louder since it hides less."""
        if self._rng.random() < 0.65:
            return self.bed(n_samples, sound_dbfs - self._rng.uniform(-1, 12))
        order = np.arange(1, 25)
        period = np.fft.irfft(np.append(0, order ** -self._rng.uniform(0.8, 2)), int(self._rng.integers(110, 340)))
        hum = at_level(np.resize(period, n_samples).astype(np.float32), 0) + self.bed(n_samples, -12)
        return at_level(hum, sound_dbfs + self._rng.uniform(-8, 9))

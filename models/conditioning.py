"""From whatever an input gives to 16 kHz mono with no DC offset, and what is wrong with that input.

One channel is chosen, by health. A mean would silence an inverted pair, take in a noisy channel's hiss,
and cancel some pitches between two spaced microphones.
"""

import numpy as np
import soxr

from ..kernels.timing import RATE

_PARTS = 10  # a window's level is measured in this many parts
_FIRST_PART_S, _PART_S = 0.01, 0.05
_DEAD_POWER = 10**-8.5  # -85 dBFS, a little above a 16-bit converter's own noise
_NOISY_POWER = 1e-5  # a floor under -50 dBFS hides little
_FLOOR_RISE = 1.06  # each window: slow enough that a long sound is not taken for a floor
_TINY_POWER = 1e-12  # keeps ratios finite in digital silence
_CLIPPED_SHARE = 0.002  # of a window's samples
_CLIPPING_MEMORY = 20  # windows
_LARGEST_SAMPLE = 1e5  # far beyond full scale, yet its power fits in float32


def without_nonsense(samples: np.ndarray) -> np.ndarray:
    """Float32 samples, with NaN, infinite and absurd values turned to silence."""
    samples = np.asarray(samples, np.float32)
    if samples.size == 0 or -_LARGEST_SAMPLE <= samples.min() <= samples.max() <= _LARGEST_SAMPLE:
        return samples
    return np.where(np.abs(samples) <= _LARGEST_SAMPLE, samples, np.float32(0))


class Conditioner:
    """Each half second decides how the next is treated, so the size of the blocks changes nothing.

    Only the first 0.1 s of signal is held back, to be treated by its own verdict.
    """

    def __init__(self, rate: int, channels: int) -> None:
        self.rate, self.channels = rate, channels
        self._resampler = soxr.ResampleStream(rate, RATE, 1) if rate != RATE else None
        self._health = _ChannelHealth(channels)
        self._offsets = [0.0] * channels
        self._ones = np.ones(_window_length(rate, _PART_S), np.float32)
        self._clipped_windows_ago = _CLIPPING_MEMORY
        self._window: list[np.ndarray] = []
        self._missing = _window_length(rate, _FIRST_PART_S)  # samples that the window still lacks
        self._judged = False

    def push(self, block: np.ndarray) -> np.ndarray:
        """(n_samples, channels) floats of full scale 1 -> (n,) float32 at 16 kHz."""
        if block.shape[1:] != (self.channels,):
            raise ValueError(f"expected {self.channels} channels, got shape {block.shape}")
        rest = without_nonsense(block).T
        mono = []
        if not self._judged and not self._window:  # digital silence says nothing about the channels
            sounding = rest.any(axis=0)
            n_silent = int(sounding.argmax()) if sounding.any() else rest.shape[1]
            mono.append(np.zeros(n_silent, np.float32))
            rest = rest[:, n_silent:]
        while rest.size:
            piece, rest = rest[:, : self._missing], rest[:, self._missing :]
            self._missing -= piece.shape[1]
            self._window.append(piece.copy())  # the caller may reuse its buffer
            if self._judged:
                mono.append(self._mix(self._window[-1]))
            if not self._missing:
                window = self._window[0] if len(self._window) == 1 else np.concatenate(self._window, axis=1)
                self._judge(window)
                if not self._judged:
                    mono.append(self._mix(window))
                self._judged, self._window = True, []
                self._missing = len(self._ones)
        return self._resample(mono, last=False)

    def flush(self) -> np.ndarray:
        """What is still held back at the end of the input. Push nothing afterwards."""
        held = []
        if not self._judged and self._window:
            window = np.concatenate(self._window, axis=1)
            self._judge(np.pad(window, ((0, 0), (0, self._missing)), mode="wrap"))
            held.append(self._mix(window))
        return self._resample(held, last=True)

    @property
    def faults(self) -> list[str]:
        """What is wrong with the latest audio, each with its remedy."""
        faults = self._health.faults()
        if (offset := max(map(abs, self._offsets))) > 0.02:
            faults.append(
                f"The input has a DC offset of {offset:.1g}, which is removed. Check the microphone's wiring."
            )
        if self._clipped_windows_ago < _CLIPPING_MEMORY:
            faults.append("The input clips. Lower the capture gain in alsamixer, or move the microphone further away.")
        return faults

    def _mix(self, piece: np.ndarray) -> np.ndarray:
        first, *others = self._health.heard
        mono = piece[first] - self._offsets[first] if self._offsets[first] else piece[first]
        for channel in others:
            mono = mono + (piece[channel] - self._offsets[channel])
        return mono

    def _judge(self, window: np.ndarray) -> None:
        """window : (channels, n_samples)"""
        n = window.shape[1]
        # BLAS sums several times faster than NumPy, and this runs on every sample of a ten-hour file.
        means = [float(samples.dot(self._ones[:n])) / n for samples in window]
        powers = [float(samples.dot(samples)) / n for samples in window]
        for channel, (mean, power) in enumerate(zip(means, powers, strict=True)):
            error = mean - self._offsets[channel]
            if error**2 > (power - mean**2) / 4:
                self._offsets[channel] = mean
            elif self._offsets[channel]:  # follow gently, since each step is a faint click
                self._offsets[channel] += error / 8
        if self.channels > 1:
            self._health.judge(window - np.array(means, np.float32)[:, None])
        chosen = self._health.heard[0]
        clips = powers[chosen] > _CLIPPED_SHARE and np.mean(np.abs(window[chosen]) > 0.999) > _CLIPPED_SHARE
        self._clipped_windows_ago = 0 if clips else self._clipped_windows_ago + 1

    def _resample(self, pieces: list[np.ndarray], last: bool) -> np.ndarray:
        mono = np.concatenate([np.empty(0, np.float32), *pieces])
        return self._resampler.resample_chunk(mono, last) if self._resampler else mono


class _ChannelHealth:
    def __init__(self, channels: int) -> None:
        self.heard = [0]  # the chosen channel, then the dead ones: they add nothing, and are heard if they wake
        self._floors = np.full(channels, np.inf)
        self._responds = np.ones(channels, bool)  # to the latest sound
        self._dead, self._noisy = np.zeros((2, channels), bool)
        self._agreement = np.zeros(channels)  # recent correlation with the chosen channel

    def judge(self, window: np.ndarray) -> None:
        """window : (channels, n_samples), of zero mean"""
        power = _part_powers(window)
        peaks = power.max(axis=1)
        if peaks.max() <= 2 * _TINY_POWER:
            return
        self._floors = np.minimum(np.sort(power)[:, _PARTS // 2], self._floors * _FLOOR_RISE)
        # Differences whiten hum and rumble, whose level would otherwise swing like a sound's.
        whitened = _part_powers(np.diff(window))
        swings = whitened.max(axis=1) / whitened.min(axis=1)
        if swings.max() > 10:
            self._responds = swings > 2
        silent = (peaks < _DEAD_POWER) & (peaks < peaks.max() / 100)
        live = self._responds & ~silent
        if not live.any():
            live = ~silent
        quietest = self._floors[live].min()
        self._noisy = self._floors > max(10 * quietest, _NOISY_POWER)
        self._dead = silent | (~live & (self._floors < quietest / 10))
        healthy = live & ~self._noisy
        chosen = self.heard[0] if healthy[self.heard[0]] else int(healthy.argmax())
        self.heard = [chosen, *np.flatnonzero(self._dead).tolist()]
        mean_power = power.mean(axis=1)
        correlation = window @ window[chosen] / window.shape[1] / np.sqrt(mean_power * mean_power[chosen])
        self._agreement += (correlation - self._agreement) / 2

    def faults(self) -> list[str]:
        kinds = {"is dead": self._dead, "is noisy": self._noisy, "is inverted": self._agreement < -0.7}
        return [
            f"Channel {channel + 1} {kind}, so channel {self.heard[0] + 1} is used. Check its wiring."
            for kind, channels in kinds.items()
            for channel in np.flatnonzero(channels)
        ]


def _window_length(rate: int, part_s: float) -> int:
    return _PARTS * max(2, round(rate * part_s))


def _part_powers(window: np.ndarray) -> np.ndarray:
    """(channels, n_samples) -> (channels, _PARTS)"""
    parts = window[:, : window.shape[1] // _PARTS * _PARTS].reshape(len(window), _PARTS, -1)
    return np.vecdot(parts, parts).astype(float) / parts.shape[2] + _TINY_POWER

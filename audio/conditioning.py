"""From whatever an input gives to 16 kHz mono with no DC offset, and what is wrong with that input.

One channel is chosen, by health. A mean would silence an inverted pair, take in a noisy channel's hiss,
and cancel some pitches between two spaced microphones.
"""

import math
from dataclasses import dataclass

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
    if np.vdot(samples, samples) <= _LARGEST_SAMPLE**2:  # one quick pass, which any NaN fails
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
        self._buffer = np.empty((channels, _window_length(rate, _PART_S)), np.float32)
        self._ones = np.ones(self._buffer.shape[1], np.float32)
        self._window, self._filled = self._buffer[:, : _window_length(rate, _FIRST_PART_S)], 0
        self._clipped_windows_ago = _CLIPPING_MEMORY
        self._judged = False

    def push(self, block: np.ndarray) -> np.ndarray:
        """(n_samples, channels) floats of full scale 1 -> (n,) float32 at 16 kHz."""
        if block.shape[1:] != (self.channels,):
            raise ValueError(f"expected {self.channels} channels, got shape {block.shape}")
        rest = without_nonsense(block).T
        mono, n_out = np.empty(len(block) + (0 if self._judged else self._filled), np.float32), 0
        if not self._judged and not self._filled:  # digital silence says nothing about the channels
            sounding = rest.any(axis=0)
            n_out = int(sounding.argmax()) if sounding.any() else rest.shape[1]
            mono[:n_out], rest = 0, rest[:, n_out:]
        while rest.size:
            piece = self._window[:, self._filled : self._filled + rest.shape[1]]
            piece[:], rest = rest[:, : piece.shape[1]], rest[:, piece.shape[1] :]
            self._filled += piece.shape[1]
            if self._judged:
                n_out += self._mix(piece, mono[n_out:])
            if self._filled == self._window.shape[1]:
                if self._judged:
                    self._judge(self._window)
                else:
                    n_out += self._mix_first_window(mono[n_out:])
                self._window, self._filled = self._buffer, 0
        return self._resample(mono[:n_out], last=False)

    def flush(self) -> np.ndarray:
        """What is still held back at the end of the input. Push nothing afterwards."""
        mono = np.empty(0 if self._judged else self._filled, np.float32)
        if len(mono):
            self._mix_first_window(mono)
        return self._resample(mono, last=True)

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

    def _mix_first_window(self, out: np.ndarray) -> int:
        held = self._window[:, : self._filled]
        self._judge(np.pad(held, ((0, 0), (0, self._window.shape[1] - self._filled)), mode="wrap"))
        self._judged = True
        return self._mix(held, out)

    def _mix(self, piece: np.ndarray, out: np.ndarray) -> int:
        """Overwrites the start of `out`, and returns with how many samples."""
        first, *others = self._health.heard
        mono = np.subtract(piece[first], self._offsets[first], out=out[: piece.shape[1]])
        for channel in others:
            mono += piece[channel] - self._offsets[channel]
        return len(mono)

    def _judge(self, window: np.ndarray) -> None:
        """window : (channels, n_samples), which is overwritten."""
        n = window.shape[1]
        # BLAS sums several times faster than NumPy, and this runs on every sample of a ten-hour file.
        column = np.vecdot(window, self._ones[:n])[:, None] / n
        window -= column
        means = column.ravel().tolist()
        powers = _part_powers(window)
        if self.channels > 1:
            self._health.judge(window, powers)
        for channel, mean in enumerate(means):
            error = mean - self._offsets[channel]
            if error**2 > (sum(powers[channel]) / _PARTS - _TINY_POWER) / 4:
                self._offsets[channel] = mean
            elif self._offsets[channel]:  # follow gently, since each step is a faint click
                self._offsets[channel] += error / 8
        chosen = self._health.heard[0]
        is_loud = sum(powers[chosen]) / _PARTS + means[chosen] ** 2 > _CLIPPED_SHARE
        clips = is_loud and np.count_nonzero(np.abs(window[chosen] + means[chosen]) > 0.999) > _CLIPPED_SHARE * n
        self._clipped_windows_ago = 0 if clips else self._clipped_windows_ago + 1

    def _resample(self, mono: np.ndarray, last: bool) -> np.ndarray:
        return self._resampler.resample_chunk(mono, last) if self._resampler else mono


@dataclass(slots=True)
class _Channel:
    floor: float = math.inf
    responds: bool = True  # to the latest sound
    silent: bool = False
    dead: bool = False
    noisy: bool = False
    agreement: float = 0.0  # recent correlation with the chosen channel


class _ChannelHealth:
    """In plain floats, since NumPy's overhead on a few numbers would outweigh its work on the samples."""

    def __init__(self, channels: int) -> None:
        self.heard = [0]  # the chosen channel, then the dead ones: they add nothing, and are heard if they wake
        self._channels = [_Channel() for _ in range(channels)]

    def judge(self, window: np.ndarray, powers: list[list[float]]) -> None:
        """`window` is (channels, n_samples), of zero mean, and `powers` are those of its parts."""
        peak = max(map(max, powers))
        if peak <= 2 * _TINY_POWER:
            return
        # Differences whiten hum and rumble, whose level would otherwise swing like a sound's.
        swings = [max(parts) / min(parts) for parts in _part_powers(window[:, 1:] - window[:, :-1])]
        for channel, parts, swing in zip(self._channels, powers, swings, strict=True):
            channel.floor = min(sorted(parts)[_PARTS // 2], channel.floor * _FLOOR_RISE)
            channel.silent = max(parts) < min(_DEAD_POWER, peak / 100)
            if max(swings) > 10:
                channel.responds = swing > 2
        chosen = self._choose()
        products = np.vecdot(window, window[chosen]).tolist()
        for channel, parts, product in zip(self._channels, powers, products, strict=True):
            correlation = product * _PARTS / window.shape[1] / math.sqrt(sum(parts) * sum(powers[chosen]))
            channel.agreement += (correlation - channel.agreement) / 2

    def _choose(self) -> int:
        audible = [k for k, channel in enumerate(self._channels) if not channel.silent]
        live = [k for k in audible if self._channels[k].responds] or audible
        quietest = min(self._channels[k].floor for k in live)
        for k, channel in enumerate(self._channels):
            channel.noisy = channel.floor > max(10 * quietest, _NOISY_POWER)
            channel.dead = channel.silent or (k not in live and channel.floor < quietest / 10)
        healthy = [k for k in live if not self._channels[k].noisy]
        chosen = self.heard[0] if self.heard[0] in healthy else healthy[0]
        self.heard = [chosen, *(k for k, channel in enumerate(self._channels) if channel.dead)]
        return chosen

    def faults(self) -> list[str]:
        return [
            f"Channel {k + 1} is {fault}, so channel {self.heard[0] + 1} is used. Check its wiring."
            for k, channel in enumerate(self._channels)
            for fault, has in (("dead", channel.dead), ("noisy", channel.noisy), ("inverted", channel.agreement < -0.7))
            if has
        ]


def _window_length(rate: int, part_s: float) -> int:
    return _PARTS * max(2, round(rate * part_s))


def _part_powers(window: np.ndarray) -> list[list[float]]:
    """(channels, n_samples) -> (channels, _PARTS)"""
    parts = window[:, : window.shape[1] // _PARTS * _PARTS].reshape(len(window), _PARTS, -1)
    return [[total / parts.shape[2] + _TINY_POWER for total in row] for row in np.vecdot(parts, parts).tolist()]

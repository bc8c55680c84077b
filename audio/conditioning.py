"""From whatever an input gives to 16 kHz mono with no DC offset, and what is wrong with that input."""

import numpy as np
import soxr

from ..kernels.timing import RATE
from .channels import PARTS, TINY_POWER, ChannelChooser, part_powers
from .level import CLIP_LEVEL

_FIRST_PART_S, _PART_S = 0.01, 0.05
_FAULTY_OFFSET = 0.1  # some I²S microphones have a smaller one by design
_CLIPPED_SHARE = 0.002  # of a window's samples
_CLIPPING_MEMORY = 20  # windows
_SETTLING, _SKIPPED = 20, 3  # windows: after this many in which nothing changed, this many follow each unmeasured
_LARGEST_SAMPLE = 1e5  # far beyond full scale, yet its power fits in float32


def without_nonsense(samples: np.ndarray) -> np.ndarray:
    """Float32 samples, with NaN, infinite and absurd values turned to silence."""
    samples = np.asarray(samples, np.float32)
    if np.vdot(samples, samples) <= _LARGEST_SAMPLE**2:  # one quick pass, which any NaN fails
        return samples
    return np.where(np.abs(samples) <= _LARGEST_SAMPLE, samples, np.float32(0))


class Conditioner:
    """Each half second decides how the next is treated, so the size of the blocks changes nothing.

    Only the first 0.1 s of signal is held back, to be treated by its own measurements. Measuring costs more than the
    rest, so an input that has settled is measured only every two seconds.
    `channel` counts from 1; with None, a healthy one is chosen.
    """

    def __init__(self, rate: int, channels: int, channel: int | None = None) -> None:
        self.rate, self.channels = rate, channels
        self._columns = slice(channel - 1, channel) if channel else slice(None)
        channels = 1 if channel else channels
        self._resampler = soxr.ResampleStream(rate, RATE, 1) if rate != RATE else None
        self._chooser = ChannelChooser(channels)
        self._offsets = [0.0] * channels
        self._buffer = np.empty((channels, _window_length(rate, _PART_S)), np.float32)
        self._ones = np.ones(self._buffer.shape[1], np.float32)
        self._window, self._filled = self._buffer[:, : _window_length(rate, _FIRST_PART_S)], 0
        self._clipped_windows_ago = _CLIPPING_MEMORY
        self._has_measured = False
        self._n_steady = self._n_to_skip = 0  # windows; samples

    def push(self, block: np.ndarray) -> np.ndarray:
        """(n_samples, channels) floats of full scale 1 -> (n,) float32 at 16 kHz."""
        if block.shape[1:] != (self.channels,):
            raise ValueError(f"expected {self.channels} channels, got shape {block.shape}")
        rest = without_nonsense(block[:, self._columns]).T
        mono, n_out = np.empty(len(block) + (0 if self._has_measured else self._filled), np.float32), 0
        if not self._has_measured and not self._filled:  # digital silence says nothing about the channels
            sounding = rest.any(axis=0)
            n_out = int(sounding.argmax()) if sounding.any() else rest.shape[1]
            mono[:n_out], rest = 0, rest[:, n_out:]
        while rest.size:
            if self._n_to_skip:
                n_mixed = self._mix(rest[:, : self._n_to_skip], mono[n_out:])
                rest, n_out, self._n_to_skip = rest[:, n_mixed:], n_out + n_mixed, self._n_to_skip - n_mixed
                continue
            piece = self._window[:, self._filled : self._filled + rest.shape[1]]
            piece[:], rest = rest[:, : piece.shape[1]], rest[:, piece.shape[1] :]
            self._filled += piece.shape[1]
            if self._has_measured:
                n_out += self._mix(piece, mono[n_out:])
            if self._filled == self._window.shape[1]:
                if self._has_measured:
                    self._measure(self._window)
                else:
                    n_out += self._mix_first_window(mono[n_out:])
                self._window, self._filled = self._buffer, 0
        return self._resample(mono[:n_out], last=False)

    def flush(self) -> np.ndarray:
        """What is still held back at the end of the input. Push nothing afterwards."""
        mono = np.empty(0 if self._has_measured else self._filled, np.float32)
        if len(mono):
            self._mix_first_window(mono)
        return self._resample(mono, last=True)

    @property
    def faults(self) -> list[str]:
        """What is wrong with the latest audio, each with its remedy."""
        faults = self._chooser.faults()
        if (offset := abs(self._offsets[self._chooser.heard[0]])) > _FAULTY_OFFSET:
            faults.append(
                f"The input has a DC offset of {offset:.1g}, which is removed. Check the microphone's wiring."
            )
        if self._clipped_windows_ago < _CLIPPING_MEMORY:
            faults.append("The input clips. Lower the capture gain in alsamixer, or move the microphone further away.")
        return faults

    @property
    def notes(self) -> list[str]:
        """What is unusual about the channels, but in order."""
        return self._chooser.notes()

    def _mix_first_window(self, out: np.ndarray) -> int:
        held = self._window[:, : self._filled]
        self._measure(np.pad(held, ((0, 0), (0, self._window.shape[1] - self._filled)), mode="wrap"))
        self._has_measured = True
        return self._mix(held, out)

    def _mix(self, piece: np.ndarray, out: np.ndarray) -> int:
        """Overwrites the start of `out`, and returns with how many samples."""
        first, *others = self._chooser.heard
        mono = np.subtract(piece[first], self._offsets[first], out=out[: piece.shape[1]])
        for channel in others:
            mono += piece[channel] - self._offsets[channel]
        return len(mono)

    def _measure(self, window: np.ndarray) -> None:
        """window : (channels, n_samples), which is overwritten."""
        n, heard = window.shape[1], self._chooser.heard
        # BLAS sums several times faster than NumPy, and this runs on every sample of a ten-hour file.
        column = np.vecdot(window, self._ones[:n])[:, None] / n
        window -= column
        means = column.ravel().tolist()
        powers = part_powers(window)
        if len(window) > 1:
            self._chooser.update(window, powers)
        for channel, mean in enumerate(means):
            error = mean - self._offsets[channel]
            if error**2 > (sum(powers[channel]) / PARTS - TINY_POWER) / 4:
                self._offsets[channel], self._n_steady = mean, 0
            elif self._offsets[channel]:  # follow gently, since each step is a faint click
                self._offsets[channel] += error / 8
        chosen = self._chooser.heard[0]
        is_loud = sum(powers[chosen]) / PARTS + means[chosen] ** 2 > _CLIPPED_SHARE
        clips = is_loud and np.count_nonzero(np.abs(window[chosen] + means[chosen]) > CLIP_LEVEL) > _CLIPPED_SHARE * n
        self._n_steady = 0 if clips or self._chooser.heard != heard else self._n_steady + 1
        self._clipped_windows_ago = 0 if clips else self._clipped_windows_ago + 1
        self._n_to_skip = _SKIPPED * n if self._n_steady > _SETTLING else 0

    def _resample(self, mono: np.ndarray, last: bool) -> np.ndarray:
        return self._resampler.resample_chunk(mono, last) if self._resampler else mono


def _window_length(rate: int, part_s: float) -> int:
    return PARTS * max(2, round(rate * part_s))

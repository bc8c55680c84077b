"""Choosing which of an input's channels to hear, and saying what is wrong with the others.

A mean would silence an inverted pair, take in a noisy channel's hiss, and cancel some pitches between two spaced
microphones. The figures are plain floats, since NumPy's overhead on a few numbers would outweigh its work.
"""

import math
from dataclasses import dataclass

import numpy as np

PARTS = 10  # a window's level is measured in this many parts
TINY_POWER = 1e-12  # keeps ratios finite in digital silence
_DEAD_POWER = 10**-8.5  # -85 dBFS, a little above a 16-bit converter's own noise
_NOISY_POWER = 1e-5  # a floor under -50 dBFS hides little
_FLOOR_RISE = 1.06  # each window: slow enough that a long sound is not taken for a floor
_SOUND_SWING, _RESPONSE_SWING = 10, 2  # of the power within a window
_INVERTED_CORRELATION = -0.7
_RESPEAKER_CHANNELS = 6  # the processed one, four raw ones, and playback


def part_powers(window: np.ndarray) -> list[list[float]]:
    """(channels, n_samples) -> (channels, PARTS)"""
    parts = window[:, : window.shape[1] // PARTS * PARTS].reshape(len(window), PARTS, -1)
    return [[total / parts.shape[2] + TINY_POWER for total in row] for row in np.vecdot(parts, parts).tolist()]


@dataclass(slots=True)
class _Channel:
    floor: float = math.inf
    responds: bool = True  # to the latest sound
    has_responded: bool = False  # to any. If not, a dead channel is taken to have no microphone
    silent: bool = False
    dead: bool = False
    noisy: bool = False
    correlation: float = 0.0  # recent, with the chosen channel


class ChannelChooser:
    """A ReSpeaker's first channel is kept once it has carried anything. Its gain control and echo cancellation
    make it look noisy or dead beside the raw ones.
    """

    def __init__(self, channels: int) -> None:
        self.heard = [0]  # the chosen channel, then the dead ones: they add nothing, and are heard if they wake
        self._channels = [_Channel() for _ in range(channels)]
        self._is_fixed = False

    def update(self, window: np.ndarray, powers: list[list[float]]) -> None:
        """`window` is (channels, n_samples), of zero mean, and `powers` are those of its parts."""
        peak = max(map(max, powers))
        if self._is_fixed or peak <= 2 * TINY_POWER:
            return
        # Differences whiten hum and rumble, whose level would otherwise swing like a sound's.
        swings = [max(parts) / min(parts) for parts in part_powers(window[:, 1:] - window[:, :-1])]
        for channel, parts, swing in zip(self._channels, powers, swings, strict=True):
            channel.floor = min(sorted(parts)[PARTS // 2], channel.floor * _FLOOR_RISE)
            channel.silent = max(parts) < min(_DEAD_POWER, peak / 100)
            if max(swings) > _SOUND_SWING:
                channel.responds = swing > _RESPONSE_SWING
                channel.has_responded |= channel.responds and not channel.silent
        if len(self._channels) == _RESPEAKER_CHANNELS and not self._channels[0].silent:
            self.heard, self._is_fixed = [0], True
            return
        chosen = self._choose()
        products = np.vecdot(window, window[chosen]).tolist()
        for channel, parts, product in zip(self._channels, powers, products, strict=True):
            correlation = product * PARTS / window.shape[1] / math.sqrt(sum(parts) * sum(powers[chosen]))
            channel.correlation += (correlation - channel.correlation) / 2

    def faults(self) -> list[str]:
        if self._is_fixed:
            return []
        return [
            f"Channel {k + 1} is {fault}, so channel {self.heard[0] + 1} is used. Check its wiring, or set `channel`."
            for k, channel in enumerate(self._channels)
            for fault, has in (
                ("dead", channel.dead and channel.has_responded),
                ("noisy", channel.noisy),
                ("inverted", channel.correlation < _INVERTED_CORRELATION),
            )
            if has
        ]

    def notes(self) -> list[str]:
        if self._is_fixed:
            return ["Channel 1 of 6 is used, which on a ReSpeaker is the processed one."]
        return [
            f"Channel {k + 1} is empty, as with a single I²S microphone, so channel {self.heard[0] + 1} is used."
            for k, channel in enumerate(self._channels)
            if channel.dead and not channel.has_responded
        ]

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

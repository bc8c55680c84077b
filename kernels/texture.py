"""Sound texture statistics of each hop of log-mel frames: its mean spectrum, and how each part of it is modulated."""

import numpy as np

from .jit import kernel
from .timing import HOP_FRAMES

_NARROW, _WIDE = 5, 15  # bands in a group
_N_RATES = 5  # changes are measured over 1, 2, 4, 8 and 16 frames
_MEMORY = 2**_N_RATES - 1  # frames before a hop that it depends on
_STILL = 0.05  # nepers; steadier sounds than this, which only a synthesiser makes, are all alike


class TextureStream:
    """Gives one row a hop: the bands' mean levels, then the logarithms of these measures for groups of bands.

    - how far the loudest frame lies above the mean, and the quietest below it
    - how much the bands stand out from their neighbours, as tones do
    - at five rates, how much the bands change alone, together in narrow groups, and together in wide ones
    """

    def __init__(self, n_bands: int) -> None:
        if n_bands % _WIDE:
            raise ValueError(f"the number of bands must be a multiple of {_WIDE}, not {n_bands}")
        self._n_bands = n_bands
        self.reset()

    def reset(self) -> None:
        self._tail = np.empty((0, self._n_bands), np.float32)

    def push(self, frames: np.ndarray) -> np.ndarray:
        """(n_hops * HOP_FRAMES, n_bands) -> (n_hops, n_measures)."""
        if len(frames) % HOP_FRAMES or frames.shape[1:] != (self._n_bands,):
            raise ValueError(f"expected whole hops of {self._n_bands} bands, got shape {frames.shape}")
        if not len(self._tail) and len(frames):
            self._tail = np.pad(frames[:HOP_FRAMES], ((_MEMORY, 0), (0, 0)), "reflect")[:_MEMORY]
        context = np.concatenate([self._tail, frames], dtype=np.float32)
        self._tail = context[-_MEMORY:].copy()
        rows = _measure(context, len(frames) // HOP_FRAMES, n_measures(self._n_bands))
        spreads = rows[:, self._n_bands :]
        np.log(spreads, out=spreads)
        return rows


def textures(frames: np.ndarray) -> np.ndarray:
    """The rows of a recording's whole hops, exactly as a stream gives them."""
    return TextureStream(frames.shape[1]).push(frames[: len(frames) // HOP_FRAMES * HOP_FRAMES])


def n_measures(n_bands: int) -> int:
    n_narrow, n_wide = n_bands // _NARROW, n_bands // _WIDE
    return n_bands + 3 * n_narrow + _N_RATES * (2 * n_narrow + n_wide)


@kernel
def _measure(context: np.ndarray, n_hops: int, n_columns: int) -> np.ndarray:
    n_bands = context.shape[1]
    n_narrow, n_wide, span = n_bands // _NARROW, n_bands // _WIDE, _MEMORY + HOP_FRAMES
    per_rate = 2 * n_narrow + n_wide
    out = np.full((n_hops, n_columns), _STILL, np.float32)
    smooth = np.empty(span * n_bands, np.float32)
    changes, sizes = np.empty(span * n_bands, np.float32), np.empty(n_bands, np.float32)
    flat = context.reshape(-1)
    for hop in range(n_hops):
        row, heard = out[hop], flat[hop * HOP_FRAMES * n_bands :]
        for i in range(len(smooth)):
            smooth[i] = heard[i]
        for band in range(n_bands):
            total, high, low = np.float32(0), np.float32(-np.inf), np.float32(np.inf)
            for t in range(_MEMORY, span):
                level = context[hop * HOP_FRAMES + t, band]
                total, high, low = total + level, max(high, level), min(low, level)
            row[band] = mean = total / np.float32(HOP_FRAMES)
            row[n_bands + band // _NARROW] += (high - mean) * (1 / _NARROW)
            row[n_bands + n_narrow + band // _NARROW] += (mean - low) * (1 / _NARROW)
        for band in range(1, n_bands - 1):
            bend = row[band] - (row[band - 1] + row[band + 1]) / 2
            row[n_bands + 2 * n_narrow + band // _NARROW] += abs(bend) * (1 / _NARROW)
        n_valid = span  # a Haar cascade: each rate leaves fewer, smoother frames at the start of `smooth`
        for rate in range(_N_RATES):
            n_valid -= 2**rate
            later = smooth[2**rate * n_bands :]
            for i in range(n_valid * n_bands):
                changes[i] = later[i] - smooth[i]
            for i in range(n_valid * n_bands):
                smooth[i] += changes[i] * np.float32(0.5)
            measures = row[n_bands + 3 * n_narrow + rate * per_rate :]
            for band in range(n_bands):
                sizes[band] = 0
            for t in range(n_valid - HOP_FRAMES, n_valid):
                change = changes[t * n_bands :]
                for band in range(n_bands):
                    sizes[band] += abs(change[band])
                for wide in range(n_wide):
                    wide_sum = np.float32(0)
                    for k in range(_WIDE // _NARROW):
                        narrow, narrow_sum = np.uint64(wide * (_WIDE // _NARROW) + k), np.float32(0)
                        for i in range(_NARROW):
                            narrow_sum += change[np.uint64(wide * _WIDE + k * _NARROW + i)]
                        measures[narrow] += abs(narrow_sum) * np.float32(1 / _NARROW / HOP_FRAMES)
                        wide_sum += narrow_sum
                    measures[n_narrow + wide] += abs(wide_sum) * np.float32(1 / _WIDE / HOP_FRAMES)
            for band in range(n_bands):
                measures[n_narrow + n_wide + band // _NARROW] += sizes[band] * np.float32(1 / _NARROW / HOP_FRAMES)
    return out

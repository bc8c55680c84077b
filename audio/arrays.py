"""Audio as other programs hold it: an array of floats or integers, at any rate, with any number of channels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import RecordingError
from .conditioning import Conditioner

_RATES = 4000, 768_000
_MAX_CHANNELS = 64
_BLOCK = 2**16


def full_scale_floats(raw: np.ndarray) -> np.ndarray:
    """PCM samples as float32 of full scale 1."""
    samples = raw.astype(np.float32)
    if raw.dtype.kind != "f":
        samples *= 2.0 ** (1 - 8 * raw.itemsize)
    if raw.dtype.kind == "u":
        samples -= 1
    return samples


class ArrayConverter:
    """From the blocks of one stream to 16 kHz mono. Raises RecordingError for anything that is not audio."""

    def __init__(self, rate: Any) -> None:
        if not isinstance(rate, int | float | np.integer | np.floating) or not _RATES[0] <= rate <= _RATES[1]:
            raise RecordingError(f"The rate must be in hertz, from {_RATES[0]} to {_RATES[1]}, not {rate!r:.40}.")
        self._rate = round(float(rate))
        self._conditioner: Conditioner | None = None

    def push(self, block: ArrayLike) -> np.ndarray:
        """(n,) or (n, channels)."""
        raw = _checked(block)
        if not len(raw):
            return np.empty(0, np.float32)
        conditioner = self._conditioner = self._conditioner or Conditioner(self._rate, raw.shape[1])
        if raw.shape[1] != conditioner.channels:
            raise RecordingError(
                f"This block has {raw.shape[1]} channels, and the first had {conditioner.channels}. Start a new stream."
            )
        blocks = (full_scale_floats(raw[first : first + _BLOCK]) for first in range(0, len(raw), _BLOCK))
        return np.concatenate([conditioner.push(samples) for samples in blocks])

    def flush(self) -> np.ndarray:
        return self._conditioner.flush() if self._conditioner else np.empty(0, np.float32)


def _checked(block: ArrayLike) -> np.ndarray:
    """As (n, channels)."""
    if isinstance(block, bytes | bytearray) or (isinstance(block, memoryview) and block.format == "B"):
        raise RecordingError("Bytes do not say what samples they hold. Pass numpy.frombuffer(data, numpy.int16).")
    try:
        raw = np.asarray(block)
    except ValueError:
        raw = np.array(None)
    if raw.dtype.kind not in "fiu" or raw.ndim not in (1, 2):
        raise RecordingError("Audio must be an array of floats or integers, (n,) or (n, channels).")
    if raw.ndim == 1:
        raw = raw[:, None]
    if not 1 <= raw.shape[1] <= _MAX_CHANNELS:
        raise RecordingError(
            f"Audio must be (n, channels), and this is {raw.shape}. If channels come first, pass its .T."
        )
    if not raw.size:
        return raw
    if raw.dtype.kind != "f" and raw.itemsize == 8:  # what a list of Python's integers becomes; no PCM is so wide
        if raw.min() < -(2**15) or raw.max() >= 2**15:
            raise RecordingError("64-bit integers have no full scale. Convert them to int16, int32 or floats.")
        return raw.astype(np.int16)
    if raw.dtype.kind == "f" and np.count_nonzero(raw > 8) > raw.size / 100:
        raise RecordingError("Floats must lie between -1 and 1. Divide these by their full scale, such as 32768.")
    return raw

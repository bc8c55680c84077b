"""The negative bank: one view's features of many ordinary sounds, against which a head is trained and scaled."""

import zipfile
from functools import cached_property
from pathlib import Path

import numpy as np

from ....errors import ConfigError
from ....kernels.products import byte_products
from .manifest import REMAKE

BANK_STEPS = 63  # a bank stores 1 as this byte
HELD_OUT_EVERY = 6  # no head is trained against every sixth sound, so those give an honest rate of false alarms
# Shares of the sounds, from the top. The very top is left out: it may well hold the taught kind of sound.
_RARE, _COMMON = (0.008, 0.02), (0.056, 0.112)


def read_arrays(path: Path, *names: str) -> list[np.ndarray]:
    try:
        with np.load(path) as arrays:
            return [arrays[name] for name in names]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise ConfigError(f"encoders: cannot read {path}: {error}. {REMAKE}") from error


def tail(peaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n_sounds, ...) scores -> that of the rare sounds, and how far it lies above that of the common ones."""
    ranked = np.sort(peaks, 0)[::-1]
    rare, common = (ranked[int(a * len(ranked)) : int(b * len(ranked)) + 1].mean(0) for a, b in (_RARE, _COMMON))
    return rare, rare - common


def extreme(peaks: np.ndarray) -> float:
    """The score of the few sounds at the very top: either the taught kind itself, or its false alarms."""
    return float(np.sort(peaks)[::-1][int(0.0005 * len(peaks)) : int(0.004 * len(peaks)) + 1].mean())


class Bank:
    """Rows stay bytes, since the banks would otherwise be most of enrolment's memory."""

    def __init__(self, codes: np.ndarray, sounds: np.ndarray, is_unit: bool = True) -> None:
        """`codes` is (n_rows, width) int8, and `sounds` the sound that each row is from, in order."""
        self.codes, self.sounds = np.ascontiguousarray(codes), sounds
        self._firsts = np.flatnonzero(np.diff(sounds, prepend=-1))
        self._usable = np.flatnonzero(sounds % HELD_OUT_EVERY)
        lengths = np.sqrt(np.einsum("ij,ij->i", codes, codes, dtype=np.float32) + 1e-6) if is_unit else BANK_STEPS
        self._scales = np.ones(len(codes), np.float32) / lengths

    def rows(self, which: np.ndarray) -> np.ndarray:
        return self.codes[which] * self._scales[which, None]

    def scores(self, weights: np.ndarray) -> np.ndarray:
        return byte_products(self.codes, weights) * self._scales

    def peaks(self, scores: np.ndarray) -> np.ndarray:
        """A score for each row -> the highest of each sound."""
        return np.maximum.reduceat(scores, self._firsts)

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the covariance."""
        rows = self.rows(self._usable)
        rows -= (mean := rows.mean(0))
        return mean, rows.T @ rows / len(rows)

    def hardest(self, weights: np.ndarray, count: int) -> np.ndarray:
        """Hard-negative mining: the rows that score highest."""
        return self.rows(self._usable[np.argsort(self.scores(weights)[self._usable])[-count:]])

"""The negative bank: the embeddings of many ordinary sounds, against which a head is trained and scaled."""

import zipfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from ....errors import ConfigError
from ....kernels.products import byte_products
from .manifest import REMAKE


def read_arrays(path: Path, *names: str) -> list[np.ndarray]:
    try:
        with np.load(path) as arrays:
            return [arrays[name] for name in names]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise ConfigError(f"encoders: cannot read {path}: {error}. {REMAKE}") from error


class BankView:
    """One embedding of every window, of unit length. It stays bytes, or it would be most of enrolment's memory."""

    def __init__(self, codes: np.ndarray, columns: slice) -> None:
        """`codes` is (n_windows, width) int8, and `columns` the view's place in a row of features."""
        self._codes, self.columns = np.ascontiguousarray(codes), columns
        self._scales = 1 / np.sqrt(np.einsum("ij,ij->i", codes, codes, dtype=np.float32) + np.float32(1e-6))

    def __len__(self) -> int:
        return len(self._codes)

    def rows(self, which: np.ndarray | slice) -> np.ndarray:
        return self._codes[which] * self._scales[which, None]

    def scores(self, weights: np.ndarray) -> np.ndarray:
        return byte_products(self._codes, weights) * self._scales

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the covariance."""
        rows = self.rows(slice(None))
        rows -= (mean := rows.mean(0))
        return mean, rows.T @ rows / len(rows)


class Bank:
    """Several views of the same windows."""

    def __init__(self, views: Sequence[BankView], sounds: np.ndarray, is_talk: np.ndarray | None = None) -> None:
        """For each window, in order: the sound that it is from, and whether that is talk, if that is known."""
        self.views, self._firsts = views, np.flatnonzero(np.diff(sounds, prepend=-1))
        self.is_talk = np.ones(len(self._firsts), bool) if is_talk is None else is_talk[self._firsts]

    def peaks(self, scores: np.ndarray) -> np.ndarray:
        """A score for each window -> the highest of each sound."""
        return np.maximum.reduceat(scores, self._firsts, -1)

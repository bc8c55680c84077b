"""Reads clips from disk as needed. The latest stay in memory, since decoding one costs more than learning from it."""

import os
from collections import OrderedDict
from pathlib import Path

import numpy as np

from ...audio.decoding import read_recording

# A twelfth of the memory, since each of a GPU's eight loaders keeps its own.
_MOST_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 12


class ClipCache:
    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self._kept: OrderedDict[Path, np.ndarray] = OrderedDict()
        self._spare_bytes = most_bytes

    def __call__(self, path: Path) -> np.ndarray:
        if path not in self._kept:
            self._kept[path] = read_recording(path)
            self._spare_bytes -= self._kept[path].nbytes
        self._kept.move_to_end(path)
        while self._spare_bytes < 0 and len(self._kept) > 1:
            self._spare_bytes += self._kept.popitem(last=False)[1].nbytes
        return self._kept[path]

"""Reads clips from disk as needed. The latest stay in memory, since decoding one costs more than learning from it."""

from collections import OrderedDict
from pathlib import Path

import numpy as np

from ...audio.decoding import read_recording


class Decoded:
    def __init__(self, most_bytes: int = 400 * 2**20) -> None:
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

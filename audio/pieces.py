"""Cutting a stream of blocks into pieces of one length."""

from collections.abc import Iterable, Iterator

import numpy as np


def pieces(blocks: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray]:
    """Pieces of `size` samples. The last takes in the remainder, so only a stream shorter than `size` gives less."""
    held = np.empty(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) >= 2 * size:
            yield held[:size]
            held = held[size:]
    yield held

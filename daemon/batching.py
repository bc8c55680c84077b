"""Holding a live input's audio back while nothing happens. Waking with cold caches costs more than a tick's work."""

import numpy as np

from ..kernels.onsets import OnsetDetector
from ..kernels.timing import TICK

MOST_HELD = 4 * TICK
_PROMPT = 2 * TICK  # from the start of a block with an onset: most sounds are decided within this


class Batcher:
    """Block size changes no decision, so all that it can cost is time, for a sound that does not stand out."""

    def __init__(self) -> None:
        self._onsets = OnsetDetector()
        self._blocks: list[np.ndarray] = []
        self._n_held = self._prompt_for = 0

    def hold(self, samples: np.ndarray) -> bool:
        """Returns whether what is held should be heard now."""
        if self._onsets.push(samples):
            self._prompt_for = _PROMPT
        self._blocks.append(samples)
        self._n_held += len(samples)
        is_prompt, self._prompt_for = self._prompt_for > TICK // 2, self._prompt_for - len(samples)
        return is_prompt or self._n_held > MOST_HELD - TICK // 2

    def take(self) -> list[np.ndarray]:
        blocks, self._blocks, self._n_held = self._blocks, [], 0
        return blocks

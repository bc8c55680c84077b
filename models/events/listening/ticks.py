"""The ticks of one push, whose views are computed when they are first asked for."""

from typing import NamedTuple, Protocol

import numpy as np

from ....kernels.timing import TICK_HOPS
from ..encoding.front_end import LOOK_BACK, Features


class ViewSource(Protocol):
    """A ViewStream, or views that were stored."""

    def first_stage(self, ticks: np.ndarray) -> np.ndarray: ...
    def second_stage(self, ticks: np.ndarray) -> np.ndarray: ...


class Levels(NamedTuple):
    """The power in each band."""

    hops: np.ndarray  # (LOOK_BACK + TICK_HOPS, N_BANDS), up to a tick's end
    short_floor: np.ndarray
    long_floor: np.ndarray


class Ticks:
    """With `eager`, the first stage runs on all awake ticks at once, which is faster than one by one."""

    def __init__(self, features: Features, stream: ViewSource, eager: bool) -> None:
        self.features, self._stream = features, stream
        awake = np.flatnonzero(features.awake & eager)
        self._first = dict(zip(awake.tolist(), stream.first_stage(awake)[:, None], strict=True)) if len(awake) else {}
        self.second_stages: dict[int, np.ndarray] = {}

    def first_stage(self, tick: int) -> np.ndarray:
        """(1, n_first_stage_features)."""
        if tick not in self._first:
            self._first[tick] = self._stream.first_stage(np.array([tick]))
        return self._first[tick]

    def second_stage(self, tick: int) -> np.ndarray:
        """(1, n_second_stage_features): YAMNet's views, and last its labels' logits."""
        if tick not in self.second_stages:
            self.second_stages[tick] = self._stream.second_stage(np.array([tick]))
        return self.second_stages[tick]

    def levels(self, tick: int) -> Levels:
        hop, features = tick * TICK_HOPS, self.features
        hops = features.levels[hop : hop + LOOK_BACK + TICK_HOPS]
        return Levels(hops, features.short_floors[hop], features.long_floors[hop])

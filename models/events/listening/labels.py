"""The log-odds of the classes that are named by YAMNet's labels."""

from collections.abc import Sequence

import numpy as np

from ..encoding.yamnet import N_LABELS
from ..model import EventModel
from .ticks import Ticks

_THRESHOLD, _HYSTERESIS = -0.5, 2.0  # logits


class LabelScorer:
    def __init__(self, models: Sequence[EventModel]) -> None:
        self._labels = [model.labels for model in models]

    def rest(self) -> None:
        """A tick in which nothing sounds."""

    def step(self, ticks: Ticks, tick: int, thresholds: np.ndarray, is_held: np.ndarray) -> np.ndarray:
        """Each class's log-odds, with hysteresis for those that are open and `is_held`; -inf if it has no label."""
        logits = ticks.second_stage(tick)[0, -N_LABELS:]
        return np.array([logits[own].max(initial=-np.inf) for own in self._labels]) - _THRESHOLD + _HYSTERESIS * is_held

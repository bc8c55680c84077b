"""What is learnt about one class, and how the user wants it watched."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Detector:
    """`weights @ features + bias` is a margin: 0 at the threshold, and the log-odds of the confidence."""

    weights: np.ndarray  # (n_features,)
    bias: np.ndarray  # ()
    pause_s: np.ndarray  # (): the longest within the sound
    bands: np.ndarray  # (N_BANDS,): how much each band says about whether the sound is still going


@dataclass(frozen=True)
class Watch:
    detector: Detector
    sensitivity: float = 0.5
    cooldown_s: float = 0.0

    @property
    def threshold(self) -> float:
        """The confidence at which it fires."""
        return float(np.clip(1 - self.sensitivity, 0.01, 0.99))


def confidence_of(margins: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * margins)

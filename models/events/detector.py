"""What is learnt about one class, and how the user wants it watched."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...kernels.heads import confidences_of
from ...kernels.products import row_products


@dataclass(frozen=True)
class Detector:
    """Two linear heads, which must both agree: one knows the class, and the other its counter-examples."""

    weights: np.ndarray  # (2, n_features), log-odds; 0 for the bustle
    biases: np.ndarray  # (2,)
    relief: np.ndarray  # (): how far the first head's bar falls while other sound is mixed in
    pause_s: np.ndarray  # (): the longest within the sound
    bands: np.ndarray  # (N_BANDS,): how much each band says about whether the sound is still going


@dataclass(frozen=True)
class ClassSettings:
    detector: Detector
    sensitivity: float = 0.5
    cooldown_s: float = 0.0

    @property
    def threshold(self) -> float:
        """The confidence at which it fires."""
        return float(np.clip(1 - self.sensitivity, 0.01, 0.99))


class Panel:
    """Some detectors, asked together."""

    def __init__(self, detectors: Sequence[Detector]) -> None:
        self._weights = np.array([head for detector in detectors for head in detector.weights], np.float32)
        self._biases = np.array([bias for detector in detectors for bias in detector.biases], np.float32)
        self._reliefs = np.array([detector.relief for detector in detectors], np.float32)

    def confidences(self, features: np.ndarray) -> np.ndarray:
        """(n_rows, n_features) -> (n_rows, n_detectors)."""
        bustle = features[:, -1].astype(np.float32)
        return confidences_of(row_products(features, self._weights), self._biases, self._reliefs, bustle)

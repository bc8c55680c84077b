"""What is learnt about one class, and how the user wants it watched."""

from dataclasses import dataclass

import numpy as np

from ...kernels.products import row_products


@dataclass(frozen=True)
class Detector:
    """Two linear heads, which must both agree: one knows the class, and the other its counter-examples."""

    weights: np.ndarray  # (2, n_features)
    biases: np.ndarray  # (2,)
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


def margins_of(features: np.ndarray, weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    """(n_rows, n_classes) log-odds, for the heads of some detectors, joined in order."""
    heads = row_products(features, weights) + biases
    return np.minimum(heads[:, ::2], heads[:, 1::2])


def confidence_of(margins: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * margins)

"""What is learnt about one event, and the settings that it is listened for with."""

from dataclasses import dataclass

import numpy as np

N_FACTS = 4


@dataclass(frozen=True)
class EventModel:
    """A class has one head for all its takes, one more for each group of them that differs, and none if it has none.

    A head gives linear scores, which are 0 for the bank's rare sounds and -1 for its common ones.
    """

    weights: np.ndarray  # (n_heads, n_features)
    mixing: np.ndarray  # (n_heads, n_views, n_slots): from the views' products to the scores
    biases: np.ndarray  # (n_heads, n_slots)
    own: np.ndarray  # (n_heads, 3, n_slots): the takes' usual score, that when left out, and how alike they are
    facts: np.ndarray  # (n_heads, N_FACTS): the takes' number, their share of all, their length and their tonality
    prototypes: np.ndarray  # (n_heads, n_first_stage_features): the takes' mean
    vetoes: np.ndarray  # (n_vetoes, n_first_stage_features + 1): above 0 for a counter-example; the bias is last
    labels: np.ndarray  # (n_labels,), of LABELS
    pause_s: np.ndarray  # (): the longest within the sound
    bands: np.ndarray  # (N_BANDS,): how much each band says about whether the sound is still going


@dataclass(frozen=True)
class ClassSettings:
    model: EventModel
    sensitivity: float = 0.5
    cooldown_s: float = 0.0

    @property
    def threshold(self) -> float:
        """The confidence at which it fires."""
        return float(np.clip(1 - self.sensitivity, 0.01, 0.99))

"""What is learnt about one event, and the settings that it is listened for with."""

from dataclasses import dataclass

import numpy as np

from ...kernels.bands import N_BANDS


def head_type(n_features: int, n_stages: int) -> np.dtype:
    """A head is a linear score of the views. It is 0 at the bank's 98.6th percentile, and -1 at its 91.6th.

    It has one stage for the encoders alone, and with YAMNet a second for all views.
    """
    stages = np.float32, (n_stages,)
    return np.dtype(
        [
            ("weights", np.float32, (n_features,)),  # those of the pitch give 1 for the takes' own
            ("gain", np.float32),  # of the first stage's product, within the second's score
            ("bias", *stages),
            ("self_score", *stages),  # of what it was learnt from
            ("talk_score", *stages),  # of the talk in the bank that score highest
            ("threshold", *stages),  # an exemplar's; the others have the rule's
            ("tonality", np.float32),  # 1 for a beep, and 0 for a noise or a voice
            ("purity", np.float32),  # the sound's share of the power in its cleanest take
            ("pitch_weight", np.float32),  # its tonality, as far as the takes agree on a pitch
            ("bands", np.bool_, (N_BANDS,)),  # those that hold its sound
            ("is_exemplar", np.bool_),  # it stands for one recording, and fires only near its self-score
            ("is_veto", np.bool_),  # it stands for a sound that the class must not fire on
        ]
    )


@dataclass(frozen=True)
class EventModel:
    """Its first head is that of all its takes, if it has any. An exemplar head for each take follows, then vetoes."""

    heads: np.ndarray  # (n_heads,), of `head_type`
    prototype: np.ndarray  # (n_first_stage_features,): the takes' mean
    bank_margins: np.ndarray  # (n_percentiles,): those of the bank's highest sounds, BANK_STEP apart
    labels: np.ndarray  # (n_labels,), of LABELS
    duration_s: np.ndarray  # (): the takes' mean
    pause_s: np.ndarray  # (): the longest within the sound
    steady_s: np.ndarray  # (): the shortest take, if each keeps one level; or else 0
    bands: np.ndarray  # (N_BANDS,): how much each band says about whether the sound is still going
    level: np.ndarray  # (): the power of the faintest take in those bands

    @property
    def has_takes(self) -> bool:
        return not self.heads["is_veto"].all()


BANK_STEP = 0.0005  # a share of the bank's sounds


@dataclass(frozen=True)
class ClassSettings:
    model: EventModel
    sensitivity: float = 0.5
    cooldown_s: float = 0.0

    @property
    def threshold(self) -> float:
        """The confidence at which it fires."""
        return float(np.clip(1 - self.sensitivity, 0.01, 0.99))

    @property
    def threshold_odds(self) -> float:
        """The same, as log-odds."""
        return float(np.log(self.threshold / (1 - self.threshold)))

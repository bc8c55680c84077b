"""The scoring rule: from a head's scores to its margin. It is the same with and without YAMNet, for any encoder."""

from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from ....kernels.products import row_products
from ..encoding.views import RULE, Views

AT_REST = np.float32(-2)  # the score of a tick in which nothing sounds
_CARRY = np.float32(0.4)  # the weight of the tick before
_FULLY_MASKED = 0.5  # a score of the talk head
_IN_TUNE = 0.6  # of the takes' own match; a lower one is penalised
_EXEMPLAR_SHARE = 0.85  # of the way from rest to its self-score; the remainder allows for other noise and timing


class Rule(msgspec.Struct, frozen=True):
    """The fitted numbers, in units of a head's score. `earmark.training.rule` makes them."""

    threshold: float
    tonal_share: float  # a machine repeats itself, so its threshold lies this far on towards its self-score
    talk_gap: float  # under talk or music, the threshold lies this far above what those score
    slope: float  # log-odds for each unit of margin


@cache
def _read(path: Path) -> Rule:
    return msgspec.json.decode(path.read_bytes(), type=Rule)


def shipped_rule(views: Views) -> Rule:
    return _read(views.builtin / RULE)


def smoothed(now: np.ndarray, before: np.ndarray) -> np.ndarray:
    return now + _CARRY * (before - now)


class HeadScorer:
    """Some heads side by side. Results are (n_ticks, n_heads), or (n_heads,) for one tick."""

    def __init__(self, heads: np.ndarray, views: Views, rule: Rule) -> None:
        self._columns = (
            slice(views.columns[views.pitch].start),
            views.columns[views.pitch],
            slice(views.first_width, None),
        )
        self._embeddings, self._pitches, self._second = (heads["weights"][:, own].copy() for own in self._columns)
        self._gains, self._biases, self._talk_head = heads["gain"].copy(), heads["bias"].T.copy(), views.talk_head
        own, is_exemplar = heads["self_score"].T, heads["is_exemplar"]
        self._penalties = heads["pitch_weight"] * own[0].clip(0)
        fixed = AT_REST + _EXEMPLAR_SHARE * (own - AT_REST)
        self.thresholds = np.where(is_exemplar, fixed, np.float32(rule.threshold))
        self._under_talk = np.where(is_exemplar, 0, heads["talk_score"].T + rule.talk_gap - rule.threshold)
        self._tonal = rule.tonal_share * heads["tonality"] * (own - rule.threshold).clip(0) * ~is_exemplar

    def first_stage(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The encoders' scores; the penalties for another pitch; and how far talk or music masks each tick, 0 to 1."""
        scores = row_products(rows[:, self._columns[0]], self._embeddings) + self._biases[0]
        penalties = self._penalties * np.maximum(_IN_TUNE - row_products(rows[:, self._columns[1]], self._pitches), 0)
        weights, bias = self._talk_head
        talk = row_products(rows[:, : len(weights)], weights[None]) + np.float32(bias)
        return scores, penalties, (talk / _FULLY_MASKED).clip(0, 1)

    def second_stage(self, first: np.ndarray, yamnet: np.ndarray) -> np.ndarray:
        """The scores of all views, from the first stage's and from YAMNet's features of the same ticks."""
        products = row_products(yamnet[:, : self._second.shape[1]], self._second)
        return (first - self._biases[0]) * self._gains + products + self._biases[1]

    def margins(self, scores: np.ndarray, masking: np.ndarray, stage: int) -> tuple[np.ndarray, np.ndarray]:
        """Of smoothed scores less their penalties: the margins, and how much of that a tonal sound loses if alone."""
        margins = scores - self.thresholds[stage] - masking * self._under_talk[stage]
        return margins, (1 - masking) * self._tonal[stage]

    def replay(self, rows: np.ndarray, ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each stage's smoothed scores less their penalties, (n_stages, n_ticks, n_heads), and the masking."""
        first, penalties, masking = self.first_stage(rows)
        stages = np.array(
            [first, self.second_stage(first, rows[:, self._columns[2]])] if self._second.size else [first]
        )
        follows = (np.diff(ticks, prepend=ticks[0]) == 1)[:, None]
        return smoothed(stages, np.where(follows, np.roll(stages, 1, 1), AT_REST)) - penalties, masking

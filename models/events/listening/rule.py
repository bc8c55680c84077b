"""The scoring rule: from a head's scores to its margin. It is the same with and without YAMNet, for any encoder."""

from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from ....kernels.products import row_products
from ..encoding.views import RULE, Views

_CARRY = np.float32(0.4)  # the weight of the tick before
_TALK = 0.1, 0.35  # scores of the talk head at which masking begins and is complete
_NOISE = 0.28, 0.5  # the same for the share of the power that lies outside a head's bands
_IN_TUNE = 0.5  # of the takes' own match. Below it the penalty grows, to the whole self-score at no match
_EXEMPLAR_SHARE, _EXEMPLAR_SLACK = 0.85, 0.3  # of its self-score, and a little less for other noise and timing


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
    """A tick before that was unlike the sound counts as no worse than 0, so that an onset is not held back."""
    return now + _CARRY * (np.maximum(before, 0) - now)


def _ramp(values: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    return ((values - np.float32(ends[0])) / np.float32(ends[1] - ends[0])).clip(0, 1)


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
        self._other_bands = (~heads["bands"]).astype(np.float32)
        own, is_exemplar = heads["self_score"].T, heads["is_exemplar"]
        self._penalties = heads["pitch_weight"] * own[0].clip(0) / _IN_TUNE
        fixed = _EXEMPLAR_SHARE * own - _EXEMPLAR_SLACK
        self.thresholds = np.where(is_exemplar, fixed, np.float32(rule.threshold))
        self._under_talk = np.where(is_exemplar, 0, heads["talk_score"].T + rule.talk_gap - rule.threshold)
        self._tonal = rule.tonal_share * heads["tonality"] * (own - rule.threshold).clip(0) * ~is_exemplar

    def first_stage(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The encoders' scores; the penalties for another pitch; and how far talk or music masks each tick, 0 to 1."""
        scores = row_products(rows[:, self._columns[0]], self._embeddings) + self._biases[0]
        penalties = self._penalties * np.maximum(_IN_TUNE - row_products(rows[:, self._columns[1]], self._pitches), 0)
        weights, bias = self._talk_head
        talk = row_products(rows[:, : len(weights)], weights[None]) + np.float32(bias)
        return scores, penalties, _ramp(talk, _TALK)

    def second_stage(self, first: np.ndarray, yamnet: np.ndarray) -> np.ndarray:
        """The scores of all views, from the first stage's and from YAMNet's features of the same ticks."""
        products = row_products(yamnet[:, : self._second.shape[1]], self._second)
        return (first - self._biases[0]) * self._gains + products + self._biases[1]

    def noise(self, levels: np.ndarray) -> np.ndarray:
        """A tick's power, (N_BANDS,) -> how far other sounds mask each head's, from 0 to 1."""
        return _ramp(row_products(levels[None], self._other_bands)[0] / (levels.sum() + np.float32(1e-12)), _NOISE)

    def margins(
        self, scores: np.ndarray, stage: int, talk: np.ndarray | float = 0, noise: np.ndarray | float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Of smoothed scores less their penalties: the margins, and what a tonal sound loses of them when it starts.

        A masked sound cannot come near its self-score, so it loses nothing.
        """
        margins = scores - self.thresholds[stage] - talk * self._under_talk[stage]
        return margins, (1 - np.maximum(talk, noise)) * self._tonal[stage]

    def replay(self, rows: np.ndarray, ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each stage's smoothed scores less their penalties, (n_stages, n_ticks, n_heads), and the masking."""
        first, penalties, masking = self.first_stage(rows)
        stages = np.array(
            [first, self.second_stage(first, rows[:, self._columns[2]])] if self._second.size else [first]
        )
        follows = (np.diff(ticks, prepend=ticks[0]) == 1)[:, None]
        return smoothed(stages, follows * np.roll(stages, 1, 1)) - penalties, masking

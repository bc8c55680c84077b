"""The scoring rule: from a head's scores to its margin. It is the same with and without YAMNet, for any encoder."""

from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from ....kernels.products import row_products
from ..encoding.views import RULE, Views
from .ticks import Levels

_CARRY = np.float32(0.4)  # the weight of the tick before
# Where a ramp from 0 to 1 begins and ends.
_TALK = 0.1, 0.35  # the talk head's score
_STEADY_NOISE, _PASSING_NOISE = (0.14, 0.25), (0.28, 0.5)  # the share of the power outside a head's bands
_IMPURE = 0.5, 0.8  # the share of the power in its takes that was not its sound
_OUT_OF_TUNE, _IN_TUNE = (0, 0.5), (0.5, 0.9)  # the match of the pitch, where the takes' own is 1
_PITCH_CREDIT = _TALK_CREDIT = 0.6  # the most by which masking lowers a threshold, for each of the two reasons


Share = np.ndarray | float


class Rule(msgspec.Struct, frozen=True):
    """The fitted numbers, in units of a head's score. `earmark.training.rule` makes them."""

    threshold: float
    tonal_share: float  # a machine repeats itself, so its threshold lies this far on towards its self-score
    talk_gap: float  # under talk, the threshold lies this far above what talk scores
    slope: float  # log-odds for each unit of margin


@cache
def _read(path: Path) -> Rule:
    return msgspec.json.decode(path.read_bytes(), type=Rule)


def shipped_rule(views: Views) -> Rule:
    return _read(views.builtin / RULE)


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
        self._penalties = heads["pitch_weight"] * own[0].clip(0)
        self._thresholds = np.where(is_exemplar, heads["threshold"].T, np.float32(rule.threshold))
        self._under_talk = np.where(
            is_exemplar, 0, (heads["talk_score"].T + rule.talk_gap - rule.threshold).clip(-_TALK_CREDIT)
        )
        self._impurity = _ramp(1 - heads["purity"], _IMPURE)
        self._pitch_weights = heads["pitch_weight"] * ~is_exemplar
        self._tonal = rule.tonal_share * heads["tonality"] * (own - rule.threshold).clip(0) * ~is_exemplar

    def first_stage(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The encoders' scores; the match of the pitch; and how far talk masks each tick, from 0 to 1."""
        scores = row_products(rows[:, self._columns[0]], self._embeddings) + self._biases[0]
        weights, bias = self._talk_head
        talk = row_products(rows[:, : len(weights)], weights[None]) + np.float32(bias)
        return scores, row_products(rows[:, self._columns[1]], self._pitches), _ramp(talk, _TALK)

    def second_stage(self, first: np.ndarray, yamnet: np.ndarray) -> np.ndarray:
        """The scores of all views, from the first stage's and from YAMNet's features of the same ticks."""
        products = row_products(yamnet[:, : self._second.shape[1]], self._second)
        return (first - self._biases[0]) * self._gains + products + self._biases[1]

    def masking(self, talk: np.ndarray, matches: np.ndarray, levels: Levels | None = None) -> np.ndarray:
        """How far other sounds keep each head's from its self-score, from 0 to 1. So do those that were in its takes.

        What is not in the noise floor may be a look-alike itself, so it counts only if the pitch is right.
        """
        steady, passing = self._impurity, talk
        if levels:
            power = levels.hops.mean(0)
            shares = row_products(np.array([levels.short_floor, power]), self._other_bands) / (power.sum() + 1e-12)
            steady = np.maximum(steady, _ramp(shares[0], _STEADY_NOISE))
            passing = np.maximum(passing, _ramp(shares[1], _PASSING_NOISE))
        return np.maximum(steady, passing * (1 - self._pitch_weights * (1 - _ramp(matches, _IN_TUNE))))

    def claims(self, now: np.ndarray, before: np.ndarray, matches: np.ndarray) -> np.ndarray:
        """The score over two ticks, less a penalty for another pitch, which is at most the whole self-score.

        A tick before that was unlike the sound counts as no worse than 0, so that an onset is not held back.
        """
        return now + _CARRY * (np.maximum(before, 0) - now) - self._penalties * (1 - _ramp(matches, _OUT_OF_TUNE))

    def margins(self, claims: np.ndarray, stage: int, talk: Share, masking: Share) -> tuple[np.ndarray, np.ndarray]:
        """The margins, and what a tonal sound loses of them when it starts. If masked, its pitch speaks for it."""
        margins = claims - self._thresholds[stage] - talk * self._under_talk[stage]
        return margins + masking * _PITCH_CREDIT * self._pitch_weights, (1 - masking) * self._tonal[stage]

    def replay(self, rows: np.ndarray, ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each stage's claims, (n_stages, n_ticks, n_heads), and the last one's margins for a start in a quiet room."""
        first, matches, talk = self.first_stage(rows)
        scores = np.array(
            [first, self.second_stage(first, rows[:, self._columns[2]])] if self._second.size else [first]
        )
        follows = (np.diff(ticks, prepend=ticks[0]) == 1)[:, None]
        claims = self.claims(scores, follows * np.roll(scores, 1, 1), matches)
        return claims, np.subtract(*self.margins(claims[-1], -1, talk, self.masking(talk, matches)))

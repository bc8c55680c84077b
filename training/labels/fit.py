"""A head is the mean of its labels' logits, plus LDA on YAMNet's views. Thresholds come from other sounds' tail."""

import re
from collections.abc import Sequence

import numpy as np

from ...models.events.audioset import BACKGROUNDS, LABELS
from ...models.events.encoding.yamnet import N_LABELS
from ...models.events.listening.label_heads import AT_REST, CARRY, FittedLabels, smoothed
from .plays import ROOM, Play
from .recipes import RECIPES, Recipe, columns, mean_of

_SHRINKAGE = 0.3
_LOGITS_WEIGHT = 0.6  # against the LDA's 1, both in units of their tails
_NEAR_THE_PEAK = 2.5  # logits: the ticks of a play that hold its sound
_RECOGNISED = -4.0  # a synthesised sound with this mean logit counts half
_SYNTHESISED_WEIGHT = 0.25
_RIVAL_WEIGHT = 0.55
_RIVALS_FOUND, _ENOUGH_FOUND = 0.01, 0.65
_TAIL = 0.03, 0.004  # shares of the other sounds, between which the tail is taken to be exponential
_FALSE_ALARM_SHARE = 1 / 300  # of the training sounds, many of which were made to be alike
_LOWEST, _HIGHEST = -2.0, 0.0  # logits: a plain label may be rare among the training sounds, or truly be there


class Plays:
    """Side by side, with a row for each tick."""

    def __init__(self, plays: Sequence[Play]) -> None:
        self.rows = np.concatenate([play.rows for play in plays], dtype=np.float32)
        self.lengths = np.array([len(play.rows) for play in plays])
        self.firsts = np.cumsum(self.lengths) - self.lengths
        self._families, self._family = np.unique([play.family for play in plays], return_inverse=True)
        self.has_talk = np.array([play.has_talk for play in plays])
        self.dry_logits = np.array([play.dry_logits for play in plays])
        # Studio effects are most of the plays, and less like a house than the field recordings and the talk.
        self.weights = np.where(self.are(r"^(berklee|sfx|kenney|any|made)/"), 0.25, 1)

    def are(self, pattern: str) -> np.ndarray:
        return np.array([bool(re.search(pattern, family)) for family in self._families])[self._family]

    def peaks(self, odds: np.ndarray, carry: float) -> np.ndarray:
        """Each play's highest, smoothed as in listening."""
        now, peaks = np.full((2, len(self.firsts), *odds.shape[1:]), AT_REST)
        peaks[:] = -np.inf
        for tick in range(self.lengths.max()):
            on = self.lengths > tick
            now[on] = smoothed(odds[self.firsts[on] + tick], now[on], carry)
            np.maximum(peaks, now, out=peaks, where=on.reshape(-1, *[1] * (odds.ndim - 1)))
        return peaks

    def passed_by(self, shares: Sequence[float], peaks: np.ndarray, among: np.ndarray) -> np.ndarray:
        return np.quantile(peaks[among], 1 - np.array(shares), 0, weights=self.weights[among], method="inverted_cdf")


def fit_labels(plays: Plays) -> FittedLabels:
    views = plays.rows[:, :-N_LABELS]
    covariance = np.cov(views.T, dtype=np.float32)
    precision = np.linalg.inv(covariance + _SHRINKAGE * covariance.diagonal().mean() * np.eye(len(covariance)))
    weights, biases = zip(*(_head(label, one, plays, precision) for label, one in RECIPES.items()), strict=True)
    return FittedLabels(
        labels=np.array([LABELS.index(label) for label in RECIPES]),
        weights=np.array(weights, np.float32),
        biases=np.array(biases, np.float32),
        carries=np.array([recipe.carry for recipe in RECIPES.values()], np.float32),
        thresholds=_thresholds(plays),
    )


def _head(label: str, recipe: Recipe, plays: Plays, precision: np.ndarray) -> tuple[np.ndarray, float]:
    is_own, members = plays.are(recipe.families), mean_of(recipe.members)
    is_other = ~is_own & ~plays.are(recipe.unjudged) & ~(plays.has_talk & (label in BACKGROUNDS))

    def in_tail_units(weights: np.ndarray) -> np.ndarray:
        peaks = np.maximum.reduceat(plays.rows @ weights.astype(np.float32), plays.firsts)
        return weights / np.diff(plays.passed_by([0.1, 0.01], peaks, is_other))

    weights = in_tail_units(np.append(np.zeros(len(precision)), members - _RIVAL_WEIGHT * mean_of(recipe.rivals)))
    if is_own.any():
        logits = plays.rows[:, -N_LABELS:] @ members.astype(np.float32)
        holds_it = logits >= np.maximum.reduceat(logits, plays.firsts).repeat(plays.lengths) - _NEAR_THE_PEAK
        realism = _SYNTHESISED_WEIGHT / (1 + np.exp(_RECOGNISED - plays.dry_logits @ members))
        shares = holds_it * (is_own * np.where(plays.are("^made/"), realism, 1)).repeat(plays.lengths)
        difference = ((shares / shares.sum() - 1 / len(shares)).astype(np.float32) @ plays.rows)[:-N_LABELS]
        weights = _LOGITS_WEIGHT * weights + in_tail_units(np.append(precision @ difference, np.zeros(N_LABELS)))
    weights, bias = _as_odds(weights, plays, is_other, recipe.carry)
    return weights, bias - _rise(
        recipe, plays, plays.peaks(plays.rows @ weights.astype(np.float32) + bias, recipe.carry)
    )


def _rise(recipe: Recipe, plays: Plays, peaks: np.ndarray) -> float:
    """A threshold rises over its rivals' sounds, and as far as field recordings of its own sound allow."""
    rivals = [RECIPES[LABELS[k]] for k in columns(recipe.rivals) if LABELS[k] in RECIPES]
    limits = [(_RIVALS_FOUND, plays.are(rival.families)) for rival in rivals]
    limits.append((_ENOUGH_FOUND, plays.are(recipe.families) & ~plays.are("/")))
    return max([0, *(plays.passed_by([share], peaks, among)[0] for share, among in limits if among.any())])


def _as_odds(weights: np.ndarray, plays: Plays, is_other: np.ndarray, carry: float) -> tuple[np.ndarray, float]:
    """Scaled so that doubling the odds halves the false alarms. Smoothing starts from fixed odds, hence the loop."""
    scores, scale, bias = plays.rows @ weights.astype(np.float32), 1.0, 0.0
    for _ in range(8):
        low, high = plays.passed_by(_TAIL, plays.peaks(scale * scores + bias, carry), is_other)
        slope = np.log(_TAIL[0] / _TAIL[1]) / (high - low)
        scale, bias = scale * slope, (bias - high) * slope - np.log(_TAIL[1] / _FALSE_ALARM_SHARE)
    return scale * weights, bias


def _thresholds(plays: Plays) -> np.ndarray:
    """For the logit of each label. Whatever else it allows, no empty room reaches it."""
    peaks, is_room = plays.peaks(plays.rows[:, -N_LABELS:], CARRY), plays.are(f"^{ROOM}$")
    (tail,) = plays.passed_by([_FALSE_ALARM_SHARE], peaks, ~is_room)
    return np.maximum(tail.clip(_LOWEST, _HIGHEST), peaks[is_room & ~plays.has_talk].max(0)).astype(np.float32)

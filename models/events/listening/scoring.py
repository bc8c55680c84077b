"""From one tick's views to the margin of each class that has takes. YAMNet is asked only when a margin comes near."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..encoding.views import Views
from ..model import EventModel
from .rule import HeadScorer, Rule
from .ticks import Ticks

_GATE = 1.4  # how far under its threshold the first stage's margin asks for YAMNet
_HYSTERESIS = 1.0  # an open event needs this much less than a new one
_EXEMPLAR_CLAIM = 50  # for its own recording: a take goes to its class, whatever the others score
_TAKES_FIRST = 2  # a correction that is hardly the closer match leaves a take alone
_CLOSE = 0.85  # of an exemplar's self-score
_TONAL_SCALE = 3  # a raised threshold lies among few sounds, so a margin there counts for less
_ALIKE = -0.3  # a class that scores this for another's takes is taken to answer to that sound
_SECOND_SOUND = 1.2  # the margin that any other class needs beside that sound, unless its pitch shows it
_NONE = np.float32(-np.inf)


class Scores(NamedTuple):
    """Each is (n_classes,)."""

    margins: np.ndarray
    claims: np.ndarray  # the score behind the margin, which can be compared between classes
    veto_margins: np.ndarray
    veto_claims: np.ndarray


class Scorer:
    """`most_explained[k, j]` is how much of class k's score the sound of class j can account for."""

    def __init__(self, models: Sequence[EventModel], views: Views, rule: Rule) -> None:
        heads, self._n_classes = np.concatenate([model.heads for model in models]), len(models)
        self._heads, self._n_stages = HeadScorer(heads, views, rule), views.n_stages
        self._classes = np.repeat(np.arange(len(models)), [len(model.heads) for model in models])
        self._is_veto, self._is_exemplar = heads["is_veto"].copy(), heads["is_exemplar"].copy()
        self._self_scores = heads["self_score"].T.clip(1)
        self._is_shared = ~self._is_veto & ~self._is_exemplar
        self._groups = self._classes + len(models) * self._is_veto
        shared = HeadScorer(heads[self._is_shared], views, rule)
        scores, matches, _ = shared.first_stage(np.array([model.prototype for model in models]))
        taught = self._classes[self._is_shared]
        self.most_explained = np.full((len(models), len(models)), _NONE)
        most = (rule.threshold + _SECOND_SOUND) * (1 - heads["pitch_weight"][self._is_shared])
        are_alike = shared.claims(scores, 0 * scores, matches)[taught].T > _ALIKE
        self.most_explained[np.ix_(taught, taught)] = np.where(are_alike, np.inf, most[:, None])
        np.fill_diagonal(self.most_explained, _NONE)
        self.rest()

    def rest(self) -> None:
        """A tick in which nothing sounds."""
        self._before = np.zeros(len(self._classes), np.float32)

    def step(self, ticks: Ticks, tick: int, thresholds: np.ndarray, is_held: np.ndarray, refine: bool) -> Scores:
        """`thresholds` are the margins that the classes need. Those that are open and `is_held` get hysteresis."""
        (now,), (matches,), (talk,) = self._heads.first_stage(ticks.first_stage(tick))
        masking = self._heads.masking(talk, matches, ticks.levels(tick))
        is_lenient = self._is_shared & is_held[self._classes]
        for stage in range(self._n_stages):
            if stage:
                (now,) = self._heads.second_stage(now, ticks.second_stage(tick))
            claims = self._heads.claims(now, self._before, matches)
            margins, tonal = self._heads.margins(claims, stage, talk, masking)
            margins = np.where(is_lenient, margins + _HYSTERESIS, (margins - tonal) / (1 + tonal / _TONAL_SCALE))
            if stage + 1 < self._n_stages and not refine and not self._is_near(margins, thresholds, is_held):
                break
        self._before = now
        return self._by_class(margins, claims, stage)

    def _by_class(self, margins: np.ndarray, claims: np.ndarray, stage: int) -> Scores:
        nearest_take, closeness = self._best(claims)[0], claims / self._self_scores[stage]
        # An exemplar has a claim only for a close match, and then the first.
        is_close = (margins >= 0) & ((closeness >= _CLOSE) | self._is_veto)
        exemplars = np.where(is_close, _EXEMPLAR_CLAIM * closeness - _TAKES_FIRST * self._is_veto, _NONE)
        margins, veto_margins = self._best(margins)
        claims, veto_claims = self._best(np.where(self._is_exemplar, exemplars, claims))
        # A veto stands for one recording, so it must also beat the take that is nearest.
        veto_claims -= nearest_take.clip(0) - np.minimum(claims, nearest_take).clip(0)
        return Scores(margins, claims, veto_margins, veto_claims)

    def _is_near(self, margins: np.ndarray, thresholds: np.ndarray, is_held: np.ndarray) -> bool:
        above = self._best(margins)[0] - thresholds
        return bool(((above > -_GATE) & ~(is_held & (above > _HYSTERESIS / 2))).any())

    def _best(self, values: np.ndarray) -> np.ndarray:
        """(n_heads,) -> (2, n_classes): the highest of each class's own heads, and of its vetoes."""
        best = np.full(2 * self._n_classes, _NONE)
        np.maximum.at(best, self._groups, values)
        return best.reshape(2, -1)

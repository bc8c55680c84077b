"""From one tick's views to the margin of each class that has takes. YAMNet is asked only when a margin comes near."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..encoding.views import Views
from ..model import EventModel
from .rule import AT_REST, HeadScorer, Rule, smoothed
from .ticks import Ticks

_GATE = 0.7  # how far under its threshold the first stage's margin asks for YAMNet
_HYSTERESIS = 1.0  # an open event needs this much less than a new one
_EXEMPLAR_BONUS = 20  # a class's own take goes to that class, whatever the others score
_ALIKE = -0.5  # a class that scores this for another's takes is taken to answer to that sound
_NONE = np.float32(-np.inf)


class Scores(NamedTuple):
    """Each is (n_classes,)."""

    margins: np.ndarray
    claims: np.ndarray  # the score behind the margin, which can be compared between classes
    veto_margins: np.ndarray
    veto_claims: np.ndarray


class Scorer:
    """`explains[k, j]` is whether class j's sound raises class k's score."""

    def __init__(self, models: Sequence[EventModel], views: Views, rule: Rule) -> None:
        heads, self._n_classes = np.concatenate([model.heads for model in models]), len(models)
        self._heads, self._n_stages = HeadScorer(heads, views, rule), views.n_stages
        self._classes = np.repeat(np.arange(len(models)), [len(model.heads) for model in models])
        self._is_veto, self._is_exemplar = heads["is_veto"].copy(), heads["is_exemplar"].copy()
        self._is_shared = ~self._is_veto & ~self._is_exemplar
        self._groups = self._classes + len(models) * self._is_veto
        scores, penalties, _ = HeadScorer(heads[self._is_shared], views, rule).first_stage(
            np.array([model.prototype for model in models])
        )
        taught = self._classes[self._is_shared]
        self.explains = np.zeros((len(models), len(models)), bool)
        self.explains[np.ix_(taught, taught)] = (scores - penalties)[taught].T > _ALIKE
        self._unlike = ~self.explains & ~self.explains.T
        self._unlike[np.setdiff1d(np.arange(len(models)), taught)] = False
        np.fill_diagonal(self._unlike, False)
        np.fill_diagonal(self.explains, False)
        self.rest()

    def rest(self) -> None:
        """A tick in which nothing sounds."""
        self._before = np.full(len(self._classes), AT_REST)

    def step(self, ticks: Ticks, tick: int, thresholds: np.ndarray, is_held: np.ndarray, refine: bool) -> Scores:
        """`thresholds` are the margins that the classes need. Those that are open and `is_held` get hysteresis."""
        (now,), (penalties,), (masking,) = self._heads.first_stage(ticks.first_stage(tick))
        margins, claims = self._margins(now, penalties, masking, is_held, 0)
        if self._n_stages > 1 and (refine or self._is_near(margins, thresholds, is_held)):
            (now,) = self._heads.second_stage(now, ticks.second_stage(tick))
            margins, claims = self._margins(now, penalties, masking, is_held, 1)
        self._before = now
        # An exemplar of a take speaks only when it fires. One of a correction is compared like any head.
        claims[self._is_exemplar & ~self._is_veto & (margins < thresholds[self._classes])] = _NONE
        claims += _EXEMPLAR_BONUS * (self._is_exemplar & (margins >= thresholds[self._classes]))
        (margins, veto_margins), (claims, veto_claims) = self._best(margins), self._best(claims)
        return Scores(margins, claims, veto_margins, veto_claims)

    def _margins(
        self, now: np.ndarray, penalties: np.ndarray, masking: np.ndarray, is_held: np.ndarray, stage: int
    ) -> tuple[np.ndarray, np.ndarray]:
        claims = smoothed(now, self._before) - penalties
        margins, tonal = self._heads.margins(claims, masking, stage)
        # A sound that is mixed with an unlike one cannot come near its self-score.
        sounding = self._classes[self._is_shared & (margins > 0)]
        if len(sounding):
            tonal = tonal * ~self._unlike[:, sounding].any(1)[self._classes]
        return margins + np.where(self._is_shared & is_held[self._classes], penalties + _HYSTERESIS, -tonal), claims

    def _is_near(self, margins: np.ndarray, thresholds: np.ndarray, is_held: np.ndarray) -> bool:
        above = self._best(margins)[0] - thresholds
        return bool(((above > -_GATE) & ~(is_held & (above > _GATE))).any())

    def _best(self, values: np.ndarray) -> np.ndarray:
        """(n_heads,) -> (2, n_classes): the highest of each class's own heads, and of its vetoes."""
        best = np.full(2 * self._n_classes, _NONE)
        np.maximum.at(best, self._groups, values)
        return best.reshape(2, -1)

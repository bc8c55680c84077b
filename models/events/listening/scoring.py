"""From one tick's views to the margin of each class that has takes. YAMNet is asked only when a margin comes near."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....kernels.jit import kernel
from ....kernels.timing import RATE, TICK
from ..encoding.views import Views
from ..model import EventModel
from .rule import HeadScorer, Rule
from .ticks import Ticks

_GATE = 1.3  # how far under its threshold the first stage's margin asks for YAMNet
_HELD_GATE = 0.5  # and how far over it, for an open event
_EXEMPLAR_CLAIM = 50  # for its own recording: a take goes to its class, whatever the others score
_TAKES_FIRST = 2  # a correction that is hardly the closer match leaves a take alone
_CLOSE = 0.85  # of an exemplar's self-score
_ALIKE = -0.3  # a class that scores this for another's takes is taken to answer to that sound
_SECOND_SOUND = 1.2  # the margin that any other class needs beside that sound, unless its pitch shows it
_MOST_PATIENCE = 7  # ticks, by which a noise's onset has left the encoder's window; a tone shows its pitch at once
_SHORT_S = 1.5  # a sound no longer than this is all onset
_TALK_FADE, _RECENT_TALK = 0.8, 0.5  # a louder sound hides talk from the talk head, and is still masked by it
_NONE = np.float32(-np.inf)


class Scores(NamedTuple):
    """Each is (n_classes,)."""

    margins: np.ndarray
    claims: np.ndarray  # the score behind the margin, which can be compared between classes
    veto_margins: np.ndarray
    veto_claims: np.ndarray


class Scorer:
    """`most_explained[k, j]` is how much of class k's score the sound of class j can account for.

    Long noises begin alike, so one that answers to another's takes has `patience`: the ticks that it waits.

    After a step, `sureness` has each class's margin with no hysteresis, or infinity if it hears one of its takes.
    """

    def __init__(self, models: Sequence[EventModel], views: Views, rule: Rule) -> None:
        heads, self._n_classes = np.concatenate([model.heads for model in models]), len(models)
        self._heads, self._n_stages = HeadScorer(heads, views, rule), views.n_stages
        self._classes = np.repeat(np.arange(len(models)), [len(model.heads) for model in models])
        self._is_veto, self._is_exemplar = heads["is_veto"].copy(), heads["is_exemplar"].copy()
        self._self_scores = heads["self_score"].T.clip(1).copy()
        self._is_shared = ~self._is_veto & ~self._is_exemplar
        shared = HeadScorer(heads[self._is_shared], views, rule)
        prototypes = np.array([model.prototype for model in models])
        scores, cues = shared.first_stage(prototypes)
        quiet, closed = np.zeros((2, scores.shape[1]), np.float32), np.zeros(scores.shape[1], bool)
        claims = np.array(
            [shared.judge(now, 0 * now, own, quiet, closed, 0)[0] for now, own in zip(scores, cues, strict=True)]
        )
        taught = self._classes[self._is_shared]
        self.most_explained = np.full((len(models), len(models)), _NONE)
        most = (rule.threshold + _SECOND_SOUND) * (1 - heads["pitch_weight"][self._is_shared])
        are_alike = claims[taught].T > _ALIKE
        self.most_explained[np.ix_(taught, taught)] = np.where(are_alike, np.inf, most[:, None])
        np.fill_diagonal(self.most_explained, _NONE)
        self.patience = np.zeros(len(models))
        self.patience[taught] = _patience(models, claims, taught) * (heads["tonality"][self._is_shared] < 0.5)
        self.rest()

    def rest(self) -> None:
        """A tick in which nothing sounds."""
        self._before, self._talk = np.zeros(len(self._classes), np.float32), 0.0

    def step(self, ticks: Ticks, tick: int, thresholds: np.ndarray, is_held: np.ndarray, refine: bool) -> Scores:
        """`thresholds` are the margins that the classes need. Those that are open and `is_held` get hysteresis."""
        (now,), (cues,) = self._heads.first_stage(ticks.first_stage(tick))
        self._talk = max(float(cues[-1]), _TALK_FADE * self._talk)
        context = cues, self._heads.outside(ticks.levels(tick), self._talk > _RECENT_TALK or bool(is_held.any()))
        is_lenient = self._is_shared & is_held[self._classes]
        scores, stage = self._by_class(*self._heads.judge(now, self._before, *context, is_lenient, 0), 0), 0
        if self._n_stages > 1 and (refine or _is_near(scores[0] - thresholds, is_held)):
            (now,), stage = self._heads.second_stage(now, ticks.second_stage(tick)), 1
            scores = self._by_class(*self._heads.judge(now, self._before, *context, is_lenient, 1), 1)
        strict = scores
        if is_held.any():
            strict = self._by_class(*self._heads.judge(now, self._before, *context, is_lenient & False, stage), stage)
        self._before, self.sureness = now, np.where(strict[1] > _EXEMPLAR_CLAIM / 2, np.inf, strict[0])
        return Scores(*scores)

    def _by_class(self, claims: np.ndarray, margins: np.ndarray, stage: int) -> np.ndarray:
        kinds = self._classes, self._is_exemplar, self._is_veto
        return _best_heads(claims, margins, self._self_scores[stage], *kinds, self._n_classes)


def _patience(models: Sequence[EventModel], claims: np.ndarray, taught: np.ndarray) -> np.ndarray:
    """`claims[j, k]` is that of class `taught[k]` for the takes of class j."""
    durations_s = np.array([model.duration_s for model in models])
    is_rival = (claims > 0) & (np.arange(len(models))[:, None] != taught)
    shared_s = np.minimum(durations_s[taught], (is_rival * durations_s[:, None]).max(0))
    return ((shared_s - _SHORT_S) * RATE / TICK).clip(0, _MOST_PATIENCE).round()


def _is_near(margins: np.ndarray, is_held: np.ndarray) -> bool:
    return bool(margins.max() > -_GATE and ((margins > -_GATE) & ~(is_held & (margins > _HELD_GATE))).any())


@kernel
def _best_heads(
    claims: np.ndarray,
    margins: np.ndarray,
    self_scores: np.ndarray,
    classes: np.ndarray,
    is_exemplar: np.ndarray,
    is_veto: np.ndarray,
    n_classes: int,
) -> np.ndarray:
    """Of each head -> the fields of Scores, (4, n_classes)."""
    best, nearest_takes = np.full((4, n_classes), _NONE), np.zeros(n_classes, np.float32)
    for head in range(len(classes)):
        k, claim, row = classes[head], claims[head], 2 * is_veto[head]
        if not is_veto[head]:
            nearest_takes[k] = max(nearest_takes[k], claim)
        if is_exemplar[head]:  # it has a claim only for a close match, and then the first
            closeness = claim / self_scores[head]
            is_close = margins[head] >= 0 and (is_veto[head] or closeness >= _CLOSE)
            claim = _EXEMPLAR_CLAIM * closeness - _TAKES_FIRST * is_veto[head] if is_close else _NONE
        best[row, k], best[row + 1, k] = max(best[row, k], margins[head]), max(best[row + 1, k], claim)
    for k in range(n_classes):  # a veto stands for one recording, so it must also beat the take that is nearest
        best[3, k] -= max(nearest_takes[k] - max(best[1, k], 0.0), 0.0)
    return best

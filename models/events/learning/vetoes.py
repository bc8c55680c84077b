"""Heads for the sounds that a class was corrected for. Each silences it where it is the better match.

Pushing the class's own head away from those would cost it the sounds that lie between.
"""

import numpy as np

from ..encoding.views import Views
from ..listening.label_heads import LabelHeads
from ..model import EventModel
from .examples import ExampleFeatures
from .heads import HeadMaker

_EXEMPLARS_A_PIECE = 6
_NEAR = 0.5  # a window whose margin is within this of the threshold may fire in other noise
_IN_ANOTHER_ROOM = 0.8  # the share of its self-score that a take keeps
_LABEL_RANGE = 1.0  # log-odds: the windows this near to a label's highest may be what fired


def fit_vetoes(example: ExampleFeatures, model: EventModel, maker: HeadMaker, views: Views) -> list[np.ndarray]:
    """One for its main sound, if it has one, and exemplars for the windows that would still fire."""
    heard, has_main_sound = example.only(example.as_recorded), not example.as_recorded.all()
    firing, claims = np.zeros(len(heard.rows), bool), np.full(len(heard.rows), -np.inf)
    if model.has_takes:
        scores, margins = maker.replay(model.heads, heard)
        firing = margins.max(1) > -_NEAR
        # What a veto must beat: the nearest take, or more than it can if that take's exemplar would fire.
        is_a_take = (model.heads["is_exemplar"] & (margins > -_NEAR)).any(1)
        claims = np.where(is_a_take, np.inf, np.where(firing, scores[-1].max(1), -np.inf))
    if has_main_sound and len(model.labels):
        odds = LabelHeads(model.labels, views.builtin)(heard.rows).max(1)
        firing |= odds > odds.max() - _LABEL_RANGE
    heads = []
    if has_main_sound:
        heads.append(maker.shared([example.only(~example.as_recorded)])[0])
        if model.has_takes:  # one tone may score far higher than another, which must not decide between them
            of_takes = _IN_ANOTHER_ROOM * model.heads["self_score"].max(0)
            excess = heads[0]["tonality"] * (heads[0]["self_score"] - of_takes).clip(0)
            heads[0]["bias"] -= excess
            heads[0]["self_score"] -= excess
        scores, margins = maker.replay(heads[0], heard)
        firing &= np.where(claims > -np.inf, scores[-1, :, 0] < claims + _NEAR, margins[:, 0] < 0)
    while firing.any() and len(heads) < _EXEMPLARS_A_PIECE:
        tick = heard.ticks[firing.argmax()]
        heads.append(maker.exemplar(heard.only((tick - 1 <= heard.ticks) & (heard.ticks <= tick + 1)))[0])
        firing &= heard.ticks > tick + 2  # the arbiter remembers a veto for this long
    for head in heads:
        head["is_veto"] = True
    return heads

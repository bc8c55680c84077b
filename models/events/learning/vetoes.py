"""Heads for the sounds that a class was corrected for. Each silences it where it is the better match.

Pushing the class's own head away from those would cost it the sounds that lie between.
"""

from collections.abc import Iterator

import numpy as np

from ..model import EventModel
from .examples import ExampleFeatures
from .heads import HeadMaker

_EXEMPLARS_A_PIECE = 3
_NEAR = 0.5  # a window whose margin is within this of the threshold may fire in other noise
_LABEL_RANGE = 1.0  # logits: the windows this near to a label's highest may be what fired


def fit_vetoes(example: ExampleFeatures, model: EventModel, maker: HeadMaker, width: int) -> Iterator[np.ndarray]:
    """One for its main sound, if it has one, and exemplars for the windows that would still fire.

    A row's labels start at `width`.
    """
    heard, has_main_sound = example.only(example.as_recorded), not example.as_recorded.all()
    firing, claims = np.zeros(len(heard.rows), bool), np.full(len(heard.rows), -np.inf)
    if model.has_takes:
        scores, margins = maker.replay(model.heads, heard)
        firing = margins.max(1) > -_NEAR
        claims = np.where(margins > -_NEAR, scores[-1], -np.inf).max(1)
    urgency = claims
    if has_main_sound and len(model.labels):
        logits = heard.rows[:, width + model.labels].max(1)
        firing |= logits > logits.max() - _LABEL_RANGE
        urgency = np.maximum(claims, logits - logits.max())
    for k in range(-has_main_sound, _EXEMPLARS_A_PIECE):
        if k < 0:
            head, _ = maker.shared([example.only(~example.as_recorded)])
        elif firing.any():
            tick = heard.ticks[np.where(firing, urgency, -np.inf).argmax()]
            head, _ = maker.exemplar(heard.only((heard.ticks == tick) | (heard.ticks == tick - 1)))
        else:
            return
        scores, margins = maker.replay(head, heard)
        firing &= np.where(np.isfinite(claims), scores[-1, :, 0] < claims + _NEAR, margins[:, 0] < 0)
        head["is_veto"] = True
        yield head

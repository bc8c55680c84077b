"""How often a class would fire falsely, judged on the bank's held-out sounds."""

import numpy as np

from ....kernels.bands import N_BANDS
from ....kernels.timing import TICK_HOPS
from ..encoding.bank import HELD_OUT_EVERY
from ..encoding.front_end import LOOK_BACK, Features
from ..encoding.views import CALIBRATORS, Views
from ..listening.calibrators import read_calibrators
from ..listening.context import context
from ..listening.occurrences import confidence_of
from ..listening.scoring import HeadScorer
from ..model import ClassSettings

_CANDIDATES = 100  # rows; no class that fires on more is of any use
_ABOVE_ROOM = 30  # the bank's sounds were played about 15 dB above their noise


def false_alarm_share(settings: ClassSettings, views: Views) -> float | None:
    """The share of those sounds on which the first stage fires, each heard for two ticks in a quiet room.

    None if the class has no takes, or the encoders are the user's own, whose banks hold other sounds than the pitch's.
    """
    model, banks = settings.model, views.banks[: views.pitch + 1]
    if not len(model.weights) or any(not np.array_equal(bank.sounds, banks[0].sounds) for bank in banks):
        return None
    held_out = np.flatnonzero(banks[0].sounds % HELD_OUT_EVERY == 0)
    rows, sounds = np.hstack([bank.rows(held_out) for bank in banks]), banks[0].sounds[held_out]
    scorer = HeadScorer([model], views, read_calibrators(views.builtin / CALIBRATORS))
    scores, fired = scorer.first_scores(rows), set()
    for k in np.argsort(-scores[:, :, views.fused_slots[0]].max(1))[:_CANDIDATES]:
        facts = context(_two_ticks(model.bands, rows[k, views.columns[views.pitch]]), model.bands[None])
        scorer.rest()
        odds = max(scorer.first_stage(scores[k] - early, own)[0] for early, own in zip((1, 0), facts, strict=True))
        is_vetoed = (model.vetoes[:, :-1] @ rows[k] + model.vetoes[:, -1] > 0).any()
        if confidence_of(float(odds)) >= settings.threshold and not is_vetoed:
            fired.add(sounds[k])
    return len(fired) / len(np.unique(sounds))


def _two_ticks(bands: np.ndarray, pitches: np.ndarray) -> Features:
    """The bank keeps no levels, so the sound is given a spectrum halfway between the class's and a flat one."""
    room, nothing = np.ones((LOOK_BACK + 2 * TICK_HOPS, N_BANDS), np.float32), np.empty(0)
    levels = 1.5 * room
    levels[LOOK_BACK:] += _ABOVE_ROOM * bands / bands.mean()
    floors, typical = room[LOOK_BACK:], 2 * room[:2]
    return Features(nothing, nothing, nothing, floors, floors, levels, typical, np.tile(pitches, (2, 1)), nothing)

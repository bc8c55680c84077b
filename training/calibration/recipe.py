"""From simulated households to the three calibrators, their thresholds and the cascade's band of doubt."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...kernels.score_history import VALUES
from ...models.events.encoding.views import SLOTS, Views
from ...models.events.listening.calibrators import Calibrator, Calibrators
from ...models.events.listening.context import N_CONTEXT
from ...models.events.listening.scoring import (
    FACT_INPUTS,
    FIRST_INPUTS,
    LABEL_INPUTS,
    SCORE_INPUTS,
    SECOND_INPUTS,
    slot_inputs,
)
from .households import Household
from .learning import Columns, bags_of, learn
from .thresholds import USUAL, class_odds, outcomes, report, rescaled
from .trials import Class, Trial, labelled, run_trial

FALSE_ALARMS_AN_HOUR = 1.0  # for each of the USUAL classes, where some other sound comes every eight seconds
FIRST_FALSE_ALARMS_AN_HOUR = 1.8  # without YAMNet, which would otherwise miss too much
_SURE_ODDS = 1.55  # from here, where it has about a fifth of its false alarms, the first stage decides alone
_ASKED_SHARE = 0.2  # of the ticks on which something sounds, YAMNet is asked on this many
_HELD_OUT_EVERY = 4  # households that choose the thresholds, and are not learnt from

HouseholdClasses = tuple[Household, list[list[Class]]]


def _head_columns(count: int, fused: int, single: Sequence[int]) -> Columns:
    """Embeddings are read only in their sums, and for how alike the takes are in the finest.

    The built-in encoder has heard the simulation's sounds, so weights that were learnt there would favour it.
    """
    now, before, *_, own, _, _ = slot_inputs(fused).tolist()
    unread = np.concatenate([slot_inputs(0)[:-1], *map(slot_inputs, single)]).tolist()
    scores, facts = (columns[columns < count].tolist() for columns in (SCORE_INPUTS, FACT_INPUTS))
    return Columns(count, scores, [now, before, own, facts[0]], facts, unread)


_LABEL_SCORES = [N_CONTEXT + VALUES * slot for slot in range(SLOTS)]
FIRST = _head_columns(FIRST_INPUTS, SLOTS - 1, [1])
SECOND = _head_columns(SECOND_INPUTS, 2 * SLOTS - 1, [1, SLOTS - 1, SLOTS, SLOTS + 1])
LABEL = Columns(LABEL_INPUTS, _LABEL_SCORES, [column + lag for column in _LABEL_SCORES for lag in (0, 1)])


def _split(trials: Sequence[Sequence[Trial]]) -> tuple[list[Trial], list[Trial]]:
    """Each household's trials -> those to learn from, and those that are held out."""
    learnt = [trial for k, own in enumerate(trials) for trial in own if k % _HELD_OUT_EVERY]
    return learnt, [trial for own in trials[::_HELD_OUT_EVERY] for trial in own]


def _fit(title: str, trials: tuple[list[Trial], list[Trial]], columns: Columns, steps: int) -> Calibrator:
    def ticks(trial: Trial) -> np.ndarray:
        return trial.awake if columns is FIRST else trial.asked

    learnt, held_out = trials
    calibrator = learn([bags_of(trial, ticks(trial), columns) for trial in learnt], columns, steps)
    results = outcomes(held_out, [class_odds(trial, calibrator, ticks(trial)) for trial in held_out])
    rate = FIRST_FALSE_ALARMS_AN_HOUR if columns is FIRST else FALSE_ALARMS_AN_HOUR
    report(title, results, results[USUAL].threshold(rate))
    return rescaled(calibrator, results[USUAL], rate)


def _doubt(first: Calibrator, trials: Sequence[Trial]) -> tuple[float, float]:
    odds = [class_odds(trial, first, trial.awake) for trial in trials]
    doubts = [
        np.where(own < _SURE_ODDS, own, -np.inf).max(1)[trial.awake] for trial, own in zip(trials, odds, strict=True)
    ]
    return float(np.quantile(np.concatenate(doubts), 1 - _ASKED_SHARE, method="lower")), _SURE_ODDS


def calibrate(taught: Sequence[HouseholdClasses], views: Views, steps: int) -> Calibrators:
    def trials(calibrators: Calibrators) -> tuple[list[Trial], list[Trial]]:
        return _split([[run_trial(house, one, views, calibrators) for one in sets] for house, sets in taught])

    unsure = Calibrator((np.zeros((1, 1), np.float32), np.zeros((2, 1), np.float32), np.full((2, 1), -1, np.float32)))
    never = Calibrators(unsure, unsure, unsure, doubt=(np.inf, np.inf))
    first = _fit("The first stage", alone := trials(never), FIRST, steps)
    calibrators = replace(never, first=first, doubt=_doubt(first, alone[1]))
    del alone  # a gigabyte or two
    # Asked for the sure ones too, as it is when another class is in doubt.
    second = _fit("Both stages", trials(replace(calibrators, doubt=(calibrators.doubt[0], np.inf))), SECOND, steps)

    # For labels YAMNet runs on every second tick, and on every tick while one is in doubt.
    classes, paces = labelled(views), (never, replace(never, doubt=(-np.inf, np.inf)))
    heard = [[run_trial(house, classes, views, paces[k // 2 % 2 == 0])] for k, (house, _) in enumerate(taught)]
    return replace(calibrators, second=second, label=_fit("Labels", _split(heard), LABEL, steps))

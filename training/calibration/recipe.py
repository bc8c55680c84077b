"""From simulated households to the three calibrators, their thresholds and the cascade's band of doubt."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...kernels.score_history import VALUES
from ...models.events.calibrators import N_CONTEXT, Calibrator, Calibrators
from ...models.events.scoring import FACT_INPUTS, FIRST_INPUTS, LABEL_INPUTS, SCORE_INPUTS, SECOND_INPUTS
from ...models.events.views import SLOTS, Views
from .households import Household
from .learning import bags_of, learn
from .thresholds import class_odds, outcomes, report, shifted
from .trials import Class, Trial, labelled, run_trial

FALSE_ALARMS_AN_HOUR = 1.0  # per class, where some other sound comes every six seconds
_CERTAIN_AN_HOUR = 0.02  # the first stage decides alone where it is wrong this seldom
_ASKED_SHARE = 0.27  # of the ticks on which something sounds, YAMNet is asked on this many
_HELD_OUT_EVERY = 4  # households that choose the thresholds, and are not learnt from

Taught = tuple[Household, list[list[Class]]]


def _split(trials: Sequence[Sequence[Trial]]) -> tuple[list[Trial], list[Trial]]:
    """Each household's trials -> those to learn from, and those that are held out."""
    learnt = [trial for k, own in enumerate(trials) for trial in own if k % _HELD_OUT_EVERY]
    return learnt, [trial for own in trials[::_HELD_OUT_EVERY] for trial in own]


def _fit(trials: Sequence[Trial], asked: bool, n_inputs: int, scores: np.ndarray, steps: int) -> Calibrator:
    batches = [bags_of(trial, trial.asked if asked else trial.awake, n_inputs, scores) for trial in trials]
    return learn(batches, FACT_INPUTS[n_inputs > FACT_INPUTS] if n_inputs != LABEL_INPUTS else [], steps)


def _threshold(title: str, trials: Sequence[Trial], odds: Sequence[np.ndarray]) -> float:
    results = outcomes(trials, odds)
    report(title, results, threshold := results["all"].threshold(FALSE_ALARMS_AN_HOUR))
    return threshold


def calibrate(taught: Sequence[Taught], views: Views, steps: int) -> Calibrators:
    def trials(calibrators: Calibrators) -> tuple[list[Trial], list[Trial]]:
        return _split([[run_trial(house, one, views, calibrators) for one in sets] for house, sets in taught])

    blank = Calibrator(tuple(np.zeros((n, 1), np.float32) for n in (1, 2, 2)))
    calibrators = Calibrators(blank, blank, blank, doubt=(np.inf, np.inf))
    learnt, held_out = trials(calibrators)
    first = _fit(learnt, False, FIRST_INPUTS, SCORE_INPUTS[:SLOTS], steps)
    odds = [class_odds(trial, first, trial.awake) for trial in held_out]
    threshold = _threshold("The first stage", held_out, odds)
    high = outcomes(held_out, odds)["all"].threshold(_CERTAIN_AN_HOUR)
    doubts = [np.where(own < high, own, -np.inf).max(1)[trial.awake] for trial, own in zip(held_out, odds, strict=True)]
    low = float(np.quantile(np.concatenate(doubts), 1 - _ASKED_SHARE, method="lower"))
    calibrators = replace(calibrators, first=shifted(first, threshold), doubt=(low - threshold, high - threshold))

    learnt, held_out = trials(calibrators)
    second = _fit(learnt, True, SECOND_INPUTS, SCORE_INPUTS, steps)
    # A class that the first stage is sure of fires whatever the second's threshold is.
    odds = [
        np.where(class_odds(t, calibrators.first, t.awake & ~t.asked) > 0, 20, class_odds(t, second, t.asked))
        for t in held_out
    ]
    second = shifted(second, _threshold("Both stages", held_out, odds))

    classes, always = labelled(views), replace(calibrators, doubt=(-np.inf, np.inf))
    # With blank log-odds every label is in doubt, so YAMNet runs on every tick; without doubt, on every second one.
    always = replace(always, label=shifted(blank, 1))
    paces = always, replace(always, doubt=(0, 0))
    learnt, held_out = _split([[run_trial(house, classes, views, pace) for pace in paces] for house, _ in taught])
    label = _fit(learnt, True, LABEL_INPUTS, N_CONTEXT + VALUES * np.arange(SLOTS), steps // 2)
    label = shifted(label, _threshold("Labels", held_out[::2], [class_odds(t, label, t.asked) for t in held_out[::2]]))
    return replace(calibrators, second=second, label=label)

"""Judging calibrators on trials, and shifting each so that log-odds of 0 give a stated rate of false alarms."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ...kernels.timing import RATE, TICK
from ...models.events.listening.calibrators import Calibrator
from ...models.events.listening.scoring import SILENT
from .rendering import MASKED
from .trials import MACHINES, NEGATIVE, Trial

USUAL = "usual"  # classes that are no one machine, with nothing sounding over them: these choose the thresholds
_APART_TICKS = 5  # peaks that are nearer are one false alarm


@dataclass
class Outcome:
    """The highest log-odds of each occurrence and of each false alarm."""

    found: list[float] = field(default_factory=list)
    false: list[float] = field(default_factory=list)
    class_hours: float = 0

    def threshold(self, false_alarms_an_hour: float) -> float:
        return float(
            np.sort([SILENT, *self.false])[::-1].take(int(false_alarms_an_hour * self.class_hours), mode="clip")
        )

    def at(self, threshold: float) -> tuple[float, float]:
        """Recall, and false alarms per class and hour."""
        recall = np.greater(self.found, threshold).sum() / max(1, len(self.found))
        return float(recall), float(np.greater(self.false, threshold).sum() / self.class_hours)


def class_odds(trial: Trial, calibrator: Calibrator, ticks: np.ndarray) -> np.ndarray:
    """(n_ticks, n_classes); SILENT outside `ticks`."""
    odds = np.full(trial.inputs.shape[:2], SILENT)
    rows = trial.inputs[ticks].astype(np.float32)
    odds[ticks] = calibrator(rows.reshape(-1, rows.shape[2])).reshape(rows.shape[:2])
    return np.maximum.reduceat(odds, np.flatnonzero(np.diff(trial.classes, prepend=-1)), 1)


def outcomes(trials: Sequence[Trial], all_odds: Sequence[np.ndarray]) -> dict[str, Outcome]:
    """For all classes, for the USUAL ones, for each group, and for each condition."""
    results: dict[str, Outcome] = defaultdict(Outcome)
    for trial, odds in zip(trials, all_odds, strict=True):
        wrong = np.where(trial.truth == NEGATIVE, odds, SILENT)
        padded = np.pad(wrong, ((_APART_TICKS, _APART_TICKS), (0, 0)), constant_values=SILENT)
        around = np.lib.stride_tricks.sliding_window_view(padded, 2 * _APART_TICKS + 1, 0).max(2)
        is_peak = (wrong == around) & (wrong > SILENT / 2)
        conditions = [(name, trial.conditions == name) for name in np.unique(trial.conditions)]
        everywhere, quiet = np.ones(len(odds), bool), ~np.isin(trial.conditions, MASKED)
        for k, group in enumerate(trial.groups):
            is_loose = not group.startswith(MACHINES)
            during = np.flatnonzero(trial.truth[:, k] >= 0)
            firsts = np.flatnonzero(np.diff(trial.truth[during, k], prepend=-1))
            found = np.maximum.reduceat(odds[during, k], firsts) if len(during) else np.empty(0)
            for name, inside in (("all", everywhere), (group, everywhere), *conditions, *[(USUAL, quiet)] * is_loose):
                results[name].found += found[inside[during[firsts]]].tolist()
                results[name].false += wrong[is_peak[:, k] & inside, k].tolist()
                results[name].class_hours += inside.sum() * TICK / RATE / 3600
    return dict(sorted(results.items()))


def rescaled(calibrator: Calibrator, outcome: Outcome, false_alarms_an_hour: float) -> Calibrator:
    """Log-odds of 0 give that rate, and each doubling of the odds halves it."""
    strict, usual, lax = (outcome.threshold(false_alarms_an_hour * factor) for factor in (1 / 3, 1, 3))
    first, second, last = calibrator.layers
    shifted = np.vstack([last[:-1], last[-1:] - np.float32(usual)])
    return Calibrator((first, second, shifted * np.float32(2 * np.log(3) / max(strict - lax, 0.5))))


def report(title: str, results: dict[str, Outcome], threshold: float) -> None:
    print(f"{title}: recall, false alarms per class and hour")
    for name, outcome in results.items():
        print("  {:16}{:.3f}  {:.2f}".format(name, *outcome.at(threshold)), flush=True)

"""Silencing the classes that pass their threshold for a correction's sound, or for another class's."""

from collections.abc import Sequence

import numpy as np

from ..model import EventModel
from .scoring import SILENT

_LEAST_SHARE = 0.6  # of the stronger class's amount, for two sounds to be there at once
_CONFUSABLE = 0.35  # the product of the shares that two heads score for each other's takes


def _nearest_head(row: np.ndarray, model: EventModel) -> tuple[np.ndarray, np.ndarray]:
    k = (model.prototypes @ row / np.linalg.norm(model.prototypes, axis=1)).argmax()
    return model.weights[k, : len(row)], model.prototypes[k]


def _unmix(row: np.ndarray, model: EventModel, rival: EventModel) -> tuple[float, float, bool]:
    """How much of each class the features hold, given what each head scores for both; and whether they are alike."""
    heads, prototypes = zip(*(_nearest_head(row, one) for one in (model, rival)), strict=True)
    crosstalk = np.array(heads) @ np.transpose(prototypes)
    own, other = np.linalg.lstsq(crosstalk, np.array(heads) @ row, rcond=1e-3)[0]
    return own, other, crosstalk[0, 1] * crosstalk[1, 0] > _CONFUSABLE * crosstalk[0, 0] * crosstalk[1, 1]


class Arbiter:
    """Explaining away: one sound does not start two classes unless both are there.

    Labels are left out of it, since they overlap by design: a bark is both "Dog" and the user's own dog.
    """

    def __init__(self, models: Sequence[EventModel]) -> None:
        self._models = models
        self.waiting: dict[int, float] = {}  # the log-odds of classes that wait a tick, to hear more of the sound

    def hold_over(self, odds: np.ndarray) -> None:
        """Raises `odds` in place for the classes that have waited."""
        for k, earlier in self.waiting.items():
            odds[k] = max(odds[k], earlier)

    def judge(self, row: np.ndarray, odds: np.ndarray, passing: list[int], is_open: np.ndarray) -> None:
        """Lowers `odds` in place. `row` is the tick's first-stage features."""
        for k in passing:
            vetoes = self._models[k].vetoes
            if (vetoes[:, :-1] @ row + vetoes[:, -1] > 0).any():
                odds[k] = SILENT
        waited, self.waiting = self.waiting, {}
        heard = {k for k in passing if odds[k] > SILENT}
        rivals = [k for k in sorted(heard.union(is_open.nonzero()[0].tolist())) if len(self._models[k].weights)]
        for k in (k for k in rivals if not is_open[k]):
            for other in (other for other in rivals if other != k and (is_open[other] or odds[other] > SILENT)):
                own, theirs, are_alike = _unmix(row, self._models[k], self._models[other])
                if are_alike and not is_open[other] and k not in waited:
                    self.waiting[k] = float(odds[k])
                # Two that are alike cannot be told apart in a sound's tail, so the one that is open keeps it.
                elif (
                    (is_open[other] or own < theirs) if are_alike else (other in heard and own < _LEAST_SHARE * theirs)
                ):
                    odds[k] = SILENT
                    self.waiting.pop(k, None)
                    break
        odds[list(self.waiting)] = SILENT

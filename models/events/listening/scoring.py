"""From one tick's views to each class's log-odds: a cascade in which YAMNet is asked only in doubt."""

from collections.abc import Callable, Sequence

import numpy as np

from ....kernels.perceptron import check_layers
from ....kernels.products import mixed_products
from ....kernels.score_history import FAR, PAST, VALUES, scan
from ..encoding.views import SLOTS, Views
from ..encoding.yamnet import N_LABELS
from ..model import N_FACTS, EventModel
from .calibrators import Calibrator, Calibrators
from .context import N_CONTEXT

SILENT = np.float32(-20)  # the log-odds of a class that is not scored
_HIGHEST_TAIL = np.float32(-1.5)  # a logit; the tail of a common label such as Speech is mostly its own sound
_AWAKE = np.ones(1, np.bool_)
_SCORES = SLOTS * VALUES
# A head's inputs: the context, its facts, and for each stage the scores, the takes' own, and whether a past is known.
_STAGE = _SCORES + 3 * SLOTS + 1
_FIRST = N_CONTEXT + N_FACTS
FIRST_INPUTS, SECOND_INPUTS = _FIRST + _STAGE, _FIRST + 2 * _STAGE
LABEL_INPUTS = N_CONTEXT + _SCORES + 1
SCORE_INPUTS = np.r_[_FIRST : _FIRST + _SCORES : VALUES, FIRST_INPUTS : FIRST_INPUTS + _SCORES : VALUES]
FACT_INPUTS = np.r_[N_CONTEXT:_FIRST, _FIRST + _SCORES : FIRST_INPUTS - 1, FIRST_INPUTS + _SCORES : SECOND_INPUTS - 1]


def slot_inputs(slot: int) -> np.ndarray:
    """The inputs that come from one of a head's scores."""
    first = _FIRST + slot // SLOTS * _STAGE
    return first + np.r_[slot % SLOTS * VALUES + np.arange(VALUES), _SCORES + slot % SLOTS + SLOTS * np.arange(3)]


class _Stage:
    """One calibrator on a stream of scores. It fills its `columns` of `inputs`, and keeps the past that they need."""

    def __init__(
        self,
        calibrator: Calibrator,
        inputs: np.ndarray,
        columns: slice,
        slot: int,
        own: np.ndarray,
        classes: np.ndarray,
    ) -> None:
        check_layers(inputs.shape[1], *calibrator.layers)
        self._past = np.full((len(inputs), SLOTS, PAST), FAR)
        places, layers = (slot, columns.start, columns.stop - 1), tuple(map(np.ascontiguousarray, calibrator.layers))
        self._state = classes, np.ascontiguousarray(own), self._past, inputs, places, layers

    def forget(self) -> None:
        self._past.fill(FAR)

    def scan(
        self, scores: np.ndarray, contexts: np.ndarray, awake: np.ndarray, bounds: np.ndarray, odds: np.ndarray
    ) -> int:
        return scan(scores, contexts, awake, bounds, odds, *self._state)

    def step(self, scores: np.ndarray, context: np.ndarray) -> np.ndarray:
        """One tick -> each class's log-odds."""
        odds, bounds = np.empty((2, len(context)), np.float32)
        odds.fill(SILENT)
        bounds.fill(np.inf)
        self.scan(scores[None], context[None], _AWAKE, bounds, odds[None])
        return odds


class _Products:
    """Every head's products with some views."""

    def __init__(self, models: Sequence[EventModel], edges: np.ndarray, first: int, stop: int) -> None:
        self._edges = edges[first : stop + 1] - edges[first]
        self._weights = np.concatenate([model.weights[:, edges[first] : edges[stop]] for model in models])
        self._mixing = np.concatenate([model.mixing[:, first:stop] for model in models])

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return mixed_products(rows, self._weights, self._edges, self._mixing)


class HeadScorer:
    """The classes that have takes. After a step, `inputs` holds what the calibrators read, one row for each head."""

    def __init__(self, models: Sequence[EventModel], views: Views, calibrators: Calibrators) -> None:
        self.classes = np.repeat(np.arange(len(models)), [len(model.weights) for model in models])
        self.inputs = np.zeros((len(self.classes), SECOND_INPUTS), np.float32)
        self.inputs[:, N_CONTEXT:_FIRST] = np.concatenate([model.facts for model in models])
        self._first = _Products(models, views.edges, 0, views.pitch + 1)
        self._second = _Products(models, views.edges, views.pitch + 1, len(views.columns))
        self._biases = np.concatenate([model.biases for model in models])
        owns = np.split(np.concatenate([model.own for model in models]), len(views.fused_slots), 2)
        self.stages = []
        for k, (own, calibrator) in enumerate(zip(owns, (calibrators.first, calibrators.second), strict=False)):
            columns = slice(_FIRST + k * _STAGE, _FIRST + (k + 1) * _STAGE)
            self.inputs[:, columns][:, _SCORES:-1] = np.arcsinh(own).reshape(len(own), 3 * SLOTS)
            self.stages.append(_Stage(calibrator, self.inputs, columns, k * SLOTS, own[:, 0], self.classes))

    def first_scores(self, rows: np.ndarray) -> np.ndarray:
        """(n_rows, n_heads, n_slots). The second stage's slots still lack its own part."""
        return self._first(rows) + self._biases

    def rest(self) -> None:
        for stage in self.stages:
            stage.forget()

    def first_stage(self, scores: np.ndarray, context: np.ndarray) -> np.ndarray:
        """One tick's `first_scores` and context -> each class's log-odds."""
        return self.stages[0].step(scores, context)

    def second_stage(self, scores: np.ndarray, context: np.ndarray, row: np.ndarray) -> np.ndarray:
        """After `first_stage`, for the same tick."""
        return self.stages[1].step(scores + self._second(row)[0], context)

    def skip_second_stage(self) -> None:
        for stage in self.stages[1:]:  # there is none without YAMNet
            stage.forget()


class LabelScorer:
    """The classes that have labels. After a step, `inputs` holds what the calibrator read, one row for each label."""

    def __init__(self, models: Sequence[EventModel], views: Views, calibrators: Calibrators) -> None:
        self.classes = np.repeat(np.arange(len(models)), [len(model.labels) for model in models])
        self._labels = np.concatenate([model.labels for model in models])
        rare, self._spread = views.label_tails[:, self._labels]
        self._rare = np.minimum(rare, _HIGHEST_TAIL)
        self.inputs = np.zeros((len(self._labels), LABEL_INPUTS), np.float32)
        columns, own = slice(N_CONTEXT, LABEL_INPUTS), np.zeros_like(self.inputs[:, :SLOTS])
        self._stage = _Stage(calibrators.label, self.inputs, columns, 0, own, self.classes)

    def rest(self) -> None:
        self._stage.forget()

    def step(self, row: np.ndarray, context: np.ndarray) -> np.ndarray:
        logits = row[0, -N_LABELS:]
        own, (tenth, best) = logits[self._labels], np.sort(logits)[[-10, -1]]
        scores = own / 3, (own - best) / 3, (own - tenth) / 3, (own - self._rare) / self._spread
        return self._stage.step(np.stack(scores, 1, dtype=np.float32), context)


class Cascade:
    """Both scorers on one stream. `asked` says whether the last step ran YAMNet."""

    def __init__(self, models: Sequence[EventModel], views: Views, calibrators: Calibrators) -> None:
        self.heads = HeadScorer(models, views, calibrators) if any(len(one.weights) for one in models) else None
        self.labels = LabelScorer(models, views, calibrators) if any(len(one.labels) for one in models) else None
        self.low, self._high = calibrators.doubt  # log-odds, counted from the threshold
        self._has_yamnet = bool(views.yamnet)
        self._silent = self._label_odds = np.full(len(models), SILENT)
        self.asked = self._label_in_doubt = False

    def rest(self) -> None:
        """A tick in which nothing sounds."""
        for scorer in (self.heads, self.labels):
            if scorer:
                scorer.rest()
        self.asked = self._label_in_doubt = False

    def skim(
        self, scores: np.ndarray, contexts: np.ndarray, awake: np.ndarray, bounds: np.ndarray, odds: np.ndarray
    ) -> int:
        """Do the steps and rests of the leading ticks on which no class passes its bound, and return their number.

        It is for classes without labels, and for bounds under the band of doubt. It raises `odds` in place.
        """
        assert self.heads
        if n_done := self.heads.stages[0].scan(scores, contexts, awake, bounds, odds):
            self.heads.skip_second_stage()
            self.asked = False
        return n_done

    def step(
        self,
        scores: np.ndarray,
        context: np.ndarray,
        second_stage: Callable[[], np.ndarray],
        thresholds: np.ndarray,
        is_open: np.ndarray,
    ) -> np.ndarray:
        """Each class's log-odds. `thresholds` are those that now count: lower ones for the events that are open."""
        odds = self.heads.first_stage(scores, context) if self.heads else self._silent
        # YAMNet's window is two ticks long, so for labels every second tick leaves no sound unheard.
        self.asked = bool(self.labels) and (self._label_in_doubt or not self.asked)
        if self._has_yamnet and not self.asked:
            self.asked = self._in_doubt(odds - thresholds, np.where(is_open, 0, self._high))
        if self.asked:
            row = second_stage()
            if self.heads:
                # What the first stage is sure of stands, as it would if no other class had asked.
                sure = np.where(odds >= self._high, odds, SILENT)
                odds = np.maximum(sure, self.heads.second_stage(scores, context, row))
            if self.labels:
                self._label_odds = self.labels.step(row, context)
                self._label_in_doubt = self._in_doubt(self._label_odds - thresholds, 0)
        elif self.heads:
            self.heads.skip_second_stage()
        return np.maximum(odds, self._label_odds)

    def _in_doubt(self, margins: np.ndarray, high: np.ndarray | float) -> bool:
        return bool(np.count_nonzero((margins > self.low) & (margins < high)))

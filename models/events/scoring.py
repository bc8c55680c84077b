"""From one tick's views to each class's log-odds: a cascade in which YAMNet is asked only in doubt."""

from collections.abc import Callable, Sequence

import numpy as np

from ...kernels.products import mixed_products
from ...kernels.score_history import FAR, PAST, VALUES, advance
from .calibrators import N_CONTEXT, Calibrators
from .model import N_FACTS, EventModel
from .views import SLOTS, Views
from .yamnet import N_LABELS

SILENT = np.float32(-20)  # the log-odds of a class that is not scored
_HIGHEST_TAIL = np.float32(-1.5)  # a logit; the tail of a common label such as Speech is mostly its own sound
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


class _StageInputs:
    """One stage's columns of a calibrator's inputs, and the past that they need."""

    def __init__(self, inputs: np.ndarray, columns: slice, own: np.ndarray) -> None:
        self._inputs, self._first, self._flag = inputs, columns.start, inputs[:, columns.stop - 1]
        self._own, self._past = np.ascontiguousarray(own), np.full((len(inputs), SLOTS, PAST), FAR)
        self.has_past = False

    def forget(self) -> None:
        if self.has_past:
            self._past[:], self.has_past = FAR, False

    def push(self, scores: np.ndarray) -> None:
        advance(scores, self._own, self._past, self._inputs, self._first)
        self._flag[:], self.has_past = self.has_past, True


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
        self._calibrators, self._stages = calibrators, []
        self._first = _Products(models, views.edges, 0, views.pitch + 1)
        self._second = _Products(models, views.edges, views.pitch + 1, len(views.columns))
        self._biases = self._scores = np.concatenate([model.biases for model in models])
        stages = np.split(np.concatenate([model.own for model in models]), len(views.fused_slots), 2)
        for first, own in zip((_FIRST, FIRST_INPUTS), stages, strict=False):
            self.inputs[:, first + _SCORES : first + _STAGE - 1] = np.arcsinh(own).reshape(len(own), 3 * SLOTS)
            self._stages.append(_StageInputs(self.inputs, slice(first, first + _STAGE), own[:, 0]))

    def first_scores(self, rows: np.ndarray) -> np.ndarray:
        """(n_rows, n_heads, n_slots). The second stage's slots still lack its own part."""
        return self._first(rows) + self._biases

    def rest(self) -> None:
        for stage in self._stages:
            stage.forget()

    def first_stage(self, scores: np.ndarray, context: np.ndarray) -> np.ndarray:
        """One tick's `first_scores` and context -> each head's log-odds."""
        self.inputs[:, :N_CONTEXT] = context[self.classes]
        self._scores = scores
        self._stages[0].push(scores[:, :SLOTS])
        return self._calibrators.first(self.inputs)

    def second_stage(self, row: np.ndarray) -> np.ndarray:
        self._stages[1].push((self._scores + self._second(row)[0])[:, SLOTS:])
        return self._calibrators.second(self.inputs)

    def skip_second_stage(self) -> None:
        self._stages[-1].forget()


class LabelScorer:
    """The classes that have labels. After a step, `inputs` holds what the calibrator read, one row for each label."""

    def __init__(self, models: Sequence[EventModel], views: Views, calibrators: Calibrators) -> None:
        self.classes = np.repeat(np.arange(len(models)), [len(model.labels) for model in models])
        self._labels = np.concatenate([model.labels for model in models])
        rare, self._spread = views.label_tails[:, self._labels]
        self._rare = np.minimum(rare, _HIGHEST_TAIL)
        self._calibrator, self.inputs = calibrators.label, np.zeros((len(self._labels), LABEL_INPUTS), np.float32)
        self._stage = _StageInputs(self.inputs, slice(N_CONTEXT, LABEL_INPUTS), np.zeros_like(self.inputs[:, :SLOTS]))

    def rest(self) -> None:
        self._stage.forget()

    def step(self, row: np.ndarray, context: np.ndarray) -> np.ndarray:
        logits = row[0, -N_LABELS:]
        own, (tenth, best) = logits[self._labels], np.sort(logits)[[-10, -1]]
        self.inputs[:, :N_CONTEXT] = context[self.classes]
        self._stage.push(np.stack([own / 3, (own - best) / 3, (own - tenth) / 3, (own - self._rare) / self._spread], 1))
        return self._calibrator(self.inputs)


class Cascade:
    """Both scorers on one stream. `asked` says whether the last step ran YAMNet."""

    def __init__(self, models: Sequence[EventModel], views: Views, calibrators: Calibrators) -> None:
        self.heads = HeadScorer(models, views, calibrators) if any(len(one.weights) for one in models) else None
        self.labels = LabelScorer(models, views, calibrators) if any(len(one.labels) for one in models) else None
        self._low, self._high = calibrators.doubt
        self._has_yamnet, self._n_classes = bool(views.yamnet), len(models)
        self.head_odds = self._label_odds = np.empty(0, np.float32)
        self.asked = self._label_in_doubt = False

    def rest(self) -> None:
        """A tick in which nothing sounds."""
        for scorer in (self.heads, self.labels):
            if scorer:
                scorer.rest()
        self.asked = self._label_in_doubt = False

    def step(
        self,
        scores: np.ndarray | None,
        context: np.ndarray,
        second_stage: Callable[[], np.ndarray],
        thresholds: np.ndarray,
        is_open: np.ndarray,
    ) -> np.ndarray:
        """Each class's log-odds. `thresholds` are those that now count: lower ones for the events that are open."""
        # YAMNet's window is two ticks long, so for labels every second tick leaves no sound unheard.
        ask = bool(self.labels) and (self._label_in_doubt or not self.asked)
        if self.heads and scores is not None:
            self.head_odds = self.heads.first_stage(scores, context)
            if self._has_yamnet and not ask:
                margins = self._best(self.heads.classes, self.head_odds) - thresholds
                ask = bool(((margins > self._low) & (margins < np.where(is_open, 0, self._high))).any())
        row, self.asked = second_stage() if ask else None, ask
        odds = np.full(self._n_classes, SILENT)
        if self.heads:
            if row is not None:
                # What the first stage is sure of stands, as it would if no other class had asked.
                sure = np.where(self.head_odds >= self._high, self.head_odds, SILENT)
                self.head_odds = np.maximum(sure, self.heads.second_stage(row))
            elif self._has_yamnet:
                self.heads.skip_second_stage()
            np.maximum.at(odds, self.heads.classes, self.head_odds)
        if self.labels:
            if row is not None:
                self._label_odds = self.labels.step(row, context)
                margins = self._best(self.labels.classes, self._label_odds) - thresholds
                self._label_in_doubt = bool(((margins > self._low) & (margins < 0)).any())
            np.maximum.at(odds, self.labels.classes, self._label_odds)
        return odds

    def _best(self, classes: np.ndarray, odds: np.ndarray) -> np.ndarray:
        best = np.full(self._n_classes, SILENT)
        np.maximum.at(best, classes, odds)
        return best

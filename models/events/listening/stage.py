"""The streaming stage: whole ticks in, starts and ends out."""

from collections.abc import Mapping

import numpy as np

from ....kernels.bands import N_BANDS
from ....kernels.timing import TICK_HOPS
from ...decisions import EndReason, EventEnd, EventStart
from ..encoding.front_end import Features, FrontEnd
from ..encoding.views import Views, ViewStream
from ..model import ClassSettings
from .arbiter import Arbiter
from .labels import LabelScorer
from .occurrences import Occurrences
from .rule import Rule, shipped_rule
from .scoring import Scorer
from .ticks import Ticks, ViewSource

SILENT = np.float32(-20)  # the log-odds of a class that is not scored
_NEAR = 2.0  # log-odds under the threshold


class EventStage:
    """`ticks_asked` counts the ticks on which YAMNet ran.

    Of the last push, `ticks` has the views, `confidences` is (n_hops, n_classes), and `scores` is
    (n_ticks, 2, n_classes): the log-odds with no hysteresis or arbitration, and whether the class is then open.
    """

    def __init__(self, views: Views, classes: Mapping[str, ClassSettings], rule: Rule | None = None) -> None:
        self._views, self._classes, self._rule = views, classes, rule or shipped_rule(views)
        self.reset()

    def reset(self) -> None:
        self._front_end, self._stream = FrontEnd(), ViewStream(self._views)
        self._last_levels = np.zeros((TICK_HOPS, N_BANDS), np.float32)
        self._hops = self.ticks_asked = 0
        self._listen_for(self._classes)

    def _listen_for(self, classes: Mapping[str, ClassSettings]) -> None:
        self._classes, self._models = classes, [settings.model for settings in classes.values()]
        self._trackers = [Occurrences(name, settings) for name, settings in classes.items()]
        self._scorer = Scorer(self._models, self._views, self._rule)
        self._arbiter = Arbiter(self._scorer.most_explained, self._scorer.patience)
        self._labels = LabelScorer(self._models, self._views) if any(len(one.labels) for one in self._models) else None
        self._has_heads = any(len(model.heads) for model in self._models)
        self._label_vetoes = np.array([len(one.labels) and one.heads["is_veto"].any() for one in self._models], bool)
        self._thresholds = np.array([settings.threshold_odds for settings in classes.values()], np.float32)
        self._near = np.zeros(len(classes), np.int64)  # ticks in a row
        self._is_open, self._is_held, self._busy = *np.zeros((2, len(classes)), np.bool_), set[int]()
        self._last_odds = np.full(len(classes), SILENT)
        self.confidences = np.zeros((0, len(classes)), np.float32)

    def set_classes(self, classes: Mapping[str, ClassSettings]) -> list[EventEnd]:
        """Change the classes without forgetting the recent audio."""
        cut_short = {tracker.name for tracker in self._trackers if tracker.is_busy}
        ends, old = self.close("reload"), {tracker.name: tracker for tracker in self._trackers}
        scorers, models = (self._scorer, self._labels), self._models
        self._listen_for(classes)
        if list(map(id, models)) == list(map(id, self._models)):
            self._scorer, self._labels = scorers  # with their scores of the last tick
        by_model = dict(zip(map(id, models), old.values(), strict=True))  # a class that was renamed keeps its model
        for k, tracker in enumerate(self._trackers):
            if before := old.get(tracker.name) or by_model.get(id(self._models[k])):
                tracker.carry_on_from(before, self._last_levels.max(0) if before.name in cut_short else None)
                self._busy.add(k)
        return ends

    def close(self, reason: EndReason) -> list[EventEnd]:
        ends = [end for tracker in self._trackers if (end := tracker.close(self._hops, reason))]
        for k in list(self._busy):
            self._note_state(k)
        return ends

    def push(self, samples: np.ndarray, power: np.ndarray) -> list[EventStart | EventEnd]:
        features = self._front_end.push(samples, power)
        self._stream.push(features)
        return self.hear(features, self._stream)

    def hear(self, features: Features, stream: ViewSource) -> list[EventStart | EventEnd]:
        """What `push` does after the front end. Fitting the rule calls it with views that were stored."""
        ticks, decisions = Ticks(features, stream, eager=self._has_heads), []
        odds = np.full((1 + len(features.awake), len(self._models)), SILENT)
        odds[0] = self._last_odds
        self.ticks, self.scores = ticks, np.full((len(features.awake), 2, len(self._models)), SILENT)
        for tick, is_awake in enumerate(features.awake.tolist()):
            self._hops += TICK_HOPS
            # A steady sound stops standing out, so an open event keeps the encoders running.
            if is_awake or self._busy or self._arbiter.waiting:
                decisions += self._step(ticks, tick, odds[1 + tick])
            else:
                self._rest()
        self._last_odds, self._last_levels = odds[-1], features.levels[-TICK_HOPS:]
        self.ticks_asked += len(ticks.second_stages)
        # Hold each score until the next tick.
        self.confidences = (1 / (1 + np.exp(-odds))).repeat(TICK_HOPS, 0)[1 : 1 - TICK_HOPS]
        return decisions

    def _rest(self) -> None:
        for part in (self._scorer, self._arbiter, self._labels):
            if part:
                part.rest()
        self._near[:] = 0

    def _step(self, ticks: Ticks, tick: int, odds: np.ndarray) -> list[EventStart | EventEnd]:
        """Fills `odds`, which stay SILENT for a class that passes its threshold and may not start."""
        if self._labels:
            odds[:] = self._labels.step(ticks, tick, self._thresholds, self._is_held)
        slope, self.scores[tick, 0] = self._rule.slope, odds
        if self._has_heads:
            refine = bool((self._label_vetoes & (odds > self._thresholds - _NEAR)).any())
            scores = self._scorer.step(ticks, tick, self._thresholds / slope, self._is_held, refine)
            self._arbiter.hear(scores, self._is_open)
            self.scores[tick, 0] = np.maximum(odds, self._scorer.sureness * slope)
            np.maximum(odds, scores.margins * slope, out=odds)
        odds.clip(SILENT, -SILENT, out=odds)
        self._near = (self._near + 1) * (odds >= self._thresholds - _NEAR) * ticks.features.awake[tick]
        passing = np.flatnonzero((odds >= self._thresholds) & ~self._is_open).tolist()
        admitted = {}
        if passing or self._arbiter.waiting:
            admitted = self._arbiter.admit({k: float(odds[k]) for k in passing}, self._thresholds / slope)
            odds[passing], odds[list(admitted)] = SILENT, list(admitted.values())
        decisions = []
        for k in sorted(self._busy.union(admitted)):
            if decision := self._trackers[k].step(self._hops, float(odds[k]), ticks.levels(tick), int(self._near[k])):
                decisions.append(decision)
            self._note_state(k)
        self.scores[tick, 1] = self._is_open
        return decisions

    def _note_state(self, k: int) -> None:
        tracker = self._trackers[k]
        self._is_open[k], self._is_held[k] = tracker.is_open, tracker.is_held
        (self._busy.add if tracker.is_busy else self._busy.discard)(k)

"""The streaming stage: whole ticks in, starts and ends out."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from ....kernels.bands import N_BANDS
from ....kernels.products import row_products
from ....kernels.timing import TICK_HOPS
from ...decisions import EndReason, EventEnd, EventStart
from ..encoding.front_end import LOOK_BACK, Features, FrontEnd
from ..encoding.views import CALIBRATORS, Views, ViewStream
from ..model import ClassSettings
from .arbiter import Arbiter
from .calibrators import read_calibrators
from .context import context
from .occurrences import Occurrences
from .scoring import SILENT, Cascade

_NEAR = 2.0  # log-odds under the threshold
_MEAN_OVER_MINIMUM = 1.5  # a floor is a minimum, and the room's mean power lies above it


class _Block:
    """What one push needs, each part computed on first use. The first stage runs on all awake ticks at once."""

    def __init__(self, features: Features, stream: ViewStream, cascade: Cascade, bands: np.ndarray) -> None:
        self._features, self._stream, self._heads, self._bands = features, stream, cascade.heads, bands
        self._known, width = features.awake & bool(self._heads), stream.first_width
        if len(ticks := self._known.nonzero()[0]) == len(self._known):
            self._rows = stream.first_stage(ticks)
        else:
            self._rows = np.zeros((len(self._known), width), np.float32)
            self._rows[ticks] = stream.first_stage(ticks) if len(ticks) else 0
        self.scores = self._heads.first_scores(self._rows) if self._heads else self._rows[:, :0]

    def row(self, tick: int) -> np.ndarray:
        """This also fills in the tick's `scores`."""
        if not self._known[tick]:
            self._rows[tick], self._known[tick] = self._stream.first_stage(np.array([tick])), True
            if self._heads:
                self.scores[tick] = self._heads.first_scores(self._rows[tick, None])
        return self._rows[tick]

    @cached_property
    def context(self) -> np.ndarray:
        return context(self._features, self._bands)

    def levels(self, tick: int, k: int) -> tuple[list[float], float]:
        """The power in a class's bands of the hops up to the tick's end, and that of the room."""
        levels = self._features.levels[tick * TICK_HOPS :][: LOOK_BACK + TICK_HOPS]
        floor = self._features.long_floors[tick * TICK_HOPS][None]
        *powers, room = row_products(np.concatenate([levels, floor]), self._bands[k][None])[:, 0].tolist()
        return powers, _MEAN_OVER_MINIMUM * room


class EventStage:
    """`confidences` is (n_hops, n_classes), for the last push. `ticks_asked` counts those on which YAMNet ran."""

    def __init__(self, views: Views, classes: Mapping[str, ClassSettings]) -> None:
        self._views, self._classes = views, classes
        self.reset()

    def reset(self) -> None:
        self._front_end, self._stream = FrontEnd(), ViewStream(self._views)
        self._last_levels = np.zeros((TICK_HOPS, N_BANDS), np.float32)
        self._hops = self.ticks_asked = 0
        self._listen_for(self._classes)

    def _listen_for(self, classes: Mapping[str, ClassSettings]) -> None:
        self._classes, self._models = classes, [settings.model for settings in classes.values()]
        self._trackers = [Occurrences(name, settings) for name, settings in classes.items()]
        self._cascade = Cascade(self._models, self._views, read_calibrators(self._views.builtin / CALIBRATORS))
        self._bands = np.array([model.bands for model in self._models], np.float32)
        self._thresholds = np.array([tracker.threshold for tracker in self._trackers], np.float32)
        self._near = np.zeros(len(classes), np.int64)  # ticks in a row
        self._is_open = np.zeros(len(classes), np.bool_)
        self._arbiter, self._busy = Arbiter(self._models), set[int]()
        self._held = np.full(len(classes), SILENT)
        self.confidences = np.zeros((0, len(classes)), np.float32)

    def set_classes(self, classes: Mapping[str, ClassSettings]) -> list[EventEnd]:
        """Change the classes without forgetting the recent audio."""
        cut_short = {tracker.name for tracker in self._trackers if tracker.is_busy}
        ends, old = self.close("reload"), {tracker.name: tracker for tracker in self._trackers}
        cascade, models = self._cascade, self._models
        self._listen_for(classes)
        if list(map(id, models)) == list(map(id, self._models)):
            self._cascade = cascade  # with its scores of the last second
        for k, tracker in enumerate(self._trackers):
            if tracker.name in old:
                level = float(self._bands[k] @ self._last_levels.max(0)) if tracker.name in cut_short else 0
                tracker.carry_on_from(old[tracker.name], level)
                self._busy.add(k)
        return ends

    def close(self, reason: EndReason) -> list[EventEnd]:
        ends = [end for tracker in self._trackers if (end := tracker.close(self._hops, reason))]
        for k in list(self._busy):
            self._note_state(k)
        return ends

    @property
    def is_alert(self) -> bool:
        """Whether an event is open, or was near on the last tick."""
        return bool(self._busy or np.count_nonzero(self._near))

    def push(self, samples: np.ndarray, power: np.ndarray) -> list[EventStart | EventEnd]:
        features = self._front_end.push(samples, power)
        self._stream.push(features)
        n_ticks, decisions, tick = len(features.awake), [], 0
        odds = np.empty((1 + n_ticks, len(self._models)), np.float32)
        odds[0], odds[1:] = self._held, SILENT
        if self._busy or self._arbiter.waiting or np.count_nonzero(features.awake):
            block = _Block(features, self._stream, self._cascade, self._bands)
            while tick < n_ticks and (tick := tick + self._skim(block, features.awake, tick, odds[1:])) < n_ticks:
                # A steady sound stops standing out, so an open event keeps the encoders running.
                if features.awake[tick] or self._busy or self._arbiter.waiting:
                    odds[1 + tick] = self._score(block, tick)
                    decisions += self._decide(block, tick, odds[1 + tick])
                else:
                    self._rest()
                tick += 1
        else:
            self._rest()
        self._hops += n_ticks * TICK_HOPS
        self._held, self._last_levels = odds[-1], features.levels[-TICK_HOPS:]
        # Hold each score until the next tick.
        self.confidences = (1 / (1 + np.exp(-odds))).repeat(TICK_HOPS, 0)[1 : 1 - TICK_HOPS]
        return decisions

    def _rest(self) -> None:
        self._cascade.rest()
        self._near[:] = 0

    def _skim(self, block: _Block, awake: np.ndarray, tick: int, odds: np.ndarray) -> int:
        """On most ticks no class comes near, and one call does them all. Returns how many."""
        if self._busy or self._arbiter.waiting or self._cascade.labels:
            return 0
        bounds = self._thresholds + np.float32(min(self._cascade.low, -_NEAR) if self._views.yamnet else -_NEAR)
        n_done = self._cascade.skim(block.scores[tick:], block.context[tick:], awake[tick:], bounds, odds[tick:])
        if n_done:
            self._near[:] = 0
        return n_done

    def _score(self, block: _Block, tick: int) -> np.ndarray:
        if self._cascade.heads:
            block.row(tick)
        odds = self._cascade.step(
            block.scores[tick],
            block.context[tick],
            lambda: self._stream.second_stage(np.array([tick])),
            self._thresholds,
            self._is_open,
        )
        self.ticks_asked += self._cascade.asked
        return np.minimum(odds, -SILENT)

    def _decide(self, block: _Block, tick: int, odds: np.ndarray) -> list[EventStart | EventEnd]:
        """Lowers `odds` in place for what is vetoed or explained by another class."""
        self._arbiter.hold_over(odds)
        self._near = (self._near + 1) * (odds >= self._thresholds - _NEAR)
        passing = (odds >= self._thresholds).nonzero()[0].tolist()
        # A labelled class alone needs the first stage only for its vetoes.
        if passing and (self._cascade.heads or any(len(self._models[k].vetoes) for k in passing)):
            self._arbiter.judge(block.row(tick), odds, passing, self._is_open)
        decisions, hops = [], self._hops + (tick + 1) * TICK_HOPS
        for k in sorted(self._busy.union(passing)):
            if decision := self._trackers[k].step(hops, float(odds[k]), *block.levels(tick, k), int(self._near[k])):
                decisions.append(decision)
            self._note_state(k)
        return decisions

    def _note_state(self, k: int) -> None:
        tracker = self._trackers[k]
        self._thresholds[k], self._is_open[k] = tracker.threshold, tracker.is_open
        (self._busy.add if tracker.is_busy else self._busy.discard)(k)

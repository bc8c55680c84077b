"""The log-odds of the classes that are named by labels."""

from collections.abc import Sequence

import numpy as np

from ....kernels.timing import HOP_FRAMES, RATE, TICK, TICK_HOPS
from ..audioset import BACKGROUNDS, CO_ALARM, HOUSEHOLD, LABELS, SCORED_AS, SMOKE_ALARM
from ..encoding.views import Views
from ..model import EventModel
from .alarms import RHYTHMS, RhythmDetector, has_rhythm
from .changes import ChangeGate
from .label_heads import AT_REST, LabelHeads, smoothed
from .ticks import Ticks

_TICK_FRAMES = TICK_HOPS * HOP_FRAMES
_HYSTERESIS = 4.0  # an open event needs this much less than a new one
_NEAR = 1.0  # log-odds under the threshold, from which a sound is followed though it is steady
_REACH = 4.0
_LASTING_TICKS = 4
_JUST_UNDER = 0.1  # how far under its threshold a label is kept while it may not start
_MEMORY_TICKS = 4  # a sound's tail is like many things, so a rival's score counts for this long
_RHYTHM_ODDS = 6.0  # over the threshold of any sensitivity
_ALARM_TICKS, _ALARM_GAP_TICKS = 13, 4  # an appliance stops beeping within six seconds, and an alarm goes on


class LabelScorer:
    """It works on pairs of a class and one of its labels."""

    def __init__(self, models: Sequence[EventModel], views: Views) -> None:
        labels = np.concatenate([model.labels for model in models])
        self._classes = np.repeat(np.arange(len(models)), [len(model.labels) for model in models])
        self._heads = LabelHeads(labels, views.builtin)
        names = np.array([SCORED_AS.get(LABELS[label], "") for label in labels])
        self._is_smoke, self._is_co = names == SMOKE_ALARM, names == CO_ALARM
        self._rhythms = [(rhythm, names == name) for name, rhythm in RHYTHMS.items() if name in names]
        self._detector = RhythmDetector()
        kin = np.array([HOUSEHOLD[name].kin if name else "" for name in names])
        # Whether the label of a column can keep that of a row from starting. Nothing holds back an alarm.
        self._rivals = (kin[:, None] == kin) & (kin != "") & (names[:, None] != names) & ~np.isin(names, BACKGROUNDS)
        self._rivals &= (self._classes[:, None] != self._classes) & ~(self._is_smoke | self._is_co)[:, None]
        self._recent = np.full((_MEMORY_TICKS, len(labels)), AT_REST)
        self._now, self._before = self._recent[:2].copy()
        self._is_noise, self._gate, self._tick = kin == "noise", ChangeGate(), 0
        self._asked = -1  # the last tick on which YAMNet ran
        self._run_first, self._run_last, self._rhythm_until = np.full((3, len(labels)), -np.inf)  # ticks

    def rest(self) -> None:
        """A tick in which nothing sounds."""
        self._tick += 1
        self._before[:] = self._recent[self._tick % _MEMORY_TICKS] = AT_REST
        self._detector.rest()
        self._gate.rest()

    def step(self, ticks: Ticks, tick: int, thresholds: np.ndarray, is_held: np.ndarray) -> np.ndarray:
        """Each class's log-odds, with hysteresis for those that are open and `is_held`; -inf if it has no label."""
        self._tick += 1
        needed, held = thresholds[self._classes], is_held[self._classes]
        frames = slice(tick * _TICK_FRAMES, (tick + 1) * _TICK_FRAMES)
        has_risen = self._gate.push(ticks.features.bands[frames])
        if not has_risen and not (self._before > needed - _HYSTERESIS * held - _NEAR).any():
            self._now = self._before = np.full_like(self._now, AT_REST)
        # Every second window covers all the audio. Those between are for a new sound that has come within reach.
        elif self._tick > self._asked + 1 or (has_risen and (self._now > needed - _REACH).any()):
            (self._now,), self._asked = self._heads(ticks.second_stage(tick)), self._tick
        self._before = smoothed(self._now, self._before, self._heads.carries)
        odds = self._before.copy()
        if self._gate.run < _LASTING_TICKS:  # or any bump would have the room's own noise heard as a tap or a motor
            np.minimum(odds, needed - _JUST_UNDER, out=odds, where=self._is_noise & ~held)
        self._recent[self._tick % _MEMORY_TICKS] = odds
        if self._rhythms:
            self._detector.push(ticks.features.power[frames])
            self._hear_alarms(odds, needed, held, has_risen)
            np.maximum(self._recent[self._tick % _MEMORY_TICKS], odds, out=self._recent[self._tick % _MEMORY_TICKS])
        peaks = self._recent.max(0)
        is_beaten = (self._rivals & (peaks >= needed) & (peaks > peaks[:, None])).any(1)
        np.minimum(odds, needed - _JUST_UNDER, out=odds, where=is_beaten & ~held)
        np.maximum(odds, needed, out=odds, where=held & (odds > needed - _HYSTERESIS))
        best = np.full(len(thresholds), -np.inf, np.float32)
        np.maximum.at(best, self._classes, odds)
        return best

    def _hear_alarms(self, odds: np.ndarray, needed: np.ndarray, held: np.ndarray, has_risen: bool) -> None:
        """Overwrites their `odds`. An alarm is its standard rhythm; a smoke alarm is also YAMNet's, if it goes on."""
        passes = odds >= needed - _HYSTERESIS / 2
        self._run_first[passes & (self._tick - self._run_last > _ALARM_GAP_TICKS)] = self._tick
        self._run_last[passes] = self._tick
        is_brief = self._is_smoke & ~held & (~passes | (self._tick - self._run_first < _ALARM_TICKS))
        np.minimum(odds, needed - _JUST_UNDER, out=odds, where=is_brief)
        odds[self._is_co] = AT_REST
        envelopes = self._detector.envelopes() if has_risen or held.any() else []
        for rhythm, own in self._rhythms:
            if any(has_rhythm(envelope, rhythm) for envelope in envelopes):
                odds[own], self._rhythm_until[own] = _RHYTHM_ODDS, self._tick + rhythm.cycle_s * RATE / TICK
        odds[held & (self._tick < self._rhythm_until)] = _RHYTHM_ODDS

"""Samples in, decisions out. It has no clock, thread or socket: time is the count of samples."""

from collections.abc import Iterable
from dataclasses import replace
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np

from ..audio.conditioning import without_nonsense
from ..kernels.spectrum import SpectrumStream
from ..kernels.timing import HOP, TICK
from .decisions import UNKNOWN_SCENE, Decision, EndReason, EventEnd, SceneChange
from .model_set import ModelSet

if TYPE_CHECKING:
    from .events.asking.sounds import Sound, SoundCutter
    from .events.listening.stage import EventStage
    from .scenes.stage import SceneStage

_BATCH = 64 * TICK  # spreads Python's overhead, and bounds memory
_RUN_OUT = 3 * TICK  # silence after which every detector has seen the whole of a last sound


class Pipeline:
    """How the audio is cut into blocks changes no decision. Decisions count samples from the start, gaps included.

    After each push, `confidences` is (n_hops, n_classes) for the hops that it completed, columns as in `names`.
    """

    def __init__(self, model_set: ModelSet) -> None:
        self.position = 0  # samples pushed or skipped
        self.scene: SceneChange | None = None  # the latest
        self.model_set = ModelSet()
        self.spectrum = SpectrumStream()
        self.events: EventStage | None = None
        self.scenes: SceneStage | None = None
        self._cutter: SoundCutter | None = None
        self._sounds: list[Sound] = []
        self._events_origin = self._scenes_origin = 0  # where each stage's own count began
        self._unfinished_tick = np.empty(0, np.float32)
        self.retrain(model_set)

    @property
    def names(self) -> list[str]:
        return [*self.model_set.events, *self.model_set.scenes]

    @property
    def thresholds(self) -> dict[str, float]:
        """The confidence at which each event fires."""
        return {name: settings.threshold for name, settings in self.model_set.events.items()}

    @property
    def heard(self) -> int:
        """The position at the end of the last whole tick."""
        return self.position - len(self._unfinished_tick)

    def push(self, samples: np.ndarray) -> list[Decision]:
        """Any number of 16 kHz mono samples."""
        self.position += len(samples)
        audio = np.concatenate([self._unfinished_tick, without_nonsense(samples)])
        n_whole = len(audio) // TICK * TICK
        self._unfinished_tick = audio[n_whole:].copy()
        self.confidences = np.empty(
            (n_whole // HOP, len(self.model_set.events) + len(self.model_set.scenes)), np.float32
        )
        decisions = []
        for first in range(0, n_whole, _BATCH):
            stop = min(first + _BATCH, n_whole)
            decisions += self._hear(audio[first:stop], self.confidences[first // HOP : stop // HOP])
        return decisions

    def skip(self, n_samples: int) -> list[Decision]:
        """A gap in the input: open events end, and listening starts afresh after it."""
        ends = self.close("input_lost")
        self.position += n_samples
        self._events_origin = self._scenes_origin = self.position
        self._unfinished_tick = np.empty(0, np.float32)
        for stage in (self.spectrum, self.events, self.scenes):
            if stage:
                stage.reset()
        self._renew_cutter()
        return ends

    def take_sounds(self) -> list["Sound"]:
        """Those that have ended since the last call, if the model set is `asking`."""
        sounds, self._sounds[:] = self._sounds.copy(), []
        return sounds

    def close(self, reason: EndReason) -> list[Decision]:
        """End the open events."""
        return _shifted(self.events.close(reason), self._events_origin) if self.events else []

    def finish(self) -> list[Decision]:
        """The input is over: hear out a sound at its very end, and end the open events. Push nothing afterwards."""
        audio = np.pad(self._unfinished_tick, (0, TICK - len(self._unfinished_tick) + _RUN_OUT))
        last = self._hear_events(audio, self.spectrum.push(audio))
        if self._cutter:
            self._cutter.finish()
        for sound in self._sounds:
            sound.stop = min(sound.stop, self.position)
        return [_cut_at(decision, self.position) for decision in last + self.close("stopped")]

    def retrain(self, model_set: ModelSet) -> list[Decision]:
        """Go on with other classes, from the next sample."""
        decisions = self._retrain_events(model_set, self.heard) + self._retrain_scenes(model_set, self.heard)
        self.model_set = model_set
        self._renew_cutter()
        self.confidences = np.empty((0, len(self.names)), np.float32)
        return decisions

    def _renew_cutter(self) -> None:
        self._cutter = None
        if self.model_set.asking and (views := self.model_set.views):
            from .events.asking.sounds import SoundCutter

            self._cutter = SoundCutter(views, self.model_set.events, self.heard, self._sounds)

    def _retrain_events(self, model_set: ModelSet, now: int) -> list[Decision]:
        old, new = self.model_set.views, model_set.views if model_set.events else None
        if self.events and old and new and old.fingerprint == new.fingerprint:
            return _shifted(self.events.set_classes(model_set.events), self._events_origin)
        ends = self.close("reload")
        self.events, self._events_origin = None, now
        if new:
            from .events.listening.stage import EventStage

            self.events = EventStage(new, model_set.events)
        return ends

    def _retrain_scenes(self, model_set: ModelSet, now: int) -> list[Decision]:
        old, new = self.model_set.scene_encoder, model_set.scene_encoder
        if not new:
            self.scenes = None
        elif self.scenes and old and old.views.fingerprint == new.views.fingerprint:
            self.scenes.set_classes(model_set.scenes)
        else:
            from .scenes.stage import SceneStage

            self.scenes, self._scenes_origin = SceneStage(model_set.scenes, new), now
        if self.scene and self.scene.name not in model_set.scenes:
            return self._changes([SceneChange(name=UNKNOWN_SCENE, confidence=1.0, at_sample=now, decided_sample=now)])
        return []

    def _hear(self, audio: np.ndarray, confidences: np.ndarray) -> list[Decision]:
        """Fills `confidences`."""
        if not (self.events or self.scenes or self._cutter):
            return []
        power, n_events = self.spectrum.push(audio), len(self.model_set.events)
        decisions = self._hear_events(audio, power)
        if self.events:
            confidences[:, :n_events] = self.events.confidences
        if self.scenes:
            decisions += self._changes(_shifted(self.scenes.push(audio, power), self._scenes_origin))
            confidences[:, n_events:] = self.scenes.confidences
        return sorted(decisions, key=attrgetter("decided_sample"))

    def _hear_events(self, audio: np.ndarray, power: np.ndarray) -> list[Decision]:
        decisions = _shifted(self.events.push(audio, power), self._events_origin) if self.events else []
        if self._cutter:
            self._cutter.hear(self.events, audio, power)
        return decisions

    def _changes(self, decisions: Iterable[Decision]) -> list[Decision]:
        """After a gap or a reload the stage names the scene again, which is no change."""
        changes: list[Decision] = []
        for decision in decisions:
            if isinstance(decision, SceneChange) and (not self.scene or decision.name != self.scene.name):
                self.scene = decision
                changes.append(decision)
        return changes


def _shifted(decisions: Iterable[Decision], origin: int) -> list[Decision]:
    """From a stage's count to the pipeline's. What a stage decides within a tick is known only at its end."""
    return [
        replace(d, at_sample=origin + d.at_sample, decided_sample=origin + -(-d.decided_sample // TICK) * TICK)
        for d in decisions
    ]


def _cut_at(decision: Decision, end: int) -> Decision:
    """Nothing happens after the end of the input."""
    excess = max(0, decision.at_sample - end)
    if excess and isinstance(decision, EventEnd):
        decision = replace(decision, duration_samples=max(0, decision.duration_samples - excess), reason="stopped")
    return replace(decision, at_sample=decision.at_sample - excess, decided_sample=min(decision.decided_sample, end))

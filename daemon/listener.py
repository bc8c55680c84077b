"""One input's audio through its own pipeline, on a time line that counts every outage and drop."""

import logging
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ..kernels.timing import RATE
from ..messages import SILENCE_DBFS, Event
from ..models.decisions import Decision, EndReason
from ..models.model_set import ModelSet
from .clips import ClipCutter
from .flow_watch import FlowWatch
from .logs import RepeatLimit
from .recent_audio import RecentAudio
from .reports import about
from .signal_watch import SignalWatch, only_zeros
from .sources.source import Block, Source

if TYPE_CHECKING:
    from .outputs import Outputs

_PUSHES_KEPT = 20  # ten seconds or more

log = logging.getLogger(__name__)
log.addFilter(RepeatLimit())


class Listener:
    """`on_change` is called when anything that a status shows has changed, but for the level."""

    def __init__(self, name: str | None, outputs: "Outputs", on_change: Callable[[], object]) -> None:
        from ..models.pipeline import Pipeline  # slow to import, so the enrolment thread has done it

        self.name, self.pipeline, self.audio = name, Pipeline(ModelSet()), RecentAudio()
        self.cutter = ClipCutter(self.audio)
        self.cuts_clips = False
        self.state = "starting"
        self.problem: str | None = None  # why it cannot hear
        self.dropped = 0  # samples
        self._outputs, self._on_change = outputs, on_change
        self._signal = SignalWatch()
        self.flow = FlowWatch(time.monotonic())
        self._heard_at: float | None = None  # by the monotonic clock
        self._interrupted = False
        self._confidences: deque[tuple[int, np.ndarray]] = deque(maxlen=_PUSHES_KEPT)

    @property
    def level_dbfs(self) -> float:
        return SILENCE_DBFS if self._interrupted else self._signal.level_dbfs

    def hear(self, block: Block, source: Source) -> None:
        now, gap, position = time.monotonic(), block.dropped, self.pipeline.position
        flowing_since = None if self._interrupted else self._heard_at
        if self._interrupted and self._heard_at:
            gap = max(0, round((now - self._heard_at) * RATE) - len(block.samples))
        if gap:
            self.interrupt("input_lost")  # first, since an end's time of day is worked out from the position
            self.pipeline.skip(gap)
            self.audio.skip(gap)
        self._heard_at, self._interrupted = now, False
        if flowing_since:
            self._watch_flow(flowing_since, now, len(block.samples) / RATE, position, source.stall_s)
        else:
            self.flow = FlowWatch(now)
            self._signal.note_opening()
        if self._signal.push(block.samples):
            source.reopen()
        if block.dropped:
            self.dropped += block.dropped
            text = about(self.name, "The machine was too slow, and %.1f s of audio were dropped.")
            log.warning(text, block.dropped / RATE)
            self._on_change()
        if self._signal.is_lost:
            self._enter("no_signal", only_zeros(source.name))
        elif self._enter("listening", None):
            log.info(about(self.name, "Listening to %s."), source.name)
        self._decide(block.samples)

    def lose(self, problem: str) -> None:
        flowing_since = None if self._interrupted else self._heard_at
        self.interrupt("input_lost")
        if flowing_since:
            self._outputs.recorder.backdate(self.name, flowing_since)
        self._enter("no_input", problem)

    def interrupt(self, reason: EndReason) -> None:
        """End the open events. The time until the next block is a gap."""
        if not self._interrupted:
            self._interrupted = True
            self._confidences.clear()
            self._announce(self.pipeline.close(reason))
            self._keep_clips(unfinished_too=True)

    def change_source(self) -> None:
        if self.state == "paused":  # so that a noise gate need not show itself again
            return
        self.interrupt("reload")
        self._signal = SignalWatch()
        if not self.problem:
            self._enter("starting", None)

    def set_paused(self, is_paused: bool) -> None:
        """A pause drops all of this input's audio that is in memory."""
        if is_paused == (self.state == "paused"):
            return
        if is_paused:
            self.interrupt("stopped")
            self.pipeline.skip(0)
            self.pipeline.scene = None
            self.audio.clear()
            self._outputs.clips.drop(lambda start: start.input == self.name)
            self._outputs.questions.drop_input(self.name)
        log.info(about(self.name, "Paused." if is_paused else "Resumed."))
        self._enter("paused" if is_paused else "starting", None)

    def retrain(self, model_set: ModelSet) -> None:
        self._confidences.clear()
        self._announce(self.pipeline.retrain(model_set))

    def finish(self) -> None:
        """A file or a pipe is over."""
        self._announce(self.pipeline.finish())

    def peaks(self, since: float) -> dict[str, float]:
        """Each class's highest confidence after that sample, or else its latest."""
        pushes = [one for position, one in self._confidences if position > since]
        pushes = pushes or [one for _, one in self._confidences][-1:]
        names = self.pipeline.names
        highest = np.concatenate([np.zeros((1, len(names))), *pushes]).max(axis=0)
        return dict(zip(names, highest.tolist(), strict=True))

    def _decide(self, samples: np.ndarray) -> None:
        self._announce(self.pipeline.push(samples))
        self.audio.append(samples)  # after the decisions, which should not wait for it
        if self.cutter.pending:
            self._keep_clips()
        if sounds := self.pipeline.take_sounds():
            events = self._outputs.publisher.recent.events
            self._outputs.questions.add(self.name, sounds, self.pipeline.position, events)
        if len(self.pipeline.confidences):
            self._confidences.append((self.pipeline.position, self.pipeline.confidences))

    def _watch_flow(self, then: float, now: float, heard_s: float, position: int, stall_s: float) -> None:
        """By the clock, since a source cannot report what it lost while it was frozen too."""
        if (missing_s := now - then - heard_s) > stall_s:
            self._outputs.recorder.miss(self.name, then, missing_s, position / RATE)
        elif changed_at := self.flow.push(now, now - then, heard_s, limit_s=stall_s + 1):
            self._outputs.recorder.backdate(self.name, changed_at)
            self._on_change()

    def _enter(self, state: str, problem: str | None) -> bool:
        """Returns whether that is a change."""
        if (state, problem) == (self.state, self.problem):
            return False
        self.state, self.problem = state, problem
        if problem:
            log.warning(about(self.name, problem))
        self._on_change()
        return True

    def _announce(self, decisions: list[Decision]) -> None:
        if not decisions:
            return
        since_heard = time.monotonic() - self._heard_at if self._heard_at else 0.0
        origin = time.time() - since_heard - self.pipeline.position / RATE  # afresh, since the clock can jump
        for decision in decisions:
            message = self._outputs.announce(self.name, decision, origin)
            if self.cuts_clips and isinstance(message, Event):
                self.cutter.note(message)
        self._on_change()

    def _keep_clips(self, unfinished_too: bool = False) -> None:
        for clip in self.cutter.take(unfinished_too):
            self._outputs.keep_clip(clip)

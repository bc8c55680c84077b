"""One source feeding one pipeline, on a time line that counts every outage and drop."""

import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..kernels.timing import RATE
from ..models.decisions import Decision
from ..models.model_set import ModelSet
from .history import History
from .logs import RepeatLimit
from .messages import SILENCE_DBFS
from .signal_watch import SignalWatch, only_zeros
from .sources.source import Block, Source

if TYPE_CHECKING:
    from ..models.pipeline import Pipeline

_PUSHES_KEPT = 20  # about ten seconds

log = logging.getLogger(__name__)
log.addFilter(RepeatLimit())


class Listener:
    """`announce` gets the decisions, and the Unix time of sample 0 by the clock as it stands."""

    def __init__(
        self, source: Source, pipeline: "Pipeline", history_s: float, announce: Callable[[list[Decision], float], None]
    ) -> None:
        self.source, self.pipeline, self.history = source, pipeline, History(history_s)
        self.state = "starting"
        self.problem: str | None = None  # why it cannot hear
        self.dropped = 0  # samples
        self._announce = announce
        self._signal = SignalWatch()
        self._heard_at: float | None = None  # by the monotonic clock
        self._interrupted = False
        self._confidences: deque[tuple[int, np.ndarray]] = deque(maxlen=_PUSHES_KEPT)

    @property
    def level_dbfs(self) -> float:
        return SILENCE_DBFS if self._interrupted else self._signal.level_dbfs

    def turn(self) -> None:
        if block := self.source.read():
            self._hear(block)
        elif self.source.problem:
            self._interrupt()
            self._enter("no_input", self.source.problem)

    def retrain(self, model_set: ModelSet) -> None:
        old = self.pipeline.model_set.encoders
        if old and model_set.encoders and old.fingerprint == model_set.encoders.fingerprint:
            model_set = replace(model_set, encoders=old)  # so that one copy stays in memory, not two
        self._confidences.clear()
        self._decide(self.pipeline.retrain(model_set))

    def switch(self, source: Source) -> None:
        self.source.close()
        self._decide(self.pipeline.close("reload"))
        self._interrupt()
        self.source, self._signal = source, SignalWatch()

    def stop(self) -> None:
        self._decide(self.pipeline.finish() if self.source.ended else self.pipeline.close("stopped"))
        self.state, self.problem = "stopped", None

    def peaks(self, since: float) -> dict[str, float]:
        """Each class's highest confidence after that sample, or else its latest."""
        pushes = [one for position, one in self._confidences if position > since] or [
            one for _, one in self._confidences
        ][-1:]
        names = self.pipeline.names
        highest = np.concatenate([np.zeros((1, len(names))), *pushes]).max(axis=0)
        return dict(zip(names, highest.tolist(), strict=True))

    def _hear(self, block: Block) -> None:
        now, gap = time.monotonic(), block.dropped
        if self._interrupted and self._heard_at:
            gap = max(0, round((now - self._heard_at) * RATE) - len(block.samples))
        if block.dropped:
            self.dropped += block.dropped
            log.warning("The machine was too slow, and %.1f s of audio were dropped.", block.dropped / RATE)
        if gap:
            self._interrupt()  # first, since an end's time of day is worked out from the position
            self.pipeline.skip(gap)
            self.history.skip(gap)
        self._heard_at, self._interrupted = now, False
        if self._signal.push(block.samples):
            self.source.reopen()
        if self._signal.is_lost:
            self._enter("no_signal", only_zeros(self.source.name))
        else:
            self._enter("listening", None)
        self._decide(self.pipeline.push(block.samples))
        self.history.append(block.samples)  # after the decisions, which are in a hurry
        if len(self.pipeline.confidences):
            self._confidences.append((self.pipeline.position, self.pipeline.confidences))

    def _interrupt(self) -> None:
        if not self._interrupted:
            self._interrupted = True
            self._confidences.clear()
            self._decide(self.pipeline.close("input_lost"))

    def _enter(self, state: str, problem: str | None) -> None:
        if (state, problem) == (self.state, self.problem):
            return
        self.state, self.problem = state, problem
        if problem:
            log.warning(problem)
        else:
            log.info("Listening to %s.", self.source.name)
        self._announce([], 0.0)

    def _decide(self, decisions: list[Decision]) -> None:
        if decisions:
            since_heard = time.monotonic() - self._heard_at if self._heard_at else 0.0
            self._announce(decisions, time.time() - since_heard - self.pipeline.position / RATE)
            for decision in decisions:
                self.history.note(decision)

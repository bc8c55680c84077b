"""Turns what one run publishes into its history: events, scenes and outages, each with a start and a duration."""

import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import msgspec

from ..errors import EarmarkError
from ..messages import Event, Scene, to_json
from ..models.decisions import UNKNOWN_SCENE
from ..store.history.reader import History, Occurrence
from ..store.history.writer import HistoryWriter
from .backlog import MAX_EVENTS, EarlierRun

_INPUT_FAULTS = {"no_input", "no_signal"}
_JUMP_S = 10.0  # of the wall clock; a smaller step is no gap worth showing


@dataclass(frozen=True, slots=True)
class _Open:
    id: str
    name: str
    since_s: float  # a scene's on its input's time line, an outage's by the monotonic clock


class Recorder:
    """`writer` takes the clips and new settings, and holds the problem if writing fails."""

    def __init__(self, config_path: Path, run: str, days: float, keeps_clips: bool) -> None:
        self.earlier_runs = _earlier_runs(config_path) if days else ()
        self.writer = HistoryWriter(config_path, run, days, keeps_clips)
        self._ids = (f"{run}-h{n}" for n in count(1))
        self._scenes: dict[str | None, _Open] = {}
        self._outages: dict[str | None, _Open] = {}
        self._positions_s: dict[str | None, float] = {}
        self._changed_at: dict[str | None, float] = {}
        self._latest, self._clock_offset = time.time(), time.time() - time.monotonic()
        self._has_resumed = False
        self.writer.end_last_run()

    def record(self, message: Event | Scene) -> None:
        self._resume()
        if isinstance(message, Scene):
            self._end_scene(message.input, message.offset_s)
            if message.name != UNKNOWN_SCENE:
                scene = self._scenes[message.input] = _Open(next(self._ids), message.name, message.offset_s)
                self._begin(scene.id, message)
            return
        if message.state == "start":
            self._begin(message.id, message)
        else:
            self.writer.end(message.id, message.duration_s or 0.0, message.confidence)
        self.writer.add_message(message.seq, to_json(message))

    def update(self, input_name: str | None, state: str, scene: str | None, position_s: float) -> None:
        """An input as it is now. Any state but `starting` and `listening` is an outage. Only a change writes."""
        if state == "starting":
            return
        self._resume()
        self._follow_clock()
        changed_at = self._changed_at.pop(input_name, time.monotonic())
        self._positions_s[input_name] = position_s
        if scene is None or state == "no_input":
            self._end_scene(input_name, position_s)
        elif scene != UNKNOWN_SCENE and input_name not in self._scenes:  # it has outlasted an outage
            resumed = self._scenes[input_name] = _Open(next(self._ids), scene, position_s)
            self.writer.begin(Occurrence(id=resumed.id, kind="scene", name=scene, input=input_name, time=time.time()))
        outage = self._outages.get(input_name)
        # A dead input goes back and forth between its two faults as it is reopened: that is one outage.
        if outage and (outage.name == state or {outage.name, state} == _INPUT_FAULTS):
            return
        self._end_outage(input_name, changed_at)
        if state != "listening":
            self._begin_outage(input_name, state, changed_at)

    def backdate(self, input_name: str | None, changed_at: float) -> None:
        """The state in the input's next `update` began at this moment of the monotonic clock."""
        self._changed_at[input_name] = changed_at

    def miss(self, input_name: str | None, since: float, duration_s: float, position_s: float) -> None:
        """Audio was lost from this position on, which shows only now that it comes again."""
        self._end_scene(input_name, position_s)
        self.writer.begin(self._outage(input_name, "dropped", since, duration_s))

    def remove(self, input_name: str | None) -> None:
        """The input is no longer in the config."""
        self._end_scene(input_name, self._positions_s.pop(input_name, 0.0))
        self._end_outage(input_name, time.monotonic())

    def close(self) -> None:
        for input_name in {*self._scenes, *self._outages}:
            self.remove(input_name)
        if self._has_resumed:  # else the last run's outage goes on
            self._begin_outage(None, "stopped", time.monotonic())
        self.writer.close()

    def _resume(self) -> None:
        if not self._has_resumed:
            self._has_resumed = True
            self._clock_offset = time.time() - time.monotonic()  # the outage since the last run covers any jump so far
            self.writer.begin_hearing()

    def _follow_clock(self) -> None:
        """Open outages end at a jump, and each input's next update begins its own again."""
        now, old_offset = time.monotonic(), self._clock_offset
        self._latest, self._clock_offset = max(self._latest, now + old_offset), time.time() - now
        if abs(self._clock_offset - old_offset) > _JUMP_S:
            for input_name in list(self._outages):
                self._end_outage(input_name, now)
            self.writer.follow_clock(next(self._ids), self._latest)

    def _begin(self, occurrence_id: str, message: Event | Scene) -> None:
        self.writer.begin(
            Occurrence(
                id=occurrence_id,
                kind="scene" if isinstance(message, Scene) else "event",
                name=message.name,
                input=message.input,
                time=message.time.timestamp(),
                confidence=message.confidence,
            )
        )

    def _end_scene(self, input_name: str | None, offset_s: float) -> None:
        if scene := self._scenes.pop(input_name, None):
            self.writer.end(scene.id, offset_s - scene.since_s)

    def _outage(self, input_name: str | None, cause: str, since: float, duration_s: float | None) -> Occurrence:
        began = time.time() - (time.monotonic() - since)
        return Occurrence(
            id=next(self._ids), kind="outage", name=cause, input=input_name, time=began, duration_s=duration_s
        )

    def _begin_outage(self, input_name: str | None, cause: str, since: float) -> None:
        self.writer.begin(outage := self._outage(input_name, cause, since, None))
        self._outages[input_name] = _Open(outage.id, cause, since)

    def _end_outage(self, input_name: str | None, at: float) -> None:
        if outage := self._outages.pop(input_name, None):
            self.writer.end(outage.id, at - outage.since_s)


def _earlier_runs(config_path: Path) -> tuple[EarlierRun, ...]:
    runs: list[EarlierRun] = []
    room = MAX_EVENTS
    with suppress(EarmarkError, ValueError):  # the writer reports a file that cannot be used
        for past in reversed(History(config_path).past_runs()):
            messages = past.messages[max(0, len(past.messages) - room) :]
            room -= len(messages)
            events = [msgspec.json.decode(message, type=Event) for message in messages]
            runs.append(
                EarlierRun(run=past.run, began=past.began, last_seq=past.last_seq, stopped=past.stopped, events=events)
            )
    return tuple(reversed(runs))

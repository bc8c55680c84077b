"""Following one daemon so that each event comes once and in order, and each start gets one end. No sockets here."""

from collections import deque
from collections.abc import Callable
from itertools import takewhile
from typing import Literal

import msgspec
from msgspec.structs import replace

from ..daemon.backlog import Backlog
from ..messages import Event, Message, Status


class Notice(msgspec.Struct, frozen=True, kw_only=True, tag_field="type", tag="notice"):
    """Made by the subscriber itself. The next Status from the endpoint shows that all is well again."""

    kind: Literal["silent", "refused", "gap"]
    endpoint: str
    text: str  # for people


class Place(msgspec.Struct, frozen=True, kw_only=True):
    """How far a daemon has been followed. A cursor holds one for each endpoint."""

    run: str
    since: float = 0.0  # a Unix time within the run, to tell which of the stored runs came after it
    seq: int = 0  # of the last event
    open: tuple[Event, ...] = ()  # starts that have had no end
    closed: tuple[str, ...] = ()  # ids that were given an end here, so that the daemon's own is left out


class Follower:
    """`deliver` gets each item, and the place to go on from once it has been handled."""

    def __init__(
        self, endpoint: str, place: Place | None, deliver: Callable[[Message | Notice, Place | None], None]
    ) -> None:
        self._endpoint, self._deliver = endpoint, deliver
        self._is_new = place is None  # it is not yet known which events came before the subscription
        self._place = place or Place(run="")
        self._held: deque[Message] = deque()
        self._saw_stop = False

    @property
    def wants_backlog(self) -> bool:
        return bool(self._held)

    def on_message(self, message: Message) -> None:
        if self._is_new and message.run != self._place.run:
            self._give_up_waiting()
            if self._is_new:
                self._place = Place(run=message.run, since=message.time.timestamp())
        self._held.append(message)
        if _is_stop(message):
            self._give_up_waiting()
        while self._held and self._held[0].run == self._place.run and _events_before(self._held[0]) <= self._place.seq:
            self._pass(self._held.popleft())

    def on_backlog(self, backlog: Backlog, subscribed_for_s: float) -> None:
        """It came over the same connection as the held messages, so it is newer than all of them."""
        if not self._held or backlog.run != self._held[-1].run:
            return
        if self._is_new:
            before = [e.seq for e, age in zip(backlog.events, backlog.ages_s, strict=True) if age > subscribed_for_s]
            self._begin(max(before, default=0))
        self._release(backlog)

    def on_trouble(self, kind: Literal["silent", "refused"], text: str) -> None:
        self._give_up_waiting()
        self._notify(kind, text)
        self._close(lambda start: True, "stopped")
        self._saw_stop = False  # whole runs may pass unseen

    def _give_up_waiting(self) -> None:
        if self._held:
            if self._is_new:
                self._begin(max(map(_events_before, self._held)))
            self._release(Backlog(run="", events=[], ages_s=[]))

    def _begin(self, seq: int) -> None:
        """Events up to `seq` came before the subscription, unless they were received."""
        received = [_events_before(message) for message in self._held if isinstance(message, Event | Status)]
        self._place, self._is_new = replace(self._place, seq=min([seq, *received])), False

    def _release(self, backlog: Backlog) -> None:
        """Pass on the held messages. An event before them is in the backlog, or else is lost."""
        events = {run.run: run.events for run in backlog.earlier} | {backlog.run: backlog.events}
        while self._held:
            message = self._held.popleft()
            if message.run != self._place.run:
                self._finish_runs(backlog, message.run)
                self._enter_run(message.run, message.time.timestamp())
            self._catch_up(events.get(message.run, []), _events_before(message))
            self._pass(message)

    def _finish_runs(self, backlog: Backlog, next_run: str) -> None:
        """Pass on the rest of the run that was being followed, and the whole of those between it and the next."""
        earlier = list(takewhile(lambda run: run.run != next_run, backlog.earlier))
        ids = [run.run for run in earlier]
        if self._place.run in ids:
            earlier = earlier[ids.index(self._place.run) :]
        else:
            self._end_run(is_complete=False)
            earlier = [run for run in earlier if run.began > self._place.since]
        for run in earlier:
            self._enter_run(run.run, run.began)
            self._catch_up(run.events, run.last_seq)
            self._end_run(run.stopped)

    def _enter_run(self, run: str, since: float) -> None:
        """`since` never falls, so a clock that is set back cannot bring a finished run again."""
        place = self._place if run == self._place.run else Place(run=run)
        self._place = replace(place, since=max(since, self._place.since))

    def _end_run(self, is_complete: bool) -> None:
        self._close(lambda start: True, "stopped")
        if not (is_complete or self._saw_stop):
            self._notify("gap", f"The daemon at {self._endpoint} has restarted. Events before that may be missing.")
        self._saw_stop = False

    def _catch_up(self, events: list[Event], up_to: int) -> None:
        if up_to > self._place.seq:
            for event in events:
                if event.seq <= up_to:
                    self._pass_event(event)
            self._lose_events(up_to)

    def _pass(self, message: Message) -> None:
        if isinstance(message, Event | Status):
            self._is_new = False
        if isinstance(message, Event):
            self._pass_event(message)
            return
        if isinstance(message, Status):
            self._close_missing(message)
        self._saw_stop = _is_stop(message)
        self._emit(message)

    def _pass_event(self, event: Event) -> None:
        if event.seq <= self._place.seq:
            return
        self._lose_events(event.seq - 1)
        self._close(
            lambda start: (start.input, start.name) == (event.input, event.name) and start.id != event.id, "ended"
        )
        place = self._place
        still_open = tuple(start for start in place.open if start.id != event.id)
        self._place = replace(
            place,
            seq=event.seq,
            open=(*still_open, event) if event.state == "start" else still_open,
            closed=tuple(closed for closed in place.closed if closed != event.id),
        )
        if event.id not in place.closed:
            self._emit(event)

    def _lose_events(self, up_to: int) -> None:
        if (n_lost := up_to - self._place.seq) > 0:
            self._place = replace(self._place, seq=up_to)
            self._notify("gap", f"{n_lost} event messages from {self._endpoint} were missed, and cannot be had again.")

    def _close_missing(self, status: Status) -> None:
        """Their ends were in a gap."""
        sounding = {(name, event) for name, one in status.by_input.items() for event in one.open_events}
        self._close(lambda start: (start.input, start.name) not in sounding, "ended")
        if not sounding:
            self._place = replace(self._place, closed=())

    def _close(self, chosen: Callable[[Event], bool], reason: str) -> None:
        for start in filter(chosen, self._place.open):
            others = tuple(other for other in self._place.open if other is not start)
            self._place = replace(self._place, open=others, closed=(*self._place.closed, start.id))
            self._emit(replace(start, state="end", seq=0, duration_s=0.0, reason=reason))

    def _notify(self, kind: Literal["silent", "refused", "gap"], text: str) -> None:
        self._emit(Notice(kind=kind, endpoint=self._endpoint, text=text))

    def _emit(self, item: Message | Notice) -> None:
        self._deliver(item, None if self._is_new else self._place)


def _events_before(message: Message) -> int:
    if isinstance(message, Event):
        return message.seq - 1
    return message.event_seq if isinstance(message, Status) else 0


def _is_stop(message: Message) -> bool:
    return isinstance(message, Status) and message.state == "stopped"

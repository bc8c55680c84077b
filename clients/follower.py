"""Following one daemon so that each event comes once and in order, and each start gets one end. No sockets here."""

from collections import deque
from collections.abc import Callable
from typing import Literal

import msgspec
from msgspec.structs import replace

from ..daemon.backlog import Backlog
from ..daemon.messages import Event, Message, Status


class Notice(msgspec.Struct, frozen=True, kw_only=True, tag_field="type", tag="notice"):
    """Made by the subscriber itself. The next Status from the endpoint shows that all is well again."""

    kind: Literal["silent", "refused", "gap"]
    endpoint: str
    text: str  # for people


class Place(msgspec.Struct, frozen=True, kw_only=True):
    """How far a daemon has been followed. A cursor holds one for each endpoint."""

    run: str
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
        if message.run != self._place.run:
            self._end_run()
            self._place = Place(run=message.run)
        self._held.append(message)
        if isinstance(message, Status) and message.state == "stopped":
            self._give_up_waiting()
            self._saw_stop = True
        else:
            self._release([], settled=0)

    def on_backlog(self, backlog: Backlog, subscribed_for_s: float) -> None:
        if backlog.run != self._place.run or not self._held:
            return
        if self._is_new:
            before = [e.seq for e, age in zip(backlog.events, backlog.ages_s, strict=True) if age > subscribed_for_s]
            self._begin(max(before, default=0))
        self._release(backlog.events, settled=backlog.events[-1].seq if backlog.events else 0)

    def on_trouble(self, kind: Literal["silent", "refused"], text: str) -> None:
        self._give_up_waiting()
        self._notify(kind, text)
        self._close(lambda start: True, "stopped")
        self._saw_stop = False  # whole runs may pass unseen

    def _end_run(self) -> None:
        self._give_up_waiting()
        self._close(lambda start: True, "stopped")
        if not self._is_new and not self._saw_stop:
            self._notify("gap", f"The daemon at {self._endpoint} has restarted. Events before that may be missing.")
        self._saw_stop = False

    def _give_up_waiting(self) -> None:
        if self._held:
            settled = max(map(_events_before, self._held))
            if self._is_new:
                self._begin(settled)
            self._release([], settled)

    def _begin(self, seq: int) -> None:
        """Events up to `seq` came before the subscription, unless they were received."""
        received = [_events_before(message) for message in self._held if isinstance(message, Event | Status)]
        self._place, self._is_new = replace(self._place, seq=min([seq, *received])), False

    def _release(self, backlog: list[Event], settled: int) -> None:
        """Pass on the held messages. An event up to `settled` is among `backlog`, or else is lost."""
        while self._held:
            message = self._held[0]
            if (needed := _events_before(message)) > self._place.seq:
                if needed > settled:
                    return
                for event in backlog:
                    if self._place.seq < event.seq <= needed:
                        self._pass_event(event)
                self._lose_events(needed)
            self._held.popleft()
            if isinstance(message, Event | Status):
                self._is_new = False
            if isinstance(message, Event):
                self._pass_event(message)
                continue
            if isinstance(message, Status):
                self._close_all_but(message.open_events)
            self._emit(message)

    def _pass_event(self, event: Event) -> None:
        if event.seq <= self._place.seq:
            return
        self._lose_events(event.seq - 1)
        self._close(lambda start: start.name == event.name and start.id != event.id, "ended")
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

    def _close_all_but(self, names: tuple[str, ...]) -> None:
        """Their ends were in a gap."""
        self._close(lambda start: start.name not in names, "ended")
        if not names:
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

"""Decides when each action is due, from a daemon's messages. There is no socket, thread or clock here."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from ...messages import Event, Scene, Status
from ...models.decisions import UNKNOWN_SCENE
from ...store.config.actions import DEAF, Action
from ..subscriber import Item

MAX_AGE_S = 60.0  # what ended longer ago than this fires nothing
MAX_PAUSE_S = 300.0  # a scene that is heard again this soon after a restart or an outage is the same one
LEAST_DEAF_S, LEAST_STARTING_S = 10.0, 120.0  # so that an ordinary restart is no alarm
_ONSET_S = 3.0  # an event that starts this soon after a reload or the daemon's start was sounding before
_HEARTBEAT_S = 4.0
_GONE = "The daemon is not running."

Key = tuple[str | None, str]  # input and name


class Condition(msgspec.Struct, kw_only=True):
    """An event, a scene or a loss of hearing, for as long as it lasts."""

    name: str
    input: str | None = None
    is_event: bool = False
    time: float  # Unix time of its start
    confidence: float | None = None
    problem: str = ""  # why hearing is lost
    run: str = ""  # in which it has been heard without a break
    offset_s: float | None = None  # of its start, if that is known and it has not been interrupted
    since: float = 0.0  # when it was reported; this and the next two are by the caller's monotonic clock
    seen: float = 0.0
    paused: float | None = None  # since when it cannot be heard
    done: set[str] = set()  # the fingerprints of the actions that it has fired


Firing = tuple[Action, Condition]


def fingerprint(action: Action) -> str:
    """The same wherever the action stands in the config, and free of its secrets."""
    return hashlib.sha256(repr((replace(action, line=0), action.notify, action.run)).encode()).hexdigest()[:16]


class Triggers:
    """`now` is monotonic time, and `wall` Unix time. Without `conditions`, nothing that is under way is news."""

    def __init__(self, conditions: Sequence[Condition] | None = None, known: Sequence[str] = ()) -> None:
        self.conditions = {(one.input, one.name): one for one in conditions or ()}
        self.actions: dict[str, Action] = {}
        self._known = set(known)
        self._is_first_status = conditions is None
        self._is_starting = False

    def configure(self, actions: Sequence[Action], now: float) -> None:
        """A new or edited action does not fire for what has already lasted long enough."""
        self.actions = {fingerprint(action): action for action in actions}
        for condition in self.conditions.values():
            condition.done |= set(self._reached(condition, now - condition.since)) - self._known
        self._known = set(self.actions)

    def step(self, item: Item | None, now: float, wall: float) -> list[Firing]:
        """Call it for each item, and with None at `next_due`."""
        firings: list[Firing] = []
        if isinstance(item, Event | Scene):
            firings = self._on_event(item, now, wall) if isinstance(item, Event) else self._on_scene(item, now, wall)
        elif isinstance(item, Status) and item.state != "stopped":
            self._on_status(item, now, wall)
        elif isinstance(item, Status) or (item and item.kind != "gap"):
            self._on_gone(now, wall)
        for key, condition in list(self.conditions.items()):
            if condition.paused is not None:
                if now - condition.paused > MAX_PAUSE_S:
                    del self.conditions[key]
            else:  # between messages it is taken to last, unless a heartbeat is missed
                is_current = condition.name == DEAF or (item is None and now - condition.seen <= _HEARTBEAT_S)
                firings += self._fire(condition, (now if is_current else condition.seen) - condition.since)
        return firings

    def next_due(self, now: float) -> float:
        moments = (
            condition.since + wait_s for condition in self.conditions.values() for _, wait_s in self._waiting(condition)
        )
        return min((moment for moment in moments if moment > now), default=math.inf)

    def _on_event(self, event: Event, now: float, wall: float) -> list[Firing]:
        key, age_s = (event.input, event.name), _age_s(event, wall)
        old = self.conditions.get(key)
        if event.state == "start":
            was_sounding = old and old.offset_s is None and min(now - old.seen, event.offset_s) <= _ONSET_S
            if not was_sounding:
                self.conditions.pop(key, None)
            self._begin(event, now, age_s)
            return []
        if not old:
            return []
        firings = self._fire(old, event.duration_s or 0.0) if age_s <= MAX_AGE_S and event.seq else []
        if event.reason == "ended":
            del self.conditions[key]
        else:
            old.offset_s, old.seen, old.paused = None, now - age_s, now
        return firings

    def _on_scene(self, scene: Scene, now: float, wall: float) -> list[Firing]:
        firings, age_s = [], _age_s(scene, wall)
        for key, old in list(self.conditions.items()):
            is_other_scene = old.input == scene.input and not old.is_event and old.name not in (DEAF, scene.name)
            if is_other_scene and (old.paused is None or scene.name != UNKNOWN_SCENE):
                if old.offset_s is not None and old.paused is None and age_s <= MAX_AGE_S:
                    firings += self._fire(old, scene.offset_s - old.offset_s)
                del self.conditions[key]
        self._begin(scene, now, age_s)
        return firings

    def _begin(self, message: Event | Scene, now: float, age_s: float) -> None:
        key, since = (message.input, message.name), now - max(0.0, age_s)
        if old := self.conditions.get(key):
            if old.paused is not None:
                old.since += now - old.seen  # the time in which it was not heard does not count
            old.run, old.offset_s, old.seen, old.paused = message.run, None, now, None
            return
        self.conditions[key] = Condition(
            name=message.name,
            input=message.input,
            is_event=isinstance(message, Event),
            time=message.time.timestamp(),
            confidence=message.confidence,
            run=message.run,
            offset_s=message.offset_s,
            since=since,
            seen=since,
            paused=now if age_s > MAX_AGE_S else None,  # until a status shows that it still lasts
        )

    def _on_status(self, status: Status, now: float, wall: float) -> None:
        """A status lists all that is under way, including scenes whose messages were missed."""
        self._is_starting = status.state == "starting"
        present = _present(status)
        for key in self.conditions.keys() - present.keys():
            if _is_over(old := self.conditions[key], status):
                del self.conditions[key]
            elif old.paused is None:
                old.run, old.offset_s, old.paused = "", None, now
        for key, problem in present.items():
            input_name, name = key
            if not (condition := self.conditions.get(key)):
                is_event = name in status.open_events
                condition = Condition(name=name, input=input_name, is_event=is_event, time=wall, since=now)
                self.conditions[key] = condition
                if self._is_first_status:
                    condition.done = set(self._reached(condition, 0.0))
            elif condition.run != status.run and name != DEAF:
                condition.since += now - condition.seen
            condition.run, condition.problem, condition.seen, condition.paused = status.run, problem, now, None
        self._is_first_status = False

    def _on_gone(self, now: float, wall: float) -> None:
        self._is_starting = False
        for condition in self.conditions.values():
            if condition.paused is None:
                condition.paused = now
        deaf = self.conditions.setdefault((None, DEAF), Condition(name=DEAF, time=wall, since=now))
        deaf.problem, deaf.seen, deaf.paused = _GONE, now, None

    def _fire(self, condition: Condition, lasted_s: float) -> list[Firing]:
        due = self._reached(condition, lasted_s)
        condition.done.update(due)
        return [(self.actions[key], msgspec.structs.replace(condition)) for key in due]

    def _reached(self, condition: Condition, lasted_s: float) -> list[str]:
        return [key for key, wait_s in self._waiting(condition) if wait_s <= lasted_s]

    def _waiting(self, condition: Condition) -> Iterator[tuple[str, float]]:
        """The actions that it has yet to fire, and how long it must last for each."""
        least_s = (LEAST_STARTING_S if self._is_starting else LEAST_DEAF_S) if condition.name == DEAF else 0.0
        for key, action in self.actions.items():
            is_here = not action.inputs or condition.input is None or condition.input in action.inputs
            if condition.name in action.when and is_here and key not in condition.done:
                yield key, max(action.for_s, least_s)


def _age_s(message: Event | Scene, wall: float) -> float:
    """Since it was decided. Ends are decided about as late as starts, so durations are counted between decisions."""
    return wall - message.time.timestamp() - (message.decided_s - message.offset_s)


def _is_over(condition: Condition, status: Status) -> bool:
    """Whether a condition that the status lacks has ended, or may only be interrupted."""
    one = status.by_input.get(condition.input)
    if condition.name == DEAF:
        return status.state != "starting"
    if not one or one.state != "listening":
        return False
    if condition.is_event:
        return condition.paused is None
    # After an interruption, a scene may take a while to be recognised again.
    return one.scene is not None and (one.scene != UNKNOWN_SCENE or condition.paused is None)


def _present(status: Status) -> dict[Key, str]:
    """What is under way, with the cause of each loss of hearing."""
    present: dict[Key, str] = {}
    if status.unheard:
        present[None, DEAF] = f"Not learnt: {', '.join(status.unheard)}."
    if status.state == "starting":
        present[None, DEAF] = "The daemon has not finished starting."
    for input_name, one in status.by_input.items():
        if one.state != "no_input":  # its scene is then only the last that was heard
            present |= {(input_name, name): "" for name in (*one.open_events, one.scene) if name}
        if one.state not in ("listening", "starting"):
            present[input_name, DEAF] = one.problem or one.state
    return present

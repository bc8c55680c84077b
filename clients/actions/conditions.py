"""What is under way, from a daemon's messages. `now` is steady time, and `wall` Unix time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from ...messages import Event, Scene, Status
from ...models.decisions import UNKNOWN_SCENE
from ...store.config.actions import DEAF
from ..subscriber import Item

MAX_AGE_S = 60.0  # what began longer ago than this fires nothing, unless it still lasts
MAX_PAUSE_S = 300.0  # a scene that returns after a restart or an outage this short is the same one
_RETURN_S = 60.0  # of listening again, within which it must return
_ONSET_S = 3.0  # an event that starts this soon after a reload or the daemon's start was sounding before
_GONE = "The daemon is not running."

Key = tuple[str | None, str]  # input and name


class Span(msgspec.Struct, frozen=True):
    """Conditions that one action takes for one occurrence, since only short gaps part them."""

    time: float  # Unix time of its start
    lasted_s: float = 0.0
    gaps_s: float = 0.0  # of `lasted_s`


class Condition(msgspec.Struct, kw_only=True):
    """An event, a scene or a loss of hearing, for as long as it lasts."""

    name: str
    input: str | None = None
    is_event: bool = False
    id: str = ""  # of an event
    time: float  # Unix time of its start
    confidence: float | None = None
    problem: str = ""  # why hearing is lost
    run: str = ""  # in which it has been heard without a break
    offset_s: float | None = None  # of its start, if that is known and it has not been interrupted
    end_s: float | None = None  # the offset of its end, if that is known
    since: float = 0.0  # when it was reported; this and the next three are steady times
    seen: float = 0.0
    paused: float | None = None  # since when it cannot be heard
    resumed: float | None = None  # since when it could be heard again
    done: set[str] = set()  # the fingerprints of the actions for which it has lasted long enough
    earlier: dict[str, Span] = {}  # what led up to it, by fingerprint

    @property
    def key(self) -> Key:
        return self.input, self.name


class End(NamedTuple):
    condition: Condition
    lasted_s: float
    time: float  # Unix time
    is_final: bool = True  # or else it was only interrupted


class Conditions:
    def __init__(self, conditions: Sequence[Condition]) -> None:
        self.by_key = {one.key: one for one in conditions}

    def push(self, item: Item | None, now: float, wall: float) -> list[End]:
        ends: list[End] = []
        if isinstance(item, Event):
            ends += self._on_event(item, now, age_s(item, wall))
        elif isinstance(item, Scene):
            ends += self._on_scene(item, now, age_s(item, wall))
        elif isinstance(item, Status) and item.state != "stopped":
            ends += self._on_status(item, now, wall)
        elif isinstance(item, Status) or (item and item.kind != "gap"):
            self._on_gone(now, wall)
        for key, one in list(self.by_key.items()):
            if one.paused is not None and one.resumed is None and now - one.paused > MAX_PAUSE_S:
                del self.by_key[key]
        return ends

    def _on_event(self, event: Event, now: float, age_s: float) -> Iterator[End]:
        key = event.input, event.name
        old = self.by_key.get(key)
        if event.state == "start":
            was_sounding = old and old.offset_s is None and min(now - old.seen, event.offset_s) <= _ONSET_S
            if not was_sounding:
                self.by_key.pop(key, None)
            self._begin(event, now, age_s)
        elif old:
            lasted_s, is_final = old.seen - old.since, event.reason == "ended"
            if event.seq:  # or else the subscriber made it up
                old.end_s, lasted_s = event.offset_s, max(event.duration_s or 0.0, lasted_s)
                old.seen = now - age_s
            if is_final:
                del self.by_key[key]
            else:
                old.offset_s, old.end_s, old.paused = None, None, now
            yield End(old, lasted_s, event.time.timestamp(), is_final)

    def _on_scene(self, scene: Scene, now: float, age_s: float) -> Iterator[End]:
        for key, old in list(self.by_key.items()):
            is_other_scene = old.input == scene.input and not old.is_event and old.name not in (DEAF, scene.name)
            if is_other_scene and (old.paused is None or scene.name != UNKNOWN_SCENE):
                if old.paused is None:
                    old.seen, old.end_s = now - age_s, scene.offset_s
                is_timed = old.offset_s is not None and old.end_s is not None
                lasted_s = scene.offset_s - (old.offset_s or 0.0) if is_timed else old.seen - old.since
                yield End(self.by_key.pop(key), lasted_s, scene.time.timestamp())
        self._begin(scene, now, age_s)

    def _begin(self, message: Event | Scene, now: float, age_s: float) -> None:
        key, since = (message.input, message.name), now - age_s
        if old := self.by_key.get(key):
            if old.paused is not None:
                old.since += now - old.seen  # the time in which it was not heard does not count
            old.run, old.offset_s, old.seen, old.paused, old.resumed = message.run, None, now, None, None
            return
        self.by_key[key] = Condition(
            name=message.name,
            input=message.input,
            is_event=isinstance(message, Event),
            id=message.id if isinstance(message, Event) else "",
            time=message.time.timestamp(),
            confidence=message.confidence,
            run=message.run,
            offset_s=message.offset_s,
            since=since,
            seen=since,
            paused=now if age_s > MAX_AGE_S else None,  # until a status shows that it still lasts
        )

    def _on_status(self, status: Status, now: float, wall: float) -> Iterator[End]:
        """A status lists all that is under way, including scenes whose messages were missed."""
        present = _present(status)
        for key in self.by_key.keys() - present.keys():
            old = self.by_key[key]
            if not _would_be_heard(old, status):
                old.resumed = None
            elif _has_ended(old, status, now):
                yield End(self.by_key.pop(key), old.seen - old.since, wall)
            elif old.resumed is None:
                old.resumed = now
            if old.name == DEAF and status.state != "starting":
                self.by_key.pop(key, None)
            elif key in self.by_key:
                old.run, old.offset_s, old.paused = "", None, now if old.paused is None else old.paused
        for key, problem in present.items():
            input_name, name = key
            if not (one := self.by_key.get(key)):
                is_event = name in status.open_events
                one = self.by_key[key] = Condition(name=name, input=input_name, is_event=is_event, time=wall, since=now)
            elif one.run != status.run and name != DEAF:
                one.since += now - one.seen
            one.run, one.problem, one.seen, one.paused, one.resumed = status.run, problem, now, None, None

    def _on_gone(self, now: float, wall: float) -> None:
        for one in self.by_key.values():
            one.paused, one.resumed = now if one.paused is None else one.paused, None
        deaf = self.by_key.setdefault((None, DEAF), Condition(name=DEAF, time=wall, since=now))
        deaf.problem, deaf.seen, deaf.paused = _GONE, now, None


def age_s(message: Event | Scene, wall: float) -> float:
    """Since it was decided. Ends are decided about as late as starts, so durations are counted between decisions."""
    return max(0.0, wall - message.time.timestamp() - (message.decided_s - message.offset_s))


def _would_be_heard(condition: Condition, status: Status) -> bool:
    """Whether its absence means anything."""
    if condition.key == (None, DEAF):
        return status.state == "listening"
    if not (one := status.by_input.get(condition.input)) or one.state != "listening":
        return False
    return condition.name in (DEAF, *one.classes.events, *one.classes.scenes)


def _has_ended(condition: Condition, status: Status, now: float) -> bool:
    """For one that would be heard and is not. After an interruption, it may take a while to be recognised again."""
    if condition.name == DEAF or (condition.resumed is not None and now - condition.resumed > _RETURN_S):
        return True
    if condition.is_event:
        return condition.paused is None
    scene = status.by_input[condition.input].scene
    return scene is not None and (scene != UNKNOWN_SCENE or condition.run == status.run)


def _present(status: Status) -> dict[Key, str]:
    """What is under way, with the cause of each loss of hearing."""
    present: dict[Key, str] = {}
    if status.unheard:
        present[None, DEAF] = f"Not learnt: {', '.join(status.unheard)}."
    if status.state == "starting":
        present[None, DEAF] = "The daemon has not finished starting."
    for input_name, one in status.by_input.items():
        if one.state not in ("no_input", "paused"):  # its scene is then only the last that was heard
            present |= {(input_name, name): "" for name in (*one.open_events, one.scene) if name}
        if one.state not in ("listening", "starting", "paused"):
            present[input_name, DEAF] = one.problem or one.state
    return present

"""What the broker should be showing, from the daemon's messages. There is no socket here."""

import contextlib
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ...errors import ConfigError
from ...messages import Classes, Event, InputStatus, Message, Scene, Status
from ...models.decisions import UNKNOWN_SCENE
from ...store.config.settings import Config, load_config
from .discovery import DEGRADED, EVENT_TYPE, OFFLINE, ONLINE, Topics

MAX_AGE_S = 60.0  # an older event would send someone to the door long after the visitor has left
_GONE = "The daemon is not running. See why: earmark doctor"
LEVEL_EVERY_S = 10.0
_UNKNOWN = "None"  # Home Assistant's word for it


@dataclass(slots=True)
class PendingEvent:
    """The start of an event, until the broker has it."""

    start: Event
    heard_at: float  # monotonic; moves on for as long as the sound lasts
    message_id: int | None = None  # MQTT's, once it is sent on this connection

    @property
    def key(self) -> tuple[str | None, str]:
        return self.start.input, self.start.name

    def payload(self) -> str:
        fields = {key: getattr(self.start, key) for key in ("name", "confidence", "time", "id")}
        place = {"input": self.start.input} if self.start.input else {}
        return msgspec.json.encode({"event_type": EVENT_TYPE} | fields | place).decode()


class Mirror:
    def __init__(self, config: Config, bridge_id: str) -> None:
        self.config, self._bridge_id = config, bridge_id
        self.topics = Topics(config.host, config.mqtt.discovery_prefix)
        self.pending: list[PendingEvent] = []
        self.settled = False  # the daemon has said which classes it has
        self._status: Status | None = None  # None while the daemon is gone
        self._inputs: dict[str | None, InputStatus] = {}
        self._scenes: dict[str | None, str | None] = {}
        self._sounding: dict[tuple[str | None, str], str | None] = {}  # each open event's id, by input and name
        self._levels: dict[str | None, str] = {}
        self._levels_due = 0.0
        self._layout: tuple = ()
        self.follow_config()

    def on_message(self, message: Message, now: float) -> None:
        if isinstance(message, Status):
            self._on_status(message, now)
        elif isinstance(message, Scene):
            self._scenes[message.input] = message.name
        elif message.state == "start":
            self._sounding[message.input, message.name] = message.id
            self.pending.append(PendingEvent(message, now))
        elif message.state == "end":
            self._sounding.pop((message.input, message.name), None)

    def lose_daemon(self) -> None:
        self._status, self._inputs, self._scenes, self._sounding = None, {}, {}, {}

    def expire_pending(self) -> None:
        now = time.monotonic()
        for event in self.pending:
            if event.start.id == self._sounding.get(event.key):
                event.heard_at = now
        self.pending = [event for event in self.pending if now - event.heard_at <= MAX_AGE_S]

    def forget_pending_through(self, event_id: str) -> None:
        ids = [event.start.id for event in self.pending]
        if event_id in ids:
            del self.pending[: ids.index(event_id) + 1]

    def payloads(self) -> dict[str, str]:
        """By topic, in the order to send them. Availability is last, so that no stale state shows."""
        payloads, topics = dict(self._discovery), self.topics
        state, problems = (self._status.state, self._status.problems) if self._status else ("stopped", (_GONE,))
        availability = {input_name: self._availability(input_name) for input_name in self._classes}
        for input_name in self._classes:
            payloads |= self._states(input_name)
            if input_name is not None:
                one = self._inputs.get(input_name)
                own = [one.problem] if one and one.problem else problems if availability[input_name] != ONLINE else []
                payloads[topics.of(input_name).status] = json.dumps(
                    {"state": one.state if one else state, "problems": own}
                )
                payloads[topics.of(input_name).availability] = availability[input_name]
        payloads |= self._settings()
        payloads[topics.status] = self.status_payload(state, problems)
        distinct = set(availability.values())
        payloads[topics.availability] = distinct.pop() if len(distinct) == 1 else DEGRADED
        return payloads

    def status_payload(self, state: str, problems: Sequence[str]) -> str:
        return json.dumps({"state": state, "problems": problems, "bridge": self._bridge_id})

    def _settings(self) -> dict[str, str]:
        topics, status = self.topics, self._status
        return {
            topics.listening: _binary(status.state != "paused") if status else _UNKNOWN,
            topics.questions: str(status.questions) if status else _UNKNOWN,
            **{topics.setting(name, "enabled"): _binary(spec.enabled) for name, spec in self.config.classes.items()},
            **{
                topics.setting(name, "sensitivity"): f"{spec.sensitivity:g}"
                for name, spec in self.config.events.items()
            },
        }

    def _states(self, input_name: str | None) -> dict[str, str]:
        topics, classes, scene = self.topics.of(input_name), self._classes[input_name], self._scenes.get(input_name)
        one = self._inputs.get(input_name)
        heard = classes
        if one and one.state in ("listening", "paused"):
            heard = one.classes if one.state == "listening" else Classes()
        sounding = self._sounding.keys() - {event.key for event in self.pending if event.message_id is None}
        states = {topics.scene: scene or UNKNOWN_SCENE} if classes.scenes else {}
        states[topics.level] = self._levels.get(input_name, _UNKNOWN)
        states[topics.listening] = _binary(one.state != "paused") if one else _UNKNOWN
        for name in classes.events:
            states[topics.sounding(name)] = _binary((input_name, name) in sounding, name in heard.events)
        for name in classes.scenes:
            states[topics.in_scene(name)] = _binary(name == scene, name in heard.scenes)
        return states

    def _availability(self, input_name: str | None) -> str:
        one = self._inputs.get(input_name)
        if not self._status or not one or one.state not in ("listening", "paused"):
            return OFFLINE
        elsewhere = self.config.classes.keys() - self.config.classes_on(input_name)
        if one.state == "paused" or elsewhere.issuperset(self._status.unheard):  # a pause is no fault
            return ONLINE
        return DEGRADED if one.classes.events or one.classes.scenes else OFFLINE

    def _on_status(self, status: Status, now: float) -> None:
        if status.state == "stopped":
            self.lose_daemon()
            return
        self._status, self._inputs = status, status.by_input
        self._scenes = {input_name: one.scene for input_name, one in self._inputs.items()}
        keys = [(input_name, name) for input_name, one in self._inputs.items() for name in one.open_events]
        self._sounding = {key: self._sounding.get(key) for key in keys}
        self.settled = status.state != "starting"
        if status.host != self.topics.host:
            self.topics = Topics(status.host, self.config.mqtt.discovery_prefix)
        if now >= self._levels_due and self.settled:
            self._levels_due = now + LEVEL_EVERY_S
            self._levels = {
                name: str(round(one.level_dbfs)) for name, one in self._inputs.items() if one.state == "listening"
            }
        self.follow_config()

    def follow_config(self) -> None:
        """A class keeps its entities while it is in the config, even if it could not be learnt."""
        layout = (
            self.topics.host,
            _version_of(self.config.path),
            [(name, one.classes) for name, one in self._inputs.items()],
        )
        if layout == self._layout:
            return
        self._layout = layout
        with contextlib.suppress(ConfigError):  # the daemon reports that, and runs on with the old config too
            self.config = load_config(self.config.path)
        self._classes: dict[str | None, Classes] = {}
        for input_name in self._inputs or self.config.inputs:
            learnt = self._inputs[input_name].classes if self._inputs else Classes()
            listed = self.config.classes_on(input_name)
            self._classes[input_name] = Classes(
                events=tuple(dict.fromkeys((*learnt.events, *filter(self.config.events.__contains__, listed)))),
                scenes=tuple(dict.fromkeys((*learnt.scenes, *filter(self.config.scenes.__contains__, listed)))),
            )
        self._discovery = self.topics.discovery(self.config, self._classes)


def _binary(is_on: bool, is_heard: bool = True) -> str:
    return "ON" if is_on else "OFF" if is_heard else _UNKNOWN


def _version_of(file: Path) -> tuple[int, ...]:
    with contextlib.suppress(OSError):
        found = file.stat()
        return found.st_ino, found.st_mtime_ns, found.st_size
    return ()

"""What the broker should be showing, from the daemon's messages. There is no socket here."""

import contextlib
import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from ...errors import ConfigError
from ...messages import Classes, Event, InputStatus, Message, Scene, Status
from ...models.decisions import UNKNOWN_SCENE
from ...store.config.settings import Config, load_config
from .discovery import DEGRADED, EVENT_TYPE, OFFLINE, ONLINE, Topics

MAX_AGE_S = 60.0  # an older event would send someone to the door long after the visitor has left
_GONE = "The daemon is not running. See why: earmark doctor"
_NOT_LEARNT = "None"  # Home Assistant shows it as unknown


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
        self._config, self._bridge_id = config, bridge_id
        self.topics = Topics(config.host, config.mqtt.discovery_prefix)
        self.pending: list[PendingEvent] = []
        self.settled = False  # the daemon has said which classes it has
        self._status: Status | None = None  # None while the daemon is gone
        self._inputs: dict[str | None, InputStatus] = {}
        self._scenes: dict[str | None, str | None] = {}
        self._sounding: dict[tuple[str | None, str], str | None] = {}  # each open event's id, by input and name
        self._list_classes()

    def on_message(self, message: Message, now: float) -> None:
        if isinstance(message, Status):
            self._on_status(message)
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
        payloads[topics.status] = json.dumps({"state": state, "problems": problems, "bridge": self._bridge_id})
        distinct = set(availability.values())
        payloads[topics.availability] = distinct.pop() if len(distinct) == 1 else DEGRADED
        return payloads

    def _states(self, input_name: str | None) -> dict[str, str]:
        topics, classes, scene = self.topics.of(input_name), self._classes[input_name], self._scenes.get(input_name)
        one = self._inputs.get(input_name)
        learnt = one.classes if one and one.state == "listening" else classes
        sounding = self._sounding.keys() - {event.key for event in self.pending if event.message_id is None}
        states = {topics.scene: scene or UNKNOWN_SCENE} if classes.scenes else {}
        for name in classes.events:
            states[topics.sounding(name)] = _binary((input_name, name) in sounding, name in learnt.events)
        for name in classes.scenes:
            states[topics.in_scene(name)] = _binary(name == scene, name in learnt.scenes)
        return states

    def _availability(self, input_name: str | None) -> str:
        one = self._inputs.get(input_name)
        if not self._status or not one or one.state != "listening":
            return OFFLINE
        if not _meant_for(input_name, self._status.unheard, {**self._config.events, **self._config.scenes}):
            return ONLINE
        return DEGRADED if one.classes.events or one.classes.scenes else OFFLINE

    def _on_status(self, status: Status) -> None:
        if status.state == "stopped":
            self.lose_daemon()
            return
        before = self._status and _layout(self._status)
        self._status, self._inputs = status, status.by_input
        self._scenes = {input_name: one.scene for input_name, one in self._inputs.items()}
        keys = [(input_name, name) for input_name, one in self._inputs.items() for name in one.open_events]
        self._sounding = {key: self._sounding.get(key) for key in keys}
        self.settled = status.state != "starting"
        if status.host != self.topics.host:
            self.topics = Topics(status.host, self._config.mqtt.discovery_prefix)
        if before != _layout(status):
            self._list_classes()

    def _list_classes(self) -> None:
        """A class keeps its entities while it is in the config, even if it could not be learnt."""
        with contextlib.suppress(ConfigError):  # the daemon reports that, and runs on with the old config too
            self._config = load_config(self._config.path)
        self._classes: dict[str | None, Classes] = {}
        self._discovery = self.topics.discovery(None, Classes())
        for input_name in self._inputs or self._config.inputs:
            learnt = self._inputs[input_name].classes if self._inputs else Classes()
            events, scenes = (
                _meant_for(input_name, specs, specs) for specs in (self._config.events, self._config.scenes)
            )
            self._classes[input_name] = Classes(
                events=tuple(dict.fromkeys((*learnt.events, *events))),
                scenes=tuple(dict.fromkeys((*learnt.scenes, *scenes))),
            )
            self._discovery |= self.topics.discovery(input_name, self._classes[input_name])


def _meant_for(input_name: str | None, names: Iterable[str], specs: Mapping[str, Any]) -> list[str]:
    """Those of the classes that the config does not restrict to other inputs."""
    chosen = {name: spec.inputs for name, spec in specs.items()}
    return [name for name in names if input_name is None or not chosen.get(name) or input_name in chosen[name]]


def _binary(is_on: bool, is_learnt: bool) -> str:
    return "ON" if is_on else "OFF" if is_learnt else _NOT_LEARNT


def _layout(status: Status) -> tuple:
    """The entities may have changed if this has."""
    return status.host, status.unheard, status.problems, [(name, one.classes) for name, one in status.by_input.items()]

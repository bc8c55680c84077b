"""What the broker should be showing, from the daemon's messages. There is no socket here."""

import contextlib
import json
import time
from dataclasses import dataclass

import msgspec

from ...daemon.messages import Classes, Event, Message, Scene, Status
from ...errors import ConfigError
from ...store.config import Config, load_config
from .discovery import EVENT_TYPE, Topics

MAX_AGE_S = 60.0  # a ring that has waited longer for the broker would send someone to an empty doorstep
_GONE = "The daemon is not running. See why: journalctl -u earmark"


@dataclass(slots=True)
class Ring:
    """The start of an event, until the broker has it."""

    start: Event
    heard_at: float  # monotonic; moves on for as long as the sound lasts
    message_id: int | None = None  # MQTT's, once it is sent on this connection

    def payload(self) -> str:
        fields = {key: getattr(self.start, key) for key in ("name", "confidence", "time", "id")}
        return msgspec.json.encode({"event_type": EVENT_TYPE} | fields).decode()


class Mirror:
    def __init__(self, config: Config, bridge_id: str) -> None:
        self._config, self._bridge_id = config, bridge_id
        self.topics = Topics(config.host, config.mqtt.discovery_prefix)
        self.rings: list[Ring] = []
        self.settled = False  # the daemon has said which classes it has
        self._status: Status | None = None  # None while the daemon is gone
        self._scene: str | None = None
        self._sounding: dict[str, str | None] = {}  # each open event's id, by name
        self._list_classes(Classes())

    def hear(self, message: Message, now: float) -> None:
        if isinstance(message, Status):
            self._hear_status(message)
        elif isinstance(message, Scene):
            self._scene = message.name
        elif message.state == "start":
            self._sounding[message.name] = message.id
            self.rings.append(Ring(message, now))
        elif message.state == "end":
            self._sounding.pop(message.name, None)

    def lose_daemon(self) -> None:
        self._status, self._scene, self._sounding = None, None, {}

    def expire_rings(self) -> None:
        now = time.monotonic()
        for ring in self.rings:
            if ring.start.id == self._sounding.get(ring.start.name):
                ring.heard_at = now
        self.rings = [ring for ring in self.rings if now - ring.heard_at <= MAX_AGE_S]

    def forget_rings_through(self, event_id: str) -> None:
        ids = [ring.start.id for ring in self.rings]
        if event_id in ids:
            del self.rings[: ids.index(event_id) + 1]

    @property
    def hearing(self) -> bool:
        return self._status is not None and self._status.state == "listening"

    def payloads(self) -> dict[str, str]:
        """By topic, in the order to send them. Availability is last, so that no stale state shows."""
        status, topics = self._status, self.topics
        unsent = {ring.start.name for ring in self.rings if ring.message_id is None}
        payloads = dict(self._discovery)
        for name in self._classes.events:
            if name in self._sounding and name not in unsent:
                payloads[topics.sounding(name)] = "ON"
            else:  # Home Assistant shows "None" as unknown: the class is in the config but could not be learnt
                unlearnt = self.hearing and status is not None and name not in status.classes.events
                payloads[topics.sounding(name)] = "None" if unlearnt else "OFF"
        if self._classes.scenes:
            payloads[topics.scene] = self._scene or "unknown"
        state, problems = (status.state, status.problems) if status else ("stopped", (_GONE,))
        payloads[topics.status] = json.dumps({"state": state, "problems": problems, "bridge": self._bridge_id})
        payloads[topics.availability] = "online" if self.hearing else "offline"
        return payloads

    def _hear_status(self, status: Status) -> None:
        if status.state == "stopped":
            self.lose_daemon()
            return
        before, self._status, self._scene = self._status, status, status.scene
        self._sounding = {name: self._sounding.get(name) for name in status.open_events}
        self.settled = status.state != "starting"
        if status.host != self.topics.host:
            self.topics, before = Topics(status.host, self._config.mqtt.discovery_prefix), None
        if before is None or (before.classes, before.problems) != (status.classes, status.problems):
            self._list_classes(status.classes)

    def _list_classes(self, learnt: Classes) -> None:
        """A class keeps its entities while it is in the config, even if a damaged recording has silenced it."""
        with contextlib.suppress(ConfigError):  # the daemon reports that, and runs on with the old config too
            self._config = load_config(self._config.path)
        self._classes = Classes(
            events=tuple(dict.fromkeys((*learnt.events, *self._config.events))),
            scenes=tuple(dict.fromkeys((*learnt.scenes, *self._config.scenes))),
        )
        self._discovery = self.topics.discovery(self._classes)

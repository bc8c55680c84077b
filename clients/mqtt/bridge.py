"""Keeps a broker in step with one daemon. Other threads only post to the inbox, and `run` does all the work."""

import contextlib
import logging
import os
import queue
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo, topic_matches_sub
from paho.mqtt.reasoncodes import ReasonCode

from ...daemon.logs import RepeatLimit
from ...errors import EarmarkError
from ...messages import Message
from ...store.config.settings import Config
from ..follower import Notice
from ..subscriber import Subscription
from . import broker
from .commands import Commands
from .discovery import DEGRADED, OFFLINE
from .mirror import Mirror, PendingEvent

log = logging.getLogger(__name__)
command_log = log.getChild("commands")
command_log.addFilter(RepeatLimit())

# After a broker's restart Home Assistant takes up to 16 s to say that it is back, and misses what comes earlier.
HOLD_S = 20.0
FIRST_RETRY_S, LONGEST_RETRY_S, REFUSED_RETRY_S = 0.5, 5.0, 30.0
_MAX_STATE = 255  # characters, in Home Assistant
_LEFT = "The bridge has stopped, or the daemon has another name now."
_UPTIME = "$SYS/broker/uptime"  # Mosquitto's


class Bridge:
    def __init__(self, config: Config) -> None:
        self._settings = config.mqtt
        self._id = f"earmark{os.urandom(8).hex()}"
        broker.new_client(self._settings, self._id)  # a bad file is refused now, not logged for ever
        self._mirror = Mirror(config, self._id)
        self._topics = self._mirror.topics  # those of the present connection
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._commands = Commands(lambda outcome: self._inbox.put(partial(self._on_outcome, outcome)))
        self._client: Client | None = None
        self._connected_at: float | None = None
        self._shown: dict[str, str] = {}  # what the broker holds, by topic; "" if only known to hold something
        self._retry_at = self._hold_until = 0.0
        self._retry_s = FIRST_RETRY_S
        self._trouble: str | None = None
        self._name_is_shared = self._stopping = False

    def follow(self, subscription: Subscription) -> None:
        """Post its messages, from a thread of the caller's. Should that fail, `run` raises the error."""
        try:
            for item in subscription:
                if not isinstance(item, Notice):
                    self.post(item)
                elif item.kind != "gap":
                    log.warning("%s", item.text)
                    self.post(None)
        except Exception as error:
            self._inbox.put(partial(_raise, error))

    def post(self, message: Message | None) -> None:
        """A message of the daemon's, or None when it has gone. Any thread may call this."""
        mirror = self._mirror
        self._inbox.put(partial(mirror.on_message, message, time.monotonic()) if message else mirror.lose_daemon)

    def stop(self) -> None:
        """Any thread or signal handler may call this."""
        self._stopping = True
        self._inbox.put(self._mirror.lose_daemon)

    def run(self) -> None:
        while not self._stopping:
            if self._topics is not self._mirror.topics:  # `host` has changed, and with it the will
                self._leave()
                self._topics = self._mirror.topics
            if self._connected_at is not None:
                self._publish_changes()
                self._publish_pending()
            else:
                self._mirror.expire_pending()
                if not self._client and time.monotonic() >= self._retry_at:
                    self._connect()
            with contextlib.suppress(queue.Empty):
                self._inbox.get(timeout=5 if self._client and not self._mirror.pending else FIRST_RETRY_S)()
        self._leave()

    def _connect(self) -> None:
        try:
            client = broker.new_client(self._settings, self._id)
            client.will_set(self._topics.availability, OFFLINE, qos=1, retain=True)
            client.on_connect = self._callback(lambda _flags, reason, _properties: self._on_answer(reason))
            client.on_disconnect = self._callback(lambda *_: self._on_lost())
            client.on_message = self._callback(self._on_message)
            client.on_publish = self._callback(lambda message_id, *_: self._on_delivered(message_id))
            broker.connect(client, self._settings)
            self._client = client
        except EarmarkError as error:
            self._retry_later(str(error))

    def _callback(self, handle: Callable[..., None]) -> Callable[..., None]:
        def if_current(client: Client, *arguments: Any) -> None:
            if client is self._client:
                handle(*arguments)

        return lambda client, _userdata, *arguments: self._inbox.put(partial(if_current, client, *arguments))

    def _on_answer(self, reason: ReasonCode) -> None:
        assert self._client
        if reason.is_failure:
            self._retry_later(broker.refused(self._settings, reason), REFUSED_RETRY_S)
            return
        log.info("Connected to %s, publishing under earmark/%s.", broker.describe(self._settings), self._topics.host)
        self._mirror.expire_pending()
        self._connected_at = time.monotonic()
        self._hold_until = self._connected_at + HOLD_S if self._trouble else 0.0
        self._trouble = None
        topics = self._topics
        # The last event comes before anything that ends the hold.
        wanted = (topics.last_event, topics.availability, topics.status, *topics.removable, *topics.births, _UPTIME)
        self._client.subscribe([(topic, 0) for topic in (*wanted, f"{topics.commands}#")])

    def _on_lost(self) -> None:
        if self._connected_at is None:
            self._retry_later(broker.dropped(self._settings))
            return
        if time.monotonic() - self._connected_at > REFUSED_RETRY_S:  # else it flaps, and the back-off goes on
            self._retry_s = FIRST_RETRY_S
        self._retry_later(f"Lost {broker.describe(self._settings)}.")

    def _retry_later(self, trouble: str, longest_s: float = LONGEST_RETRY_S) -> None:
        if trouble != self._trouble:
            log.warning("%s Retrying.", trouble)
        self._trouble = trouble
        self._retry_s = min(self._retry_s, longest_s)
        self._retry_at = time.monotonic() + self._retry_s
        self._retry_s *= 2
        self._forget_connection()

    def _leave(self) -> None:
        if self._connected_at is not None:
            with contextlib.suppress(RuntimeError):  # the connection has just gone, so the will says it
                self._publish(self._topics.status, self._mirror.status_payload("stopped", [_LEFT]))
                for topic in self._shown:
                    if topic_matches_sub(self._topics.of("+").availability, topic):
                        self._publish(topic, OFFLINE)
                self._publish(self._topics.availability, OFFLINE).wait_for_publish(2)
        self._forget_connection()

    def _forget_connection(self) -> None:
        if self._client:
            self._client.disconnect()
        self._client, self._connected_at, self._shown = None, None, {}
        for event in self._mirror.pending:
            event.message_id = None

    def _on_message(self, message: MQTTMessage) -> None:
        topic, topics, text = message.topic, self._topics, message.payload.decode(errors="replace")
        if topic == topics.last_event:  # it may have arrived, although its acknowledgement was lost
            self._mirror.forget_pending_through(_field(text, "id"))
        elif topic.startswith(topics.commands):
            # A retained command is an old one, which would undo every later change at each connection.
            if self._mirror.config.mqtt.controls and text and not message.retain:
                self._commands.take(self._mirror.config, topic.removeprefix(topics.commands).split("/"), text)
        elif topic in topics.births:
            if text == "online" and not message.retain:
                self._hold_until = 0.0
                self._send_all_again()
        elif topic == _UPTIME:
            if (seconds := text.partition(" ")[0]).isdecimal() and int(seconds) > HOLD_S:  # only we were away
                self._hold_until = 0.0
        elif topic == topics.availability:
            if text == OFFLINE and self._shown.get(topic, text) != text:  # the late will of an earlier connection
                del self._shown[topic]
        elif topic == topics.status:
            if not message.retain and _field(text, "bridge") not in ("", self._id):
                self._report_shared_name()
        elif message.retain and text:
            self._shown.setdefault(topic, "")

    def _on_outcome(self, outcome: str) -> None:
        command_log.info(outcome)
        self._mirror.follow_config()
        if self._connected_at is not None:
            self._publish(self._topics.last_command, outcome[:_MAX_STATE], retain=False)

    def _report_shared_name(self) -> None:
        if not self._name_is_shared:
            log.error("Another earmark is also named %s. Give each its own `host` in its config.", self._topics.host)
            self._name_is_shared = True
            self._send_all_again()

    def _send_all_again(self) -> None:
        self._shown = dict.fromkeys(self._shown, "")

    def _on_delivered(self, message_id: int) -> None:
        self._mirror.pending = [event for event in self._mirror.pending if event.message_id != message_id]

    def _publish_changes(self) -> None:
        payloads = self._mirror.payloads()
        for topic, payload in payloads.items():
            self._show(topic, payload)
        if self._mirror.settled:
            for topic in sorted(self._shown.keys() - payloads.keys()):
                self._publish(topic, "")
                del self._shown[topic]

    def _publish_pending(self) -> None:
        if time.monotonic() < self._hold_until:
            return
        for event in self._mirror.pending:
            if event.message_id is None:
                self._publish_event(event)
                self._publish_changes()

    def _publish_event(self, event: PendingEvent) -> None:
        name, device = event.start.name, self._topics.of(event.start.input)
        for topic in (device.availability, self._topics.availability):
            if self._shown.get(topic) == OFFLINE:  # Home Assistant ignores the event of an unavailable entity
                self._show(topic, DEGRADED)
        self._show(device.sounding(name), "ON")
        event.message_id = self._publish(device.event(name), event.payload(), retain=False).mid
        self._publish(self._topics.last_event, event.payload())

    def _show(self, topic: str, payload: str) -> None:
        if self._shown.get(topic) != payload:
            self._shown[topic] = payload
            # A retained ON would ring again for each new subscriber, even from the broker's backup.
            is_sounding = payload == "ON" and topic.split("/")[-3::2] == ["event", "state"]
            self._publish(topic, payload, retain=not is_sounding)

    def _publish(self, topic: str, payload: str, retain: bool = True) -> MQTTMessageInfo:
        assert self._client
        return self._client.publish(topic, payload, qos=1, retain=retain)


def _raise(error: Exception) -> None:
    raise error


def _field(text: str, key: str) -> str:
    """Anyone may have written to the topic."""
    try:
        return str(msgspec.json.decode(text, type=dict).get(key, ""))
    except (msgspec.DecodeError, RecursionError):
        return ""

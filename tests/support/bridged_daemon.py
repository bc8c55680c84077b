"""A running MQTT bridge, given the messages that a daemon's own Stamper makes."""

import json
import threading
import time

from rigs import needs
from rigs.running_daemon import wait_until

from earmark.messages import Classes, Stamper
from earmark.models.decisions import EventEnd, EventStart
from earmark.store.config.settings import load_config

needs.module("paho", extra="mqtt")

from earmark.clients.mqtt import bridge  # noqa: E402

AVAILABILITY, RING = "earmark/hall/availability", "earmark/hall/event/doorbell"
SOUNDING, SCENE = f"{RING}/state", "earmark/hall/scene"
MOMENT = {"confidence": 0.9, "at_sample": 0, "decided_sample": 0}


class BridgedDaemon:
    """A running bridge, and the daemon's side of it."""

    def __init__(
        self, folder, port, host="hall", events=("doorbell",), scenes=("cooking",), broker_host="127.0.0.1", **mqtt
    ):
        folder.mkdir(exist_ok=True)
        self.config_path, self.stamper = folder / "config.yaml", Stamper(host)
        self.settings = {"host": host, "mqtt": {"host": broker_host, "port": port} | mqtt}
        self.configure(events, scenes)
        self.bridge = bridge.Bridge(load_config(self.config_path))
        self.thread = threading.Thread(target=self.bridge.run)
        self.thread.start()
        self.report()

    def configure(self, events, scenes=()):
        self.classes = Classes(events=tuple(events), scenes=tuple(scenes))
        spec = {
            kind: {name: {"examples": "x"} for name in getattr(self.classes, kind)} for kind in ("events", "scenes")
        }
        self.config_path.write_text(json.dumps(self.settings | spec))

    def report(self, **fields):
        usual = {"state": "listening", "scene": None, "classes": self.classes, "problems": ()}
        self.bridge.post(self.stamper.status(level_dbfs=-50.0, dropped_s=0.0, **usual | fields))

    def decide(self, decision, input_name=None):
        message = self.stamper.decision(decision, time.time(), input_name)
        self.bridge.post(message)
        return message

    def begin(self, name="doorbell"):
        return self.decide(EventStart(name=name, **MOMENT)).id

    def end(self, name="doorbell"):
        self.decide(EventEnd(name=name, duration_samples=1, reason="ended", **MOMENT))

    def ring(self, name="doorbell"):
        event_id = self.begin(name)
        self.end(name)
        return event_id

    def stop(self):
        self.bridge.stop()
        self.thread.join()


def online(server, **options):
    watcher = server.watch(**options)
    watcher.wait_for(AVAILABILITY, "online")
    return watcher


def rings(watcher, topic=RING):
    return [json.loads(text)["id"] for text in watcher.texts(topic)]


def rings_before_next(watcher, daemon):
    """Messages keep their order, so a later ring shows that nothing else is on its way."""
    last = daemon.ring()
    wait_until(lambda: last in rings(watcher))
    return rings(watcher)[:-1]

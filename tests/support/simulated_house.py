"""A daemon and the actions that follow it, on a simulated clock."""

import json
import time
from unittest import mock

from earmark.clients.actions.state import State
from earmark.kernels.timing import RATE
from earmark.messages import Classes, Stamper
from earmark.models.decisions import EventEnd, EventStart, SceneChange
from earmark.store.config.actions import DEAF, Action

CLASSES = Classes(events=("bell",), scenes=("shower",))
BELL = Action(when=("bell",), run=("ring",))
LONG_BELL = Action(when=("bell",), for_s=10, run=("stuck",))
SHOWER = Action(when=("shower",), run=("light",))
LONG_SHOWER = Action(when=("shower",), for_s=600, run=("fan",))
LOST = Action(when=(DEAF,), run=("warn",))


class House:
    """`fired` holds each program's name and the time, and `conditions` what it was told."""

    def __init__(self, folder, *actions):
        self.folder, self.now, self.clock_error, self.fired = folder, 0.0, 0.0, []
        self.actions, self.missed = actions or [BELL, LONG_BELL, SHOWER, LONG_SHOWER, LOST], None
        self.classes, self.booted, self.conditions = CLASSES, 0.0, []
        self._load()
        self.start_daemon()

    @property
    def wall(self):
        return 1.8e9 + self.now + self.clock_error

    def start_daemon(self):
        self.stamper, self.began, self.scene, self.state, self.more = Stamper("hall"), self.now, None, "listening", {}

    def send(self, item):
        if self.missed is None:
            with self.clocks():
                firings = self.kept.triggers.step(item, self.kept.now(), self.wall)
                self.kept.save()
            self.fired += [(action.run[0], self.now) for action, _ in firings]
            self.conditions += [condition for _, condition in firings]
        elif item and item.topic.startswith("event"):
            self.missed.append(item)

    def status(self):
        fields = {"classes": self.classes, "level_dbfs": 0, "dropped_s": 0, "problems": ()}
        self.send(self.stamper.status(state=self.state, scene=self.scene, **fields, **self.more))

    def decide(self, kind, name, input_name=None, **fields):
        at = round((self.now - self.began) * RATE)
        decision = kind(name=name, confidence=0.9, at_sample=at, decided_sample=at, **fields)
        self.scene = name if kind is SceneChange else self.scene
        self.send(self.stamper.decision(decision, self.wall - at / RATE, input_name))

    def ring(self, seconds, reason="ended"):
        self.decide(EventStart, "bell")
        self.wait(seconds)
        self.decide(EventEnd, "bell", duration_samples=seconds * RATE, reason=reason)

    def wait(self, seconds, heartbeats=True):
        for _ in range(seconds):
            self.now += 1
            self.send(None)
            if heartbeats and self.now % 3 == 0:
                self.status()

    def stop_daemon(self, seconds):
        self.state = "stopped"
        self.status()
        self.wait(seconds, heartbeats=False)
        self.start_daemon()

    def clocks(self):
        return mock.patch.multiple(time, time=lambda: self.wall, monotonic=lambda: self.now - self.booted)

    def stop_actions(self, stopped=True):
        with self.clocks():
            self.kept.save(stopped=stopped)
        self.missed = []

    def reboot(self):
        self.booted = self.now
        saved = json.loads(self.kept.path.read_text())
        self.kept.path.write_text(json.dumps(saved | {"boot": "another"}))

    def start_actions(self):
        self._load()
        missed, self.missed = self.missed, None
        for item in missed:
            self.send(item)
        self.status()

    def configure(self, *actions):
        self.actions = actions
        self.kept.triggers.configure(actions)

    def hear(self, scene, seconds):
        self.decide(SceneChange, scene)
        self.wait(seconds)

    def _load(self):
        with self.clocks():
            self.kept = State(self.folder / "config.yaml")
        self.configure(*self.actions)

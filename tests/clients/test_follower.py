"""However many messages are lost, a subscriber gets each event once and in order, or is told."""

import time

from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.clients import Event, Notice
from earmark.clients.follower import Follower, Place
from earmark.daemon.backlog import Backlog, EarlierRun
from earmark.messages import Classes, InputStatus, Stamper
from earmark.models.decisions import EventEnd, EventStart


class Daemon:
    def __init__(self, memory, earlier=()):
        self.stamper, self.events, self.memory, self.earlier = Stamper("hall"), [], memory, earlier
        self.began = time.time()

    def end_events(self):
        for input_name, name in list(self.stamper.open_events):
            self.toggle(f"{input_name} {name}")

    def successor(self, stopped, has_history):
        fields = {"run": self.stamper.run, "began": self.began, "last_seq": len(self.events), "stopped": stopped}
        stored = [EarlierRun(**fields, events=self.events[-self.memory :])] if has_history else []
        return Daemon(self.memory, (*self.earlier, *stored))

    def toggle(self, sound):
        input_name, name = sound.split()
        times = {"name": name, "confidence": 1.0, "at_sample": 0, "decided_sample": 0}
        is_open = (input_name, name) in self.stamper.open_events
        decision = EventEnd(**times, duration_samples=1, reason="ended") if is_open else EventStart(**times)
        self.events.append(self.stamper.decision(decision, time.time(), input_name))
        return self.events[-1]

    def status(self):
        fields = {"state": "listening", "scene": None, "classes": Classes(), "level_dbfs": 0, "dropped_s": 0}
        sounding = {one: tuple(name for at, name in self.stamper.open_events if at == one) for one in ("hall", "yard")}
        inputs = {one: InputStatus(**fields, open_events=names, problem=None) for one, names in sounding.items()}
        return self.stamper.status(**fields, problems=(), inputs=inputs)

    def backlog(self):
        events = self.events[-self.memory :]
        return Backlog(run=self.stamper.run, events=events, ages_s=[0.0] * len(events), earlier=self.earlier)


class Reader:
    def __init__(self, daemon):
        self.items, self.place = [], Place(run=daemon.stamper.run)
        self.restart()

    def restart(self):
        self.follower = Follower("there", self.place, self.take)

    def take(self, item, place):
        self.items.append(item)
        self.place = place

    def receive(self, message, daemon, answered=True):
        self.follower.on_message(message)
        if answered and self.follower.wants_backlog:
            self.follower.on_backlog(daemon.backlog(), subscribed_for_s=1)


def play(steps, memory):
    """Returns the events that were published, and the items that came out."""
    daemons = [Daemon(memory)]
    reader = Reader(daemons[0])
    for step, fate in steps:
        if step.startswith("crash"):
            daemons.append(daemons[-1].successor(stopped=False, has_history=step == "crash"))
        elif step == "restart":
            daemons[-1].end_events()
            daemons.append(daemons[-1].successor(stopped=True, has_history=True))
        elif step == "reader restarts":
            reader.restart()
        elif step == "silence":
            reader.follower.on_trouble("silent", "")
        else:
            message = daemons[-1].status() if step == "status" else daemons[-1].toggle(step)
            if fate != "lost":
                reader.receive(message, daemons[-1], answered=fate == "received")
    daemons[-1].end_events()
    reader.receive(daemons[-1].status(), daemons[-1])
    return [event for daemon in daemons for event in daemon.events], reader.items


def stories(*steps):
    fates = st.sampled_from(["received", "received, but no replay comes", "lost"])
    return st.lists(
        st.tuples(st.sampled_from(["hall bell", "hall tap", "yard bell", "status", "reader restarts", *steps]), fates),
        max_size=30,
    )


@settings(max_examples=200)
@given(stories("restart"))
def test_while_the_daemon_remembers_every_event_comes_once_and_in_order(steps):
    published, items = play(steps, memory=1000)
    assert [item for item in items if isinstance(item, Event | Notice)] == published


@settings(max_examples=400)
@given(stories("crash", "crash, with no history", "restart", "silence"), st.integers(1, 6))
def test_each_start_gets_one_end_and_every_loss_is_told(steps, memory):
    published, items = play(steps, memory)
    events = [item for item in items if isinstance(item, Event)]
    genuine = [event for event in events if event.seq]
    assert genuine == [event for event in published if event in genuine]
    for start in (event for event in events if event.state == "start"):
        assert [event.state for event in events if event.id == start.id] == ["start", "end"]
    if any(event.state == "start" and event not in events for event in published):
        assert any(isinstance(item, Notice) and item.kind == "gap" for item in items)

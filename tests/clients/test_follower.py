"""However many messages are lost, a subscriber gets each event once and in order, or is told."""

from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.clients import Event, Notice
from earmark.clients.follower import Follower, Place
from earmark.daemon.backlog import Backlog
from earmark.daemon.messages import Classes, Stamper
from earmark.models.decisions import EventEnd, EventStart


class Daemon:
    def __init__(self, memory):
        self.stamper, self.events, self.memory = Stamper("hall"), [], memory

    def toggle(self, name):
        times = {"name": name, "confidence": 1.0, "at_sample": 0, "decided_sample": 0}
        is_open = name in self.stamper.open_events
        decision = EventEnd(**times, duration_samples=1, reason="ended") if is_open else EventStart(**times)
        self.events.append(self.stamper.decision(decision, 0))
        return self.events[-1]

    def status(self):
        fields = {"scene": None, "classes": Classes(), "level_dbfs": 0, "dropped_s": 0, "problems": ()}
        return self.stamper.status(state="listening", **fields)

    def backlog(self):
        events = self.events[-self.memory :]
        return Backlog(run=self.stamper.run, events=events, ages_s=[0.0] * len(events))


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
        if step == "crash":
            daemons.append(Daemon(memory))
        elif step == "reader restarts":
            reader.restart()
        elif step == "silence":
            reader.follower.on_trouble("silent", "")
        else:
            message = daemons[-1].status() if step == "status" else daemons[-1].toggle(step)
            if fate != "lost":
                reader.receive(message, daemons[-1], answered=fate == "received")
    for name in list(daemons[-1].stamper.open_events):
        daemons[-1].toggle(name)
    reader.receive(daemons[-1].status(), daemons[-1])
    return [event for daemon in daemons for event in daemon.events], reader.items


def stories(*steps):
    fates = st.sampled_from(["received", "received, but no replay comes", "lost"])
    return st.lists(
        st.tuples(st.sampled_from(["bell", "tap", "status", "reader restarts", *steps]), fates), max_size=30
    )


@settings(max_examples=200)
@given(stories())
def test_while_the_daemon_remembers_every_event_comes_once_and_in_order(steps):
    published, items = play(steps, memory=1000)
    assert [item for item in items if isinstance(item, Event | Notice)] == published


@settings(max_examples=400)
@given(stories("crash", "silence"), st.integers(1, 6))
def test_each_start_gets_one_end_and_every_loss_is_told(steps, memory):
    published, items = play(steps, memory)
    events = [item for item in items if isinstance(item, Event)]
    genuine = [event for event in events if event.seq]
    assert genuine == [event for event in published if event in genuine]
    for start in (event for event in events if event.state == "start"):
        assert [event.state for event in events if event.id == start.id] == ["start", "end"]
    if any(event.state == "start" and event not in events for event in published):
        assert any(isinstance(item, Notice) and item.kind == "gap" for item in items)

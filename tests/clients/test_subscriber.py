"""`subscribe()` and `earmark listen` over real sockets."""

import json
import re
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

import household
import pytest
import zmq
from rigs.running_daemon import EARMARK, PATIENCE_S, RunningDaemon, free_endpoint, wait_until

from earmark.clients import Event, Notice, Status, subscribe
from earmark.daemon.backlog import MAX_EVENTS, EarlierRun
from earmark.daemon.publisher import Publisher
from earmark.errors import ConfigError
from earmark.kernels.timing import RATE
from earmark.messages import Classes, Stamper
from earmark.models.decisions import EventEnd, EventStart
from earmark.store.config.settings import DEFAULT_ENDPOINT, parse_config


class Station:
    """The daemon's own publisher, without the listening. It serves its sockets while `take` waits."""

    def __init__(self, endpoint=None):
        self.endpoint, self.stamper = endpoint or free_endpoint(), Stamper("hall")
        config = parse_config(f"publish: {{endpoint: '{self.endpoint}'}}", Path("config.yaml"))
        self.publisher = Publisher(config, self.stamper.run)
        self.close = self.publisher.close

    def ring(self, name="bell", ends=True):
        times = {"name": name, "confidence": 1.0, "at_sample": 0, "decided_sample": 0}
        for decision in [EventStart(**times), EventEnd(**times, duration_samples=1, reason="ended")][: 1 + ends]:
            self.publisher.publish(self.stamper.decision(decision, 0))

    def take(self, subscription, until):
        """The events and notices up to the first item that `until` accepts."""
        items, deadline = [], time.monotonic() + PATIENCE_S
        fields = {"scene": None, "classes": Classes(), "level_dbfs": 0, "dropped_s": 0, "problems": ()}
        while not items or not until(items[-1]):
            assert time.monotonic() < deadline
            if item := subscription.poll(0.02):
                items.append(item)
            else:
                self.publisher.outlets[0].serve(self.publisher.recent.backlog)
                self.publisher.publish(self.stamper.status(state="listening", **fields))
        return [item for item in items if not isinstance(item, Status)]

    def drain(self, subscription):
        latest = self.stamper.run, self.stamper.last_seq["event"]
        return self.take(subscription, lambda item: isinstance(item, Status) and (item.run, item.event_seq) == latest)


def test_it_imports_no_heavy_library():
    code = "import sys; from earmark.clients import subscribe; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "zmq" in loaded
    assert not {"numpy", "numba", "onnxruntime", "sounddevice", "av", "soxr", "torch"} & set(loaded)


def test_it_gets_what_happens_while_it_connects_and_nothing_older():
    with closing(Station()) as station:
        with mock.patch("time.monotonic", return_value=time.monotonic() - 10):
            station.ring("before")
        with subscribe(station.endpoint) as subscription:
            station.ring("while connecting")
            assert [event.name for event in station.drain(subscription)] == ["while connecting"] * 2


def test_a_cursor_gives_each_missed_event_once_and_tells_of_those_that_are_gone():
    with closing(Station()) as station:
        with subscribe(station.endpoint) as subscription:
            station.drain(subscription)
            station.ring()
            station.take(subscription, lambda item: isinstance(item, Event))  # the end is left unread
        station.ring()
        with subscribe(station.endpoint, cursor=subscription.cursor) as subscription:
            assert [event.seq for event in station.drain(subscription)] == [2, 3, 4]
        for _ in range(MAX_EVENTS // 2 + 3):
            station.ring()
        with subscribe(station.endpoint, cursor=subscription.cursor) as subscription:
            notice, *events = station.drain(subscription)
    assert notice.kind == "gap" and notice.text.startswith("6 event messages")
    assert [event.seq for event in events] == list(range(11, 11 + MAX_EVENTS))


def test_it_reconnects_and_closes_the_open_events_of_a_dead_run():
    with subscribe(endpoint := free_endpoint()) as subscription:
        with closing(Station(endpoint)) as station:
            station.ring(ends=False)
            (start,) = station.drain(subscription)
        with closing(Station(endpoint)) as station:
            station.ring("tap")
            end, notice, *events = station.drain(subscription)
    assert (end.id, end.state, end.reason, notice.kind) == (start.id, "end", "stopped", "gap")
    assert [event.topic for event in events] == ["event/tap/start", "event/tap/end"]


def test_a_stalled_subscriber_holds_up_nobody_and_is_told_what_it_lost():
    with closing(Station()) as station, subscribe(station.endpoint) as lively, subscribe(station.endpoint) as stalled:
        station.drain(stalled)
        station.drain(lively)
        for _ in range(10):
            for _ in range(200):
                station.ring("bell" * 2000)  # long, so as to fill the kernel's buffers soon
            assert [type(item) for item in station.drain(lively)] == [Event] * 400
        late = station.drain(stalled)
    n_lost = sum(int(item.text.split()[0]) for item in late if isinstance(item, Notice))
    assert 0 < n_lost == 4000 - len({item.seq for item in late if isinstance(item, Event)} - {0})


def test_what_a_later_release_or_a_stranger_publishes_is_passed_over():
    with closing(Station()) as station, subscribe(station.endpoint) as subscription:
        station.drain(subscription)
        for payload in (b'{"type": "weather"}', b'{"type": "event"}', b"\xff"):
            station.publisher.outlets[0].send(b"event/x", payload)
        station.ring()
        assert [event.seq for event in station.drain(subscription)] == [1, 2]


def test_a_plain_socket_can_choose_one_topic():
    with closing(Station()) as station, zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.subscribe("event/tap/start")
        socket.connect(station.endpoint)
        wait_until(lambda: station.publisher.outlets[0].serve(station.publisher.recent.backlog))
        for name in ("bell", "tap water", "tap"):
            station.ring(name)
        assert json.loads(socket.recv_multipart()[1])["seq"] == 5


def test_mistakes_are_named(tmp_path):
    (tmp_path / "bad.key").write_text("{}")
    with pytest.raises(ConfigError, match="not an endpoint"):
        subscribe("kitchen")
    with pytest.raises(ConfigError, match="cursor is damaged"):
        subscribe(free_endpoint(), cursor="{")
    with pytest.raises(ConfigError, match="not a key file"):
        subscribe(key=tmp_path / "bad.key")


def test_listen_joins_daemons_and_goes_on_from_its_cursor_and_the_manuals_example_works(tmp_path):
    def lines_until(command, text):
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                lines = [process.stdout.readline()]
                while lines[-1] and not re.search(text, "".join(lines)):
                    lines.append(process.stdout.readline())
                return lines
            finally:
                process.terminate()

    hall = household.make(tmp_path, host="hall", publish={"endpoint": free_endpoint()})
    (porch := tmp_path / "porch.yaml").write_text(f"host: porch\npublish: {{endpoint: '{free_endpoint()}'}}")
    manual = (Path(__file__).parents[2] / "docs/messages.md").read_text()
    (example,) = re.findall(r"```python\n(import json.*?)```", manual, re.DOTALL)
    with RunningDaemon(hall.config, "--input", "-") as daemon, RunningDaemon(porch, "--input", "-") as other:
        listen = [*EARMARK, "listen", daemon.endpoint, other.endpoint, "--cursor", tmp_path / "cursor"]
        lines_until(listen, r"(?s)(?=.*hall  no_input)(?=.*porch  no_input)")
        daemon.feed(hall.samples)
        daemon.expect(Event, name="microwave", state="end")
        messages = [json.loads(line) for line in lines_until([*listen, "--json"], r'"microwave","state":"end"')]
        assert [message["seq"] for message in messages if message["type"] == "event"] == [1, 2, 3, 4]

        command = [sys.executable, "-u", "-c", example.replace(DEFAULT_ENDPOINT, daemon.endpoint)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            while not zmq.zmq_poll([(process.stdout.fileno(), zmq.POLLIN)], 200):
                daemon.feed(hall.samples[2 * RATE : 8 * RATE])
            process.kill()
            assert "doorbell" in process.stdout.readline()


def test_a_cursor_of_the_first_release_gets_the_runs_that_were_stored_since():
    with closing(Station()) as station:
        stored = Stamper("hall")
        start = stored.decision(EventStart(name="bell", confidence=1.0, at_sample=0, decided_sample=0), 0)
        station.publisher.recent.earlier = [
            EarlierRun(run=stored.run, began=1, last_seq=1, stopped=True, events=[start])
        ]
        cursor = json.dumps({station.endpoint: {"run": "before the upgrade", "seq": 7, "open": [], "closed": []}})
        with subscribe(station.endpoint, cursor=cursor) as subscription:
            notice, first, _ = station.drain(subscription)
    assert (notice.kind, first) == ("gap", start)

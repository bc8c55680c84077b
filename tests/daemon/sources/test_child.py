import gc
import logging
import os
import select
import threading
import tracemalloc
from types import SimpleNamespace

from rigs import needs
from rigs.running_daemon import children_of, is_alive, wait_until

from earmark.daemon.listener import Listener
from earmark.daemon.sources import child

# A capture process that starts in a millisecond: it opens, counts 16,128 frames into the ring, and dies.
FLAPPING = r"""
read -r request; [[ $request =~ ([0-9]+)\]\} ]]
echo '{"name": "flapping", "rate": 48000, "channels": 2}'
printf '\0\77\0\0\0\0\0\0' >&"${BASH_REMATCH[1]}"
"""


class Flapping(child.ChildSource):
    first_retry_s = last_retry_s = 0.001
    connections = hurried_turns = 0

    def on_audio(self, name):
        self.connections += 1


def test_a_thousand_disconnects_leave_nothing_behind_and_do_not_flood_the_log(monkeypatch, caplog):
    monkeypatch.setattr(child, "module_command", lambda module: [needs.program("bash"), "-c", FLAPPING])
    caplog.set_level(logging.INFO)

    def footprint_after(connections):
        while source.connections < connections or not source.problem:
            ready, _, _ = select.select(source.filenos(), [], [], wait_s := source.wait_s())
            source.hurried_turns += bool(ready) or not wait_s
            for block in (blocks := source.read()):
                listener.hear(block, source)
            if source.problem and not blocks:
                listener.lose(source.problem)
        gc.collect()
        with open("/proc/self/maps") as maps:  # noqa: PTH123
            rings = maps.read().count("earmark-ring")
        return tracemalloc.get_traced_memory()[0], (len(os.listdir("/proc/self/fd")), threading.active_count(), rings)  # noqa: PTH208

    others = children_of(os.getpid())
    with Flapping("", {}, "flapping") as source:
        listener = Listener(
            None, outputs=SimpleNamespace(recorder=SimpleNamespace(backdate=lambda *_: None)), on_change=lambda: None
        )
        footprint_after(1)
        tracemalloc.start()
        (bytes_before, before), (bytes_after, after) = footprint_after(20), footprint_after(1020)
        tracemalloc.stop()
    assert all(now <= then for now, then in zip(after, before, strict=True))
    assert bytes_after - bytes_before < 100_000
    assert set(children_of(os.getpid())) <= set(others)
    assert source.hurried_turns < 10 * source.connections  # no busy loop
    assert 2 <= len(caplog.records) <= 20


def test_an_input_that_opens_and_sends_nothing_is_given_up_within_five_seconds_and_retried_ever_more_slowly(
    monkeypatch,
):
    mute = """echo '{"name": "mute", "rate": 48000, "channels": 2}'; read; read"""
    monkeypatch.setattr(child, "module_command", lambda module: [needs.program("bash"), "-c", mute])
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(child, "time", clock)

    def wait():
        clock.now += (seconds := source.wait_s())
        assert not source.read()
        return seconds

    pauses_s, others = [], set(children_of(os.getpid()))
    with child.ChildSource("", {}, "the mute input") as source:
        for _ in range(5):
            select.select(source.filenos(), [], [])
            source.read()
            assert wait() < 5
            assert "No audio comes from the mute input" in source.problem
            wait_until(lambda: not any(map(is_alive, set(children_of(os.getpid())) - others)))
            pauses_s.append(wait())
    assert pauses_s == [0.25, 0.5, 1, 2, 2]

"""The history shows neither deaf time as quiet nor quiet time as deaf."""

import os
import signal
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import asdict
from rigs.running_daemon import RunningDaemon, children_of, free_endpoint, wait_until
from rigs.virtual_microphone import VirtualMicrophone

from earmark.daemon.flow_watch import FlowWatch
from earmark.daemon.recorder import Recorder
from earmark.daemon.signal_watch import SignalWatch
from earmark.kernels.timing import RATE, TICK
from earmark.store.history.coverage import share_out
from earmark.store.history.reader import Filter, History

HOUR, DAY = 3600, 86400
START = 1_800_000_000 // DAY * DAY
TICK_S = TICK / RATE


@pytest.fixture
def config(tmp_path):
    (tmp_path / "config.yaml").write_text(f"publish: {{endpoint: '{free_endpoint()}'}}")
    return tmp_path / "config.yaml"


class Clock:
    def __init__(self):
        self.wall, self.uptime = START, 1000.0

    def wait(self, seconds):
        self.wall, self.uptime = self.wall + seconds, self.uptime + seconds


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(time, "time", lambda: clock.wall)
    monkeypatch.setattr(time, "monotonic", lambda: clock.uptime)
    return clock


def listening(config, run, days=90, **states):
    recorder = Recorder(config, run, days, False)
    for name, state in (states or {None: "listening"}).items():
        recorder.update(name, state, None, 0)
    return recorder


def hours(config, since_h, until_h, **options):
    (coverage,) = History(config).coverage([START + since_h * HOUR, START + until_h * HOUR], **options)
    return {field.removesuffix("_s"): seconds / HOUR for field, seconds in asdict(coverage).items() if seconds}


def kill(recorder):
    recorder.writer._closing = True
    recorder.writer._wake.set()
    recorder.writer._thread.join()


def outages(config):
    return History(config).occurrences(only=Filter(kinds=["outage"]), oldest_first=True)


@given(
    st.lists(st.tuples(st.sampled_from(["no_input", "paused", "killed"]), st.integers(0, 40), st.integers(0, 20))),
    st.lists(st.integers(0, 50), min_size=2, unique=True).map(sorted),
    st.integers(0, 50),
    st.integers(0, 50),
)
def test_each_past_second_is_counted_once(rows, edges, since, now):
    def field(second):
        causes = {cause for cause, start, length in rows if start <= second < start + length}
        known = {"no_input": "deaf_s", "paused": "paused_s", "killed": "uncertain_s"}
        return next((known[one] for one in known if one in causes), "unrecorded_s" if second < since else "heard_s")

    shares = share_out(edges, [(cause, (start, start + length)) for cause, start, length in rows], since, now)
    for coverage, start, stop in zip(shares, edges, edges[1:], strict=False):
        seconds = [field(second) for second in range(start, min(stop, now))]
        assert asdict(coverage) == {name: seconds.count(name) for name in asdict(coverage)}


def test_two_dead_inputs_and_the_days_inside_an_outage_and_before_the_install(config, clock):
    with closing(listening(config, "run", hall="no_input", yard="no_signal", shed="listening")):
        clock.wait(3 * DAY)
    assert hours(config, 24, 48) == {"deaf": 24}
    assert hours(config, 24, 48, input_name="shed") == {"heard": 24}
    assert hours(config, -24, 0) == {"unrecorded": 24}
    assert {one.input for one in History(config).outages(START + DAY, START + 2 * DAY)} == {"hall", "yard"}


def test_time_that_was_pruned_or_deleted_is_not_quiet(config, clock):
    with closing(listening(config, "first", days=1)) as recorder:
        wait_until(lambda: recorder.writer._prune_due)
        clock.wait(3 * DAY)
    with closing(listening(config, "second", days=90, hall="paused")) as recorder:
        wait_until(lambda: len(outages(config)) == 2)
        assert hours(config, 0, 72) == {"unrecorded": 48, "heard": 24}
        for file in config.parent.glob("history.db*"):
            file.unlink()
        clock.wait(DAY)
    assert hours(config, 0, 96) == {"unrecorded": 72, "paused": 24}


def test_the_time_before_a_kill_is_uncertain_and_that_since_the_boot_is_deaf(config, clock):
    kill(listening(config, "first"))
    clock.wait(5 * HOUR)
    assert hours(config, 0, 24, is_running=False) == {"uncertain": 5}
    clock.uptime = HOUR
    for run in ("crashes", "crashes again"):
        kill(Recorder(config, run, 90, False))
        clock.wait(HOUR)
    with closing(listening(config, "last")):
        clock.wait(HOUR)
    assert hours(config, 0, 24) == {"uncertain": 4, "deaf": 3, "heard": 1}


def test_the_night_that_a_pi_with_no_battery_was_off_is_not_quiet(config, clock):
    listening(config, "first").close()
    with closing(listening(config, "second")) as recorder:
        clock.wall += 8 * HOUR
        recorder.update(None, "listening", None, 0)
        clock.wait(HOUR)
    assert hours(config, 0, 24) == {"uncertain": 8, "heard": 1}


@pytest.mark.parametrize("jump_s", [400 * DAY, -30 * DAY])
@pytest.mark.parametrize("restarts", [True, False])
def test_a_start_with_a_wrong_clock_leaves_no_lasting_outage(config, clock, jump_s, restarts):
    with closing(listening(config, "first")):
        clock.wait(HOUR)
    clock.wall += jump_s
    recorder = listening(config, "wrong")
    if restarts:
        recorder.close()
    clock.wall -= jump_s
    with closing(listening(config, "right") if restarts else recorder) as recorder:
        recorder.update(None, "listening", None, 0)
        clock.wait(HOUR)
    assert hours(config, 0, 24) == {"heard": 2}
    assert sum(one.duration_s for one in History(config).totals([START, START + 2 * HOUR])[0].values()) == 0


def changes_of_flow(intervals_s, heard_s):
    watch, now, changes = FlowWatch(0), 0, []
    for elapsed_s, one_s in zip(intervals_s, heard_s, strict=True):
        now += elapsed_s
        changes += filter(None, [watch.push(now, elapsed_s, one_s, limit_s=5)])
    return changes


def test_a_slow_stream_is_dated_and_a_stall_that_is_made_up_for_is_none():
    assert changes_of_flow([0.5] * 100 + [1.0] * 600 + [0.5] * 400, [0.5] * 1100) == pytest.approx([50, 650], abs=1)
    assert changes_of_flow([0.5, 3.9, 0.1] * 500, [0.5, 0.5, 3.5] * 500) == []
    assert changes_of_flow([0.5] * 100_000, [0.4995] * 100_000) == []


def test_the_daemon_records_a_freeze_of_all_its_processes(config):
    with VirtualMicrophone() as microphone, RunningDaemon(config, env=microphone.env) as daemon:
        daemon.expect_state("listening")
        pids, began = [daemon.process.pid, *children_of(daemon.process.pid)], time.time()
        for number in (signal.SIGSTOP, signal.SIGCONT):
            for pid in pids:
                os.kill(pid, number)
            time.sleep(9 * (number == signal.SIGSTOP))
        (hole,) = wait_until(lambda: [one for one in outages(config) if one.name == "dropped"])
    assert began - 3 < hole.time < began + 1 and hole.duration_s > 3


def test_the_daemon_records_a_stream_at_half_speed(config):
    noise = np.random.default_rng(0).normal(0, 0.01, RATE // 4)
    with RunningDaemon(config, "--input", "-") as daemon:

        def is_recorded():
            daemon.feed(noise)
            time.sleep(0.5)
            return [one for one in outages(config) if one.name == "partial"]

        daemon.expect_state("no_input")
        (outage,) = wait_until(is_recorded)
        assert outage.time < time.time() - 3 and "Part of the sound" in daemon.control.status().faults[0]


def losses(*parts):
    """The starts of `no_signal`, for these seconds of zeros and of sound in turn."""
    watch, starts, now_s = SignalWatch(), [], 0.0
    for n, seconds in enumerate(parts):
        block = np.full(TICK, 0.1 * (n % 2), np.float32)
        for _ in range(round(seconds / TICK_S)):
            was_lost, now_s = watch.is_lost, now_s + TICK_S
            watch.push(block)
            starts += [now_s] * (watch.is_lost and not was_lost)
    return starts


def test_zeros_that_have_proved_to_be_a_gate_are_no_outage_for_hours():
    assert losses(30, 2, 600, 2, 9 * HOUR, 2, 600) == pytest.approx([3], abs=1)
    assert losses(30, 2, 13 * HOUR) == pytest.approx([3, 12 * HOUR + 32], abs=2)


def test_neither_a_second_muting_nor_the_click_of_a_reopening_is_a_gate():
    assert len(losses(0, 5, 30, 300, 30)) == 2
    assert len(losses(7 * TICK_S, TICK_S, 30)) == 2

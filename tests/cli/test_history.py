"""What the daemon's recorder writes, as `earmark history` and `subscribe()` give it back."""

import csv
import json
import time
from contextlib import closing
from datetime import datetime, timedelta
from unittest import mock

import household
import pytest
from click.testing import CliRunner
from rigs.running_daemon import RunningDaemon, free_endpoint, wait_until

from earmark.cli.history import command
from earmark.clients import Event, Notice, Status, subscribe
from earmark.daemon.recorder import Recorder
from earmark.kernels.timing import RATE
from earmark.messages import Stamper
from earmark.models.decisions import EventEnd, EventStart, SceneChange
from earmark.store.history.reader import History, Occurrence
from earmark.store.history.writer import HistoryWriter

MIDNIGHT = datetime.combine(datetime.now().date() - timedelta(days=3), datetime.min.time())


@pytest.fixture
def config(tmp_path):
    (tmp_path / "config.yaml").touch()
    return tmp_path / "config.yaml"


def history(config, *arguments):
    return CliRunner().invoke(command, ["-c", str(config), *arguments], catch_exceptions=False)


def rows(config, *arguments):
    return [json.loads(line) for line in history(config, "--json", *arguments).stdout.splitlines()]


def record(config, *sounds):
    """Each is a name, seconds from MIDNIGHT, and an event's duration or None for a scene."""
    stamper = Stamper("hall")
    with closing(Recorder(config, stamper.run, 90, False)) as recorder:
        for name, at_s, duration_s in sounds:
            fields = {"name": name, "confidence": 0.9, "at_sample": at_s * RATE, "decided_sample": at_s * RATE}
            end = EventEnd(**fields, duration_samples=(duration_s or 0) * RATE, reason="ended")
            for decision in [EventStart(**fields), end] if duration_s else [SceneChange(**fields)]:
                recorder.record(stamper.decision(decision, MIDNIGHT.timestamp()))


def test_it_lists_filters_and_adds_up_by_day(config):
    assert "There is no history" in history(config).stdout and rows(config) == []
    record(config, ("bell", -50, 2), ("fan", -40, None), ("bell", 10, 3), ("bell", 20, 4), ("unknown", 600, None))
    assert [(row["name"], row["duration_s"]) for row in rows(config)] == [
        ("bell", 2),
        ("fan", 640),
        ("bell", 3),
        ("bell", 4),
    ]
    (row,) = rows(config, "--name", "BELL", "--since", f"{MIDNIGHT:%F}", "--until", f"{MIDNIGHT:%F} 00:00:15")
    assert datetime.fromisoformat(row["time"]).timestamp() == MIDNIGHT.timestamp() + 10
    assert [(row["name"], row["count"], row["duration_s"]) for row in rows(config, "--by-day")] == [
        ("bell", 1, 2),
        ("fan", 1, 40),
        ("bell", 2, 7),
        ("fan", 0, 600),
    ]
    assert "10 min 40 s   90%  scene: fan" in history(config).stdout
    assert "only: bell, fan." in history(config, "--name", "bel").stderr
    assert [len(rows(config, "--since", when)) for when in ("today", "2h", "0:00", "5 days ago")] == [0, 0, 0, 4]
    assert history(config, "--since", "soon").exit_code == 2


def test_a_detection_that_is_marked_wrong_says_so_and_does_not_count(config):
    record(config, ("bell", 10, 3), ("bell", 20, 4))
    config.write_text("events: {bell: {examples: bell, counter_examples: not-bell}}")
    config.with_name("not-bell").mkdir()
    config.with_name("not-bell").joinpath(f"2026-01-01_10-00-00_{rows(config)[0]['id']}.wav").write_bytes(b"RIFF")
    assert [row["mark"] for row in rows(config)] == ["wrong", None]
    assert history(config).stdout.count("bell  (marked wrong)") == 1
    assert [(row["count"], row["duration_s"]) for row in rows(config, "--by-day")] == [(1, 4)]


def test_a_time_inside_an_outage_or_before_the_history_is_not_shown_as_quiet(config):
    with closing(HistoryWriter(config, "run", 90, False)) as writer:
        writer.begin(
            Occurrence(id="a", kind="outage", name="no_input", time=MIDNIGHT.timestamp(), duration_s=3 * 86400)
        )
    inside, before = (history(config, "--since", when, "--until", "1d") for when in ("2d", "9d"))
    assert "could not hear: no input" in inside.stdout and not inside.stderr
    assert before.stderr == f"Nothing is recorded before {MIDNIGHT}.\n"


def test_names_stay_text_in_csv(config):
    names = ["-A1", "007", "1e5", "TRUE", "May 5", "dog", "呼び鈴"]
    record(config, *((name, n, 1) for n, name in enumerate(names)))
    found = [row["name"] for row in csv.DictReader(history(config, "--csv").stdout.splitlines())]
    assert found == ["'-A1", "'007", "'1e5", "'TRUE", "'May 5", "dog", "呼び鈴"]


def test_a_dead_input_is_one_outage_and_a_steady_state_writes_nothing(config):
    with closing(Recorder(config, "first", 90, False)) as recorder:
        recorder.update(None, "no_input", None, 0)
        wait_until(lambda: History(config).occurrences())
        with mock.patch.object(recorder.writer, "_post") as post:
            for state in ("no_signal", "no_input", "no_input"):
                recorder.update(None, state, None, 0)
        assert not post.called
        recorder.update(None, "listening", None, 0)
    time.sleep(0.05)
    with closing(Recorder(config, "second", 90, False)) as recorder:
        recorder.update(None, "listening", None, 0)
    outages = [(row["name"], row["duration_s"]) for row in rows(config, "--kind", "outage")]
    assert [name for name, _ in outages] == ["no_input", "stopped", "stopped"]
    assert outages[1][1] >= 0.05 and outages[2][1] is None


def test_a_scene_is_split_by_an_outage_of_its_own_input(config):
    with closing(Recorder(config, "run", 90, False)) as recorder:
        for state, position_s in [("listening", 0), ("no_input", 10), ("listening", 500), ("listening", 520)]:
            recorder.update("hall", state, "fan", position_s)
            recorder.update("yard", "listening", "rain", position_s)
    assert [row["duration_s"] for row in rows(config, "--input", "hall")] == [10, 20]
    assert [row["duration_s"] for row in rows(config, "--input", "yard")] == [520]


def test_a_killed_daemons_events_are_listed_and_reach_a_cursor_from_before(tmp_path):
    home = household.make(tmp_path, publish={"endpoint": free_endpoint()})
    with RunningDaemon(home.config, "--input", "-") as daemon:
        daemon.expect(Status)
        cursor = daemon.subscription.cursor
        daemon.feed(home.samples)
        daemon.expect(Event, name="microwave", state="end")
        wait_until(lambda: [row for row in rows(home.config, "--name", "microwave") if row["duration_s"]])
    assert [row["name"] for row in rows(home.config, "--kind", "event")] == ["doorbell", "microwave"]
    assert "was killed" in history(home.config).stdout.splitlines()[-1]
    assert "was killed" in history(home.config, "--by-day").stdout
    with RunningDaemon(home.config, "--input", "-"), subscribe(daemon.endpoint, cursor=cursor) as subscription:
        items = []
        while not isinstance(item := next(subscription), Status):
            items += [item] if getattr(item, "kind", "") != "silent" else []
        wait_until(lambda: rows(home.config, "--name", "killed", "--kind", "outage"))
    assert items[:-1] == daemon.events and isinstance(items[-1], Notice)

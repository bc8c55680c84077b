"""The history's file: what is written can be read back, whatever happens to the card."""

import os
import re
import sqlite3
import stat
import subprocess
import sys
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rigs import needs
from rigs.running_daemon import wait_until

from earmark.errors import EarmarkError
from earmark.store.history import clips, writer
from earmark.store.history.clips import Clips
from earmark.store.history.reader import Filter, History, Occurrence, Series
from earmark.store.history.writer import HistoryWriter

DAY = 86400
START = (time.time() // DAY - 5) * DAY


@pytest.fixture
def config(tmp_path):
    return tmp_path / "config.yaml"


def event(id_, name="bell", when=START, duration_s=1.0, **fields):
    return Occurrence(id=id_, kind="event", name=name, time=when, duration_s=duration_s, **fields)


def write(config, *occurrences, run="run", days=90, keeps_clips=False):
    with closing(HistoryWriter(config, run, days, keeps_clips)) as history:
        for occurrence in occurrences:
            history.begin(occurrence)
    return history


def ids(config):
    return [found.id for found in History(config).occurrences(oldest_first=True)]


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.sampled_from(["bell", "dog"]), st.integers(0, 9000), st.integers(1, 20000)), max_size=12),
    st.lists(st.integers(0, 60).map(lambda n: START + 900 * n), min_size=2, max_size=5, unique=True).map(sorted),
)
def test_every_question_agrees_with_the_plain_rows(tmp_path_factory, steps, edges):
    config, rows, ends = tmp_path_factory.mktemp("history") / "config.yaml", [], {"bell": START, "dog": START}
    with closing(HistoryWriter(config, "run", 90, False)) as recorder:
        for n, (name, pause_s, duration_s) in enumerate(steps):
            rows.append(event(f"{n:02}", name, ends[name] + pause_s, duration_s))
            ends[name] += pause_s + duration_s
            recorder.begin(event(rows[-1].id, name, rows[-1].time, None))
            recorder.end(rows[-1].id, duration_s)
    history = History(config)
    for totals, (start, stop) in zip(history.totals(edges), pairwise(edges), strict=True):
        for name in ends:
            own = [row for row in rows if row.name == name]
            count = sum(start <= row.time < stop for row in own)
            seconds = sum(max(0, min(stop, row.time + row.duration_s) - max(start, row.time)) for row in own)
            total = totals.get(Series("event", name))
            assert ((total.count, total.duration_s) if total else (0, 0)) == (count, seconds)
    for only in (Filter(), Filter(kinds=["event"]), Filter(names=["DOG"])):
        pages = []
        while page := history.occurrences(edges[0], only=only, limit=2, after=pages[-1] if pages else None):
            pages += page
        wanted = [row for row in rows if row.time >= edges[0] and (not only.names or row.name == "dog")]
        assert pages == sorted(wanted, key=lambda row: (row.time, row.id), reverse=True)


def test_asking_makes_no_file_and_two_configs_in_one_folder_keep_apart(config):
    assert ids(config) == [] and not list(config.parent.iterdir())
    write(config, event("a"))
    write(config.with_name("porch.yaml"), event("b"))
    assert ids(config) == ["a"]


def test_a_rename_joins_the_rows_of_both_names(config):
    write(config, event("a", "dorbell"), event("b", "doorbell", START + 5))
    History(config).rename("dorbell", "doorbell")
    (totals,) = History(config).totals([START, START + DAY])
    assert {series.name: total.count for series, total in totals.items()} == {"doorbell": 2}


def test_it_is_private(config):
    with closing(HistoryWriter(config, "run", 90, True)) as history:
        history.add_clip("a", "bell", b"RIFF")
        wait_until(lambda: Clips(config).find("a"))
        modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in config.parent.rglob("*") if file.is_file()}
    assert modes == dict.fromkeys(["history.db", "history.db-wal", "history.db-shm", "a.wav"], 0o600)


def test_old_rows_go_and_no_days_keeps_nothing(config):
    write(config, event("old"), event("long", "fan", duration_s=5 * DAY), event("new", when=time.time()))
    write(config, days=2)
    assert ids(config) == ["long", "new"]
    assert list(History(config).totals([START, START + DAY])[0]) == [Series("event", "fan")]
    write(config, event("more"), days=0)
    assert not list(config.parent.iterdir())


def test_a_clock_that_jumps_ahead_for_a_while_deletes_nothing(config):
    with closing(HistoryWriter(config, "run", 10, False)) as history:
        history.begin(event("a"))
        wait_until(lambda: ids(config) and history._prune_due)
        with mock.patch("time.time", return_value=time.time() + 30 * DAY):
            history.configure(9, False)
            history.close()
    assert ids(config) == ["a"]


def test_a_start_with_the_clock_far_ahead_deletes_nothing_until_it_has_run_so_for_a_day(config):
    write(config, event("a"), keeps_clips=True)
    Clips(config).save("a", "bell", b"RIFF")
    ahead, monotonic = time.time() + 400 * DAY, time.monotonic
    for n_kept in (1, 1, 0):
        with mock.patch("time.time", return_value=ahead):
            history = HistoryWriter(config, "ahead", 90, True)
            wait_until(lambda history=history: history._prune_due)
            with mock.patch("time.monotonic", lambda: monotonic() + 0.4 * DAY):
                history.close()
        assert len(ids(config)) == len(Clips(config).ids()) == n_kept


def test_rows_are_written_while_clips_come_faster_than_they_are_saved(config, monkeypatch):
    save = Clips.save

    def save_and_get_another(self, *clip):
        save(self, *clip)
        history.add_clip(*clip)

    monkeypatch.setattr(Clips, "save", save_and_get_another)
    with closing(HistoryWriter(config, "run", 90, True)) as history:
        history.add_clip("a", "bell", b"RIFF")
        wait_until(Clips(config).ids)
        history.begin(event("b"))
        wait_until(lambda: ids(config) == ["b"], patience_s=30)


def test_it_can_be_read_from_a_full_card(config):
    needs.root()
    write(config, event("a"))
    (card := config.with_name("card")).mkdir()
    script = """mount -t tmpfs -o size=1m card "$0" && cp "$0/../history.db" "$0" && touch "$0/config.yaml"
                cat /dev/zero > "$0/filler"; earmark history -c "$0/config.yaml" """
    unshare = [needs.program("unshare", apt="util-linux"), "--mount", "--propagation=private"]
    result = subprocess.run([*unshare, "sh", "-c", script, card], capture_output=True, text=True)
    assert "No space left" in result.stderr and "bell" in result.stdout


def test_every_upsert_names_its_conflict_as_sqlite_before_3_35_requires():
    sources = "".join(file.read_text() for file in Path(writer.__file__).parent.glob("*.py"))
    assert set(re.findall(r"ON CONFLICT\s+(.)", sources)) == {"("}


@pytest.mark.parametrize("at", [0, 3 * 4096])
def test_a_damaged_file_is_set_aside(config, at):
    write(config, event("a"))
    with History(config).path.open("r+b") as file:
        file.seek(at)
        file.write(b"\xff" * 3 * 4096)
    with pytest.raises(EarmarkError, match="is damaged"):
        ids(config)
    assert write(config, event("b"), run="next").problem is None
    assert ids(config) == ["b"]
    (aside,) = config.parent.glob("history-damaged-*.db")
    assert aside.read_bytes()[at : at + 4] == b"\xff" * 4
    write(config.with_name("porch.yaml"), event("another config's"))
    write(config, days=0)
    assert [file.name for file in config.parent.iterdir()] == ["history-porch.yaml.db"]


def test_a_later_format_is_left_alone(config):
    write(config, event("a"))
    with closing(sqlite3.connect(History(config).path)) as database:
        database.execute("PRAGMA user_version = 2")
    before = History(config).path.read_bytes()
    assert "later release" in write(config, event("b")).problem
    assert History(config).path.read_bytes() == before


def test_a_full_card_is_reported_and_written_once_there_is_room(config):
    script = """
import resource, signal, sys, time, pathlib
from earmark.store.history import reader, writer
writer.RETRY_S = 0.01
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, -1))
history = writer.HistoryWriter(pathlib.Path(sys.argv[1]), "run", 90, False)
history.begin(reader.Occurrence(id="a", kind="event", name="bell", time=time.time()))
while not history.problem: time.sleep(0.01)
print(history.problem, flush=True)
resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
while history.problem: time.sleep(0.01)
signal.raise_signal(signal.SIGKILL)
"""
    result = subprocess.run([sys.executable, "-c", script, config], capture_output=True, text=True, timeout=120)
    assert result.stdout.startswith("Cannot write the history")
    assert ids(config) == ["a"]
    with closing(HistoryWriter(config, "next", 90, False)) as history:
        history.end_last_run()
        history.begin_hearing()
    assert {found.name: found.duration_s is None for found in History(config).occurrences()} == {
        "bell": False,
        "killed": False,
        "stopped": False,
    }


def test_a_locked_file_delays_no_caller(config, monkeypatch):
    monkeypatch.setattr(writer, "RETRY_S", 0.01)
    write(config, event("a"))
    with closing(sqlite3.connect(History(config).path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with closing(HistoryWriter(config, "next", 90, False)) as history:
            history.begin(event("b", when=START + 9))
            assert ids(config) == ["a"]
            other.rollback()
    assert ids(config) == ["a", "b"]


def test_clips_are_bounded_in_age_and_size_and_a_rare_one_stays(config, monkeypatch):
    monkeypatch.setattr(clips, "MAX_BYTES", 500)
    store = Clips(config)
    store.save("old", "knock", b"x")
    os.utime(store.find("old"), (0, time.time() - 8 * DAY))
    with closing(HistoryWriter(config, "run", 90, True)) as history:
        history.add_clip("ring", "bell", b"x" * 100)
        for n in range(9):
            history.add_clip(f"bark{n}", "dog", b"x" * 100)
    assert store.ids() == {"ring", "bark5", "bark6", "bark7", "bark8"}
    assert store.find("*") is None
    write(config, keeps_clips=False)
    assert not store.folder.exists()

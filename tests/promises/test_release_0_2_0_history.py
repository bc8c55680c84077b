"""The history, clips and config of release 0.2.0 open whole. Its daemon ran twice, and was killed the second time."""

import csv
import dataclasses
import json
import os
import shutil
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest
from click.testing import CliRunner

from earmark.cli.history import command
from earmark.clients.control import Control
from earmark.daemon.recorder import Recorder
from earmark.kernels.timing import RATE
from earmark.store.config.settings import load_config
from earmark.store.history.reader import History

RELEASE = Path(__file__).with_name("release-0.2.0") / "history"
ROWS = [json.loads(line) for line in (RELEASE / "rows.jsonl").read_text().splitlines()]
FIRST, LAST = (datetime.fromisoformat(row["time"]).timestamp() for row in (ROWS[0], ROWS[-1]))


@pytest.fixture
def config(tmp_path, monkeypatch):
    """Ten minutes after the kill."""
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr(time, "time", lambda: LAST + 600)
    for clip in tmp_path.glob("history-clips/*/*"):
        os.utime(clip, (FIRST, FIRST))
    return tmp_path / "config.yaml"


def history(config, *arguments):
    return CliRunner().invoke(command, ["-c", str(config), *arguments], catch_exceptions=False).stdout.splitlines()


def holds(now, before):
    """Whether it has every field that it had, with the same value."""
    if isinstance(before, dict):
        return all(key in now and holds(now[key], value) for key, value in before.items())
    return now == before


def in_any_zone(row):
    return row | {"time": datetime.fromisoformat(row["time"])}


def test_every_key_of_its_config_means_the_same(config):
    settings = dataclasses.asdict(load_config(config))
    now = json.loads(json.dumps(settings, default=lambda path: os.path.relpath(path, config.parent)))
    assert holds(now, json.loads((RELEASE / "settings.json").read_text()))
    assert all(spec["enabled"] for spec in (now["events"] | now["scenes"]).values())


def test_its_rows_are_printed_with_the_same_fields_and_columns(config):
    rows = map(json.loads, history(config, "--json", "--kind", "event", "--kind", "scene", "--kind", "outage"))
    assert all(holds(in_any_zone(now), in_any_zone(before)) for now, before in zip(rows, ROWS, strict=True))
    before = list(csv.reader((RELEASE / "rows.csv").read_text().splitlines()))
    assert [row[1:7] for row in csv.reader(history(config, "--csv"))] == [row[1:] for row in before]
    (coverage,) = History(config).coverage([FIRST, LAST])
    assert coverage.deaf_s == pytest.approx(
        sum(row["duration_s"] for row in ROWS[:-1] if row["kind"] == "outage"), abs=0.01
    )


def test_a_new_run_goes_on_from_it_and_keeps_its_messages_and_clips(config):
    with closing(Recorder(config, "new", 3650, True)) as recorder:
        recorder.update(None, "listening", None, 0)
    assert recorder.writer.problem is None
    assert [(len(run.events), run.stopped) for run in recorder.earlier_runs] == [(4, True), (0, False)]
    stored = {one.id: one for one in History(config).occurrences()}
    assert all(stored[row["id"]].name == row["name"] for row in ROWS)
    assert History(config).coverage([LAST, LAST + 600])[0].heard_s == pytest.approx(0, abs=0.01)
    events = [row["id"] for row in ROWS if row["kind"] == "event"]
    assert [len(Control(config).clip(id_)) / RATE for id_ in events] == pytest.approx([3.7, 3.7])

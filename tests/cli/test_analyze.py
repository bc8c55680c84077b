"""analyze, evaluate, check and bench, as a user runs them."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import audio_files
import household
import numpy as np
import pytest
from household import earmark
from rigs import needs

from earmark.evaluation.audacity import Label, format_labels, read_labels
from earmark.evaluation.demo_sounds import doorbell, microwave, take
from earmark.store.sounds.recordings import write_wav


@pytest.fixture
def house(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return household.make(tmp_path, host="kitchen")


def output(*arguments):
    done = earmark(*arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_every_format_gives_the_same_decisions_each_in_a_run_of_its_own(house, tmp_path):
    files = [house.stream, *(audio_files.save(tmp_path / n, house.samples, *how) for n, *how in audio_files.FORMATS)]
    messages = [json.loads(line) for line in output("analyze", "--json", *files).splitlines()]
    assert len({message["run"] for message in messages}) == len(files)
    for file in files:
        events = [m for m in messages if m["file"] == str(file) and m["type"] == "event"]
        scenes = [m["name"] for m in messages if m["file"] == str(file) and m["type"] == "scene"]
        assert [(m["seq"], m["name"], m["state"]) for m in events] == [
            (1, "doorbell", "start"), (2, "doorbell", "end"), (3, "microwave", "start"), (4, "microwave", "end"),
        ], file  # fmt: skip
        assert [m["offset_s"] for m in events[::2]] == pytest.approx([e.start_s for e in house.events], abs=0.7)
        assert [name for name in scenes if name != "unknown"] == ["rain", "fan"], file


def test_labels_and_plot(house, tmp_path):
    needs.module("matplotlib", extra="plot")
    assert "start  doorbell" in output("analyze", "--labels", "stream.txt", "--plot", "plot.svg", "stream.wav")
    labels = read_labels(tmp_path / "stream.txt")
    assert [label.name for label in labels if label.name != "unknown"] == ["rain", "doorbell", "fan", "microwave"]
    picture = (tmp_path / "plot.svg").read_text()
    assert all(word in picture for word in ("doorbell", "fan", "threshold", "<image"))
    again = earmark("analyze", "--labels", "stream.txt", "stream.wav")
    assert (again.returncode, "replaces nothing" in again.stderr) == (2, True)


def test_evaluate_counts_a_miss_and_a_false_alarm(house, tmp_path):
    truth = [Label(4, 5.5, "doorbell"), Label(10, 11, "doorbell"), Label(4, 8, "rain"), Label(14, 18, "rain")]
    (tmp_path / "stream.txt").write_text(format_labels(truth))
    result = json.loads(output("evaluate", "--json", "stream.wav"))
    assert (result["recall"], result["false_alarms_per_hour"]) == (0.5, 200)
    assert result["scene_accuracy"] == pytest.approx(0.5, abs=0.1)
    assert "missed at 10.0 s" in output("evaluate", "stream.wav", "stream.txt")


@pytest.mark.parametrize(
    ("command", "n_grades"), [(["check", "--json", "DOORBELL"], 1), (["analyze", "stream.wav"], 0)]
)
def test_a_damaged_example_fails_with_one_message(house, tmp_path, command, n_grades):
    (tmp_path / "sounds/doorbell/bad.mp3").write_bytes(b"oops")
    done = earmark(*command)
    assert (done.returncode, len(json.loads(done.stdout or "[]")), len(done.stderr.splitlines())) == (1, n_grades, 1)
    assert "bad.mp3 is damaged" in done.stderr


def test_a_url_in_place_of_a_file_is_not_echoed(house):
    done = earmark("analyze", "rtsp://me:secret@camera/stream")
    assert (done.returncode, "not a URL" in done.stderr, "secret" in done.stderr) == (2, True, False)


def test_a_bad_config_exits_with_2(house):
    house.config.write_text("evnts:")
    done = earmark("analyze", "stream.wav")
    assert (done.returncode, done.stderr) == (
        2,
        f"Error: {house.config}, line 1: unknown key 'evnts'. Did you mean 'events'?\n",
    )


def test_progress_goes_to_the_terminal_and_json_to_the_pipe(house, tmp_path):
    write_wav(tmp_path / "[red]long.wav", np.tile(house.samples, 8))
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "earmark.cli.main", "analyze", "--json", "[red]long.wav"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    ) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
        messages = [json.loads(line) for line in process.stdout]
    assert b"Listening" in shown and b"[red]long.wav" in shown
    assert sum(message.get("state") == "start" for message in messages) == 16


def grades():
    return {grade["name"]: grade for grade in json.loads(output("check", "--json"))}


def test_check_passes_good_classes(house):
    assert {name: grade["grade"] for name, grade in grades().items()} == dict.fromkeys(
        ["doorbell", "microwave", "rain", "fan"], "good"
    )


def test_check_finds_the_odd_take_and_the_twin_class(house, tmp_path):
    rng = np.random.default_rng(3)
    write_wav(tmp_path / "sounds/doorbell/wrong.wav", take(lambda rng: doorbell(rng)[::3], rng))
    write_wav(tmp_path / "oven.wav", take(microwave, rng))
    house.config.write_text(house.config.read_text().replace("events:\n", "events:\n  oven: {examples: oven.wav}\n"))
    graded = grades()
    assert graded["doorbell"]["odd_take"].endswith("wrong.wav")
    assert list(graded["microwave"]["confused_with"]) == ["oven"]
    assert graded["oven"]["found"] is None
    assert "wrong.wav is unlike the other takes" in output("check")


def test_bench_accounts_for_every_stage(house):
    house.config.write_text(house.config.read_text() + "inputs: {hall: {device: a}, porch: {device: b}}\n")
    timing = json.loads(output("bench", "--json", "--seconds", "3"))
    total = timing["cpu_percent"].pop("total")
    assert timing["input_cpu_percent"]["hall"] + timing["input_cpu_percent"]["porch"] == pytest.approx(total)
    assert list(timing["cpu_percent"]) == ["resampling", "spectrum", "events", "scenes"]
    assert min(timing["cpu_percent"].values()) > 0
    assert sum(timing["cpu_percent"].values()) <= total
    assert timing["memory_mib"] > 50
    assert 0 < timing["event_delay_s"] < 2

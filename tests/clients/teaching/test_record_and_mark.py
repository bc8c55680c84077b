"""The two commands, against the real daemon."""

import os
import pty
import select
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from click.testing import CliRunner
from live_room import chirps, live_room, stir
from rigs.running_daemon import EARMARK, PATIENCE_S
from rigs.virtual_microphone import VirtualMicrophone

from earmark.audio.decoding import read_recording
from earmark.cli.main import cli
from earmark.clients.control import DaemonNotRunning
from earmark.clients.teaching import capture
from earmark.clients.teaching.takes import inspect_take
from earmark.errors import ConfigError, EarmarkError
from earmark.evaluation.demo_sounds import doorbell, microwave, rain
from earmark.kernels.timing import RATE
from earmark.store.config.settings import load_config
from earmark.store.sounds.folders import RecordingList, recordings_in


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    with live_room(tmp_path_factory.mktemp("room"), history_s=60) as room:
        yield room


def earmark(config, command, *arguments, typed=None):
    result = CliRunner().invoke(cli, [command, "-c", str(config), *arguments], input=typed, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def files(config, kind, name="background"):
    return recordings_in(load_config(config), RecordingList(kind, name))


class Terminal:
    def __init__(self, descriptor):
        self._descriptor, self._unread = descriptor, b""

    def expect(self, text):
        """What was printed up to this text."""
        while text.encode() not in self._unread:
            assert select.select([self._descriptor], [], [], PATIENCE_S)[0], self._unread.decode()
            try:
                self._unread += os.read(self._descriptor, 2**16)
            except OSError:
                pytest.fail(f"it ended without {text!r}: {self._unread.decode()}")
        before, _, self._unread = self._unread.partition(text.encode())
        return before.decode()

    def type(self, text):
        os.write(self._descriptor, text.encode())


@contextmanager
def in_terminal(*arguments, env=None):
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm"} | (env or {})
    with subprocess.Popen([*EARMARK, *map(str, arguments)], stdin=theirs, stdout=theirs, stderr=theirs, env=env) as run:
        os.close(theirs)
        try:
            yield Terminal(ours)
            assert run.wait(PATIENCE_S) == 0
        finally:
            run.kill()
            os.close(ours)


def test_a_sound_recorded_through_the_daemon_is_heard_at_once(room):
    assert room.detect(chirps(room.rng)) == []
    with in_terminal("record", "-c", room.config, "event", "timer", "--takes", 1) as terminal:
        terminal.expect("make the sound now")
        room.play(np.pad((30 * chirps(room.rng)).clip(-1, 1), (RATE, 0)))
        assert "█" in terminal.expect("It is clipped")
        terminal.expect("Try again?")
        terminal.type("\n")
        terminal.expect("make the sound now")
        room.play(np.pad(chirps(room.rng), (RATE, 0)))
        shown = terminal.expect("Keep it?")
        assert "^^^" in shown
        assert "tone at 3.3 kHz" in shown
        terminal.type("y\n")
        terminal.expect("in effect now")
    assert len(files(room.config, "event", "timer")) == 1
    assert room.config.read_text().startswith("# Our house\n")
    assert [found.name for found in room.detect(chirps(room.rng))] == ["timer"]


def test_a_sound_is_picked_from_the_history(room):
    room.play(microwave(room.rng))
    room.play(doorbell(room.rng))
    room.play(stir(room.rng))
    before = files(room.config, "event", "microwave")
    output = earmark(room.config, "record", "event", "Microwave", "--last", typed="99\n2\n")
    assert "Heard as doorbell" in next(line for line in output.splitlines() if line.startswith("  1 "))
    assert "Faint" in output.splitlines()[1]
    (new,) = files(room.config, "event", "microwave") - before
    assert "tone at 2.1 kHz" in inspect_take("event", read_recording(new)).description


def test_a_long_history_is_searched_in_stretches_without_losing_or_doubling_a_sound(room, monkeypatch):
    for _ in range(4):
        room.play(microwave(room.rng))
    monkeypatch.setattr(capture, "_SEARCH_S", 3)
    takes = capture.recent_takes(load_config(room.config), "event")[:4]
    assert all("tone at 2.1 kHz" in take.description for take in takes)
    assert np.diff([take.ago_s for take in takes]).min() > 4


def test_a_background_that_holds_a_taught_sound_says_so(room):
    room.play(doorbell(room.rng))
    take, *_ = capture.recent_takes(load_config(room.config), "background", 20)
    assert len(take.pcm) == 20 * RATE
    assert "doorbell" in take.note


def test_a_detection_is_marked_after_the_history_has_moved_on_and_the_mark_can_be_changed(room):
    (detection,) = room.detect(doorbell(room.rng))
    room.play(rain(room.rng, 65))
    examples = files(room.config, "event", "doorbell")

    for _ in range(2):
        assert "in effect now" in earmark(room.config, "mark", "wrong", "Doorbell")
    (counter_example,) = files(room.config, "counter_example", "doorbell")
    samples = read_recording(counter_example)
    assert inspect_take("event", samples).learnt[0][0] / RATE == pytest.approx(1.5, abs=0.4)
    assert "doorbell  (marked wrong)" in earmark(room.config, "mark")

    earmark(room.config, "mark", "right", detection.id.partition("-")[2])
    (example,) = files(room.config, "event", "doorbell") - examples
    np.testing.assert_allclose(read_recording(example), samples, atol=1e-3)
    assert not files(room.config, "counter_example", "doorbell")

    assert "in effect now" in earmark(room.config, "mark", "undo", detection.id)
    assert files(room.config, "event", "doorbell") == examples
    with pytest.raises(EarmarkError, match="no recent detection 'dog'"):
        earmark(room.config, "mark", "wrong", "dog")


def test_with_no_daemon_it_records_from_the_microphone(tmp_path):
    config = tmp_path / "config.yaml"
    config.touch()
    with (
        VirtualMicrophone() as microphone,
        in_terminal("record", "-c", config, "event", "the", "oven", "--takes", 1, env=microphone.env) as terminal,
    ):
        terminal.expect("make the sound now")
        microphone.play(np.pad(microwave(np.random.default_rng(0)), (RATE, 0)))
        assert "tone at 2.1 kHz" in terminal.expect("Keep it?")
        terminal.type("\n")
        terminal.expect("when one starts")
    assert len(files(config, "event", "the oven")) == 1


@pytest.mark.parametrize(
    ("text", "arguments", "error", "message"),
    [
        ("history_s: 0", "record event bell --last", ConfigError, "history_s is 0"),
        ("", "record event bell --last", DaemonNotRunning, "Start one"),
        ("", "mark wrong", DaemonNotRunning, "Start one"),
        ("", "record event ../bell", ConfigError, "may not hold"),
        ("scenes: {rain: {examples: r}}", "record event rain", ConfigError, "already a scene"),
    ],
)
def test_mistakes_are_named_before_anything_is_recorded(tmp_path, text, arguments, error, message):
    config = tmp_path / "config.yaml"
    config.write_text(text)
    with pytest.raises(error, match=message):
        earmark(config, *arguments.split())
    assert list(tmp_path.iterdir()) == [config]

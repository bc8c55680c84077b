"""`earmark pause` and `resume`, and `enabled: false`, on the real daemon."""

import math
import time
from contextlib import closing
from unittest import mock

import household
import pytest
from click.testing import CliRunner
from rigs.cameras import HttpCamera
from rigs.running_daemon import RunningDaemon, children_of, free_endpoint

from earmark.audio.wav import wav_bytes
from earmark.cli.main import cli
from earmark.clients import Event, Status
from earmark.errors import EarmarkError
from earmark.store import pauses
from earmark.store.history.reader import Filter, History
from earmark.store.history.words import parse_duration
from earmark.store.pauses import Pauses


def run(config, *arguments):
    return CliRunner().invoke(cli, [*arguments, "-c", str(config)], catch_exceptions=False)


def expect_states(daemon, **states):
    return daemon.expect(Status, inputs=lambda inputs: {name: one.state for name, one in inputs.items()} == states)


def test_a_pause_closes_the_input_drops_its_audio_outlasts_a_restart_and_ends_on_time(tmp_path):
    with closing(HttpCamera(wav_bytes(household.make(tmp_path / "sound", warm=False).samples))) as camera:
        inputs = {"hall": {"url": camera.url}, "porch": {"url": camera.url + "2"}}
        config = household.make(tmp_path, inputs=inputs, publish={"endpoint": free_endpoint()}).config
        assert "when one starts" in run(config, "pause", "--input", "Porch").stdout
        with RunningDaemon(config) as daemon:
            ring = daemon.expect(Event, name="doorbell", state="end")
            assert ring.input == "hall" and len(daemon.control.clip(ring.id))
            assert daemon.control.status().status.state != "paused" and len(children_of(daemon.process.pid)) == 1

            assert "hall: paused until 20" in run(config, "pause", "1h", "30m").stdout
            status = daemon.expect_state("paused")
            assert status.paused_until.timestamp() == pytest.approx(time.time() + 5400, abs=60)
            assert not status.problems and not status.inputs["hall"].scene and not children_of(daemon.process.pid)
            assert run(config, "status").exit_code == 0
            for ask in (lambda: daemon.control.clip(ring.id), lambda: daemon.control.audio(0, ring.offset_s)):
                with pytest.raises(EarmarkError, match="audio is gone"):
                    ask()
            with pytest.raises(EarmarkError, match="no input named 'shed'"):
                daemon.control.pause(input="shed")
        n_logins = len(camera.logins)
        with RunningDaemon(config) as daemon:
            daemon.expect(Status, state="paused", paused_until=status.paused_until, classes=lambda found: found.events)
            daemon.control.reload()
            assert len(camera.logins) == n_logins
            daemon.control.pause(0.5)
            expect_states(daemon, hall="listening", porch="paused")
            run(config, "resume")
            daemon.expect(Event, name="doorbell", input="porch")
            assert daemon.stop() == 0
    assert not (tmp_path / "pause.json").exists()
    outages = History(config).occurrences(only=Filter(kinds=["outage"]))
    assert {("paused", "hall"), ("paused", "porch")} <= {(one.name, one.input) for one in outages}


def test_a_paused_pipe_is_not_heard_and_nor_is_a_disabled_class(tmp_path):
    home = household.make(tmp_path, publish={"endpoint": free_endpoint()})
    text = home.config.read_text()
    for name in ("doorbell", "rain"):
        text = text.replace(f"  {name}:\n", f"  {name}:\n    enabled: false\n")
    home.config.write_text(text)
    with RunningDaemon(home.config, "--input", "-") as daemon:
        status = daemon.expect(Status, classes=lambda found: found.events)
        assert (status.classes.events, status.classes.scenes, status.unheard) == (("microwave",), ("fan",), ())
        daemon.control.pause()
        daemon.feed(home.samples)
        assert daemon.control.live().position_s == 0
        daemon.control.resume()
        daemon.feed(home.samples)
        assert daemon.finish() == 0
    assert daemon.starts() == ["microwave"]


@pytest.mark.parametrize("jump_s", [-30 * 86400, 30 * 86400])
def test_a_jump_of_the_clock_does_not_change_a_pause(tmp_path, jump_s):
    Pauses(tmp_path / "config.yaml").set(None, 600)
    with mock.patch("time.time", return_value=time.time() + jump_s):
        assert 500 < Pauses(tmp_path / "config.yaml").left_s("hall") <= 600


@pytest.mark.parametrize(("later_s", "left_s"), [(200, 400), (900, 0), (-30 * 86400, 570)])
def test_after_a_reboot_the_wall_clock_counts_but_cannot_lengthen_a_pause(tmp_path, monkeypatch, later_s, left_s):
    monkeypatch.setattr(time, "time", lambda: 1e9)
    Pauses(tmp_path / "config.yaml").set(None, 600)
    monkeypatch.setattr(pauses, "boot_id", lambda: "another")
    with mock.patch("time.time", return_value=1e9 + later_s), mock.patch("time.monotonic", return_value=30):
        assert Pauses(tmp_path / "config.yaml").left_s(None) == left_s


def test_one_input_resumes_alone_and_a_damaged_file_opens_none(tmp_path):
    (tmp_path / "pause.json").write_bytes(b"\0")
    Pauses(tmp_path / "config.yaml").set("hall", 0)
    assert [Pauses(tmp_path / "config.yaml").left_s(name) for name in ("hall", "porch")] == [0, math.inf]
    assert Pauses(tmp_path / "other.yaml").left_s("porch") == 0


def test_durations(tmp_path):
    assert [parse_duration(text) for text in ("45s", "1h30m", "1.5 Hours", "2 days 1 min")] == [45, 5400, 5400, 172860]
    (config := tmp_path / "config.yaml").touch()
    for text in ("30", "soon", "0m", "5 months", "5ms"):
        assert "is not a duration" in run(config, "pause", text).stderr
    with pytest.raises(EarmarkError, match="up to a year"):
        run(config, "pause", "999999999w")
    assert not (tmp_path / "pause.json").exists()

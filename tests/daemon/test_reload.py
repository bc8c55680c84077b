"""Config edits and new recordings, applied to the real daemon while it listens."""

import os
import shutil
import signal
import socket
from pathlib import Path

import household
import numpy as np
import pytest
import yaml
from live_room import chirps
from quirks import patient_pipe
from rigs.running_daemon import RunningDaemon, children_of, free_endpoint, is_alive, wait_until
from rigs.virtual_microphone import VirtualMicrophone

from earmark.clients import Event, Status, subscribe
from earmark.errors import EarmarkError
from earmark.evaluation.demo_sounds import quiet_room, take
from earmark.kernels.timing import RATE
from earmark.messages import decode
from earmark.store.sounds.recordings import write_wav

RINGING = round(5.6 * RATE)  # the doorbell has started and not yet ended


@pytest.fixture
def home(tmp_path):
    return household.make(tmp_path, publish={"endpoint": free_endpoint()})


def edit(config, **sections):
    config.write_text(yaml.safe_dump(yaml.safe_load(config.read_text()) | sections, sort_keys=False))


def teach_chirps(config):
    rng = np.random.default_rng(5)
    for k in range(3):
        write_wav(config.parent / f"sounds/chirps/{k}.wav", take(chirps, rng))
    edit(config, events=yaml.safe_load(config.read_text())["events"] | {"chirps": {"examples": "sounds/chirps"}})


def test_a_reload_learns_only_what_is_new_and_decides_as_a_cold_start_does(home, tmp_path):
    def cache():
        return {entry: entry.stat().st_ino for entry in (tmp_path / "state").rglob("*.npz")}

    rng = np.random.default_rng(6)
    stream = np.concatenate([home.samples, take(chirps, rng), quiet_room(rng, 3)])
    write_wav(home.stream, stream)
    with RunningDaemon(home.config, "--input", "-") as daemon:
        daemon.expect(Status, classes=lambda classes: classes.events)
        before = cache()
        teach_chirps(home.config)
        assert household.earmark("reload", "-c", home.config).stdout == "Reloaded. Events: 3. Scenes: 2.\n"
        daemon.feed(stream)
        daemon.finish()
    # The features of three takes; and the new class's model, its metadata and its pointer to that model.
    assert len(cache().items() - before.items()) == 3 + 3
    shutil.rmtree(tmp_path / "state")
    cold = household.earmark("analyze", "-c", home.config, "--json", home.stream).stdout.encode().splitlines()
    assert daemon.starts() == ["doorbell", "microwave", "chirps"]
    assert [(m.topic, m.offset_s, m.confidence) for m in daemon.received if not isinstance(m, Status)] == [
        (m.topic, m.offset_s, m.confidence) for m in map(decode, cold) if not isinstance(m, Status)
    ]


def test_it_listens_on_while_it_learns_and_a_killed_enrolment_changes_nothing(home):
    with RunningDaemon(home.config, "--input", "-") as daemon:
        daemon.expect(Status, classes=lambda classes: classes.events)
        teach_chirps(home.config)
        daemon.process.send_signal(signal.SIGHUP)
        (enrolment,) = wait_until(lambda: children_of(daemon.process.pid))
        wait_until(lambda: b"enroller" in Path(f"/proc/{enrolment}/cmdline").read_bytes())
        os.kill(enrolment, signal.SIGSTOP)
        try:
            daemon.feed(home.samples)
            daemon.expect(Event, name="microwave", state="end")
        finally:
            os.kill(enrolment, signal.SIGKILL)
        status = daemon.expect(Status, problems=lambda problems: "killed by signal 9" in str(problems))
        assert (status.classes.events, status.dropped_s) == (("doorbell", "microwave"), 0)
        assert daemon.control.reload().status.classes.events == ("doorbell", "microwave", "chirps")
        assert "killed" not in str(daemon.control.status().status.problems)


def test_a_bad_config_is_reported_and_the_old_one_keeps_running(home):
    good = home.config.read_text()
    with RunningDaemon(home.config, "--input", "-") as daemon, socket.create_server(("127.0.0.1", 0)) as squatter:
        daemon.expect(Status, classes=lambda classes: classes.events)
        home.config.write_text(good + "evnts: {}\n")
        refused = household.earmark("reload", "-c", home.config)
        assert refused.returncode == 2 and "evnts" in refused.stderr
        daemon.expect(Status, problems=lambda problems: "The config was not applied" in str(problems))
        home.config.write_text(good)
        edit(home.config, publish={"endpoint": f"tcp://127.0.0.1:{squatter.getsockname()[1]}"})
        with pytest.raises(EarmarkError, match="already in use"):
            daemon.control.reload()
        daemon.feed(home.samples)
        daemon.expect(Event, name="microwave", state="end")
        edit(home.config, host="hall", publish={"endpoint": (moved := free_endpoint())})
        assert "not applied" not in str(daemon.control.reload().status.problems)
        with subscribe(moved) as subscription:
            assert next(subscription).host == "hall"


def test_a_reload_during_an_event_ends_it_once_and_leaves_no_gap(home, tmp_path):
    with RunningDaemon(home.config, "--input", "-", env=patient_pipe(tmp_path)) as daemon:
        daemon.feed(home.samples[:RINGING])
        daemon.expect(Event, state="start")
        daemon.control.reload()
        daemon.feed(home.samples[RINGING:])
        daemon.finish()
    assert daemon.starts() == ["doorbell", "microwave"]
    assert [event.reason for event in daemon.events] == [None, "reload", None, "ended"]
    assert daemon.events[2].offset_s == pytest.approx(home.events[1].start_s, abs=0.7)


def test_a_reload_keeps_the_microphone_open_or_takes_another_and_sigkill_leaves_no_child(tmp_path):
    home = household.make(tmp_path, publish={"endpoint": free_endpoint()}, input={"device": "hall"})
    with VirtualMicrophone() as microphone:
        microphone.plug("default", "hall", "porch")
        with RunningDaemon(home.config, env=microphone.env) as daemon:
            daemon.expect_state("listening")
            handle = microphone.recorders()
            assert daemon.control.reload().status.state == "listening"
            assert microphone.recorders() == handle
            edit(home.config, input={"device": "porch"})
            daemon.control.reload()
            wait_until(lambda: microphone.recorders() > handle)
            assert daemon.control.status().input == "the input 'porch'"
            assert len(wait_until(microphone.recorders)) == 1
            teach_chirps(home.config)
            daemon.process.send_signal(signal.SIGHUP)
            children = wait_until(lambda: found if len(found := children_of(daemon.process.pid)) >= 2 else None)
        wait_until(lambda: not any(map(is_alive, children)) and not microphone.recorders(), "the children to exit")

import json
import socket

import household
import pytest
from live_room import live_room
from rigs.running_daemon import free_endpoint
from rigs.virtual_microphone import VirtualMicrophone

from earmark.clients import Status
from earmark.evaluation.demo_sounds import doorbell
from earmark.store.config.action_lock import only_instance


@pytest.fixture
def microphone():
    with VirtualMicrophone() as microphone:
        yield microphone


def findings(result):
    assert "Traceback" not in result.stderr
    return {tuple(line.split()[:2]): line for line in result.stdout.splitlines()}


def test_status_and_doctor_show_a_daemon_that_hears(tmp_path):
    with live_room(tmp_path) as room:
        room.play(doorbell(room.rng))
        shown = household.earmark("status", "-c", room.config)
        health = json.loads(household.earmark("status", "-c", room.config, "--json").stdout)
        doctor = household.earmark("doctor", "-c", room.config)
        room.config.write_text("events:\n\tbell: {}")
        broken = findings(household.earmark("doctor", "-c", room.config))
    assert shown.returncode == doctor.returncode == 0
    for text in (": listening", "dBFS", "Scene", "doorbell (confidence", "% of one core", "Dropped      0.0 s"):
        assert text in shown.stdout
    assert health["event_counts"] == {"doorbell": 1}
    assert health["status"]["level_dbfs"] == pytest.approx(-58, abs=3)
    assert ("problem", "Config") in broken and ("ok", "Daemon") in broken


@pytest.mark.parametrize("command", ["status", "reload"])
def test_without_a_daemon_it_says_how_to_start_one(tmp_path, command):
    result = household.earmark(command, "-c", tmp_path / "config.yaml")
    assert result.returncode == 1 and "earmark run" in result.stderr


def test_doctor_tries_the_port_and_the_microphone_itself_when_no_daemon_runs(tmp_path, microphone):
    home = household.make(tmp_path, warm=False, publish={"endpoint": free_endpoint()})
    microphone.play(home.samples.repeat(3), wait=False)
    result = household.earmark("doctor", "-c", home.config, env=microphone.environ)
    assert result.returncode == 0, result.stdout
    topics = {topic for verdict, topic in findings(result) if verdict == "ok"}
    assert topics == {"System", "Config", "Permissions", "Port", "Device", "Level", "Channels"}


def test_doctor_names_a_taken_port_an_absent_device_and_a_damaged_recording(tmp_path, microphone):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        publish = {"endpoint": f"tcp://127.0.0.1:{squatter.getsockname()[1]}"}
        home = household.make(tmp_path, warm=False, publish=publish, input={"device": "Yeti"})
        (tmp_path / "sounds/doorbell/2.wav").write_bytes(b"RIFF")
        home.config.write_text(home.config.read_text().replace("events:\n", "events:\n  dog: {label: Dog}\n"))
        result = household.earmark("doctor", "-c", home.config, env=microphone.environ)
    found = findings(result)
    assert result.returncode == 1
    assert "change publish.endpoint" in found["problem", "Port"]
    assert "set input.device to one of: 'default'" in found["problem", "Device"]
    assert "doorbell/2.wav" in found["problem", "Recordings"]
    assert "earmark download" in found["problem", "YAMNet"]


def test_devices_lists_the_inputs(microphone):
    microphone.plug("USB mic", "default")
    lines = household.earmark("devices", env=microphone.environ).stdout.splitlines()
    assert lines == ["USB mic  [virtual]", "default  [virtual, the default]"]


def test_every_signal_says_so_when_a_class_cannot_be_heard_and_when_an_action_fails(tmp_path):
    with live_room(tmp_path, actions=[{"when": "deaf", "run": ["true"]}]) as room, only_instance(room.config):
        room.control.report_actions(["The action on line 9 failed."])
        assert "line 9 failed" in findings(household.earmark("doctor", "-c", room.config))["problem", "Actions"]
        room.config.write_text(room.config.read_text().replace("events:\n", "events:\n  gong: {examples: gone}\n"))
        results = [household.earmark(command, "-c", room.config) for command in ("reload", "status", "doctor")]
        status = room.daemon.expect(Status, unheard=("gong",))
    assert not status.can_hear
    assert [result.returncode for result in results] == [1, 1, 1]
    assert "cannot be heard: gong" in results[0].stderr
    assert all("cannot hear gong" in result.stdout for result in results[1:])
    assert "line 9 failed" in results[1].stdout

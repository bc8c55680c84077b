"""Commands from a real Mosquitto to a real daemon, sent as the discovery payloads tell Home Assistant to."""

import subprocess
import time

import numpy as np
import pytest
from bridged_daemon import online
from live_room import live_room
from rigs.running_daemon import EARMARK, wait_until

from earmark.clients.teaching.detections import marks_of
from earmark.evaluation.demo_sounds import doorbell
from earmark.store.config.settings import load_config

SET, OUTCOME = "earmark/hall/set/", "earmark/hall/last_command"


def send(watcher, topic, payload):
    """Returns the outcome."""
    n_before = len(watcher.texts(OUTCOME))
    watcher.client.publish(topic, payload)
    return wait_until(lambda: watcher.texts(OUTCOME)[n_before:])[0]


def operate(watcher, entity_id, payload=None):
    (entity,) = (one for one in watcher.entities().values() if one["default_entity_id"] == entity_id)
    outcome = send(watcher, entity["command_topic"], payload or entity["payload_press"])
    if payload:
        watcher.wait_for(entity["state_topic"], payload)
    return outcome


def test_each_control_reaches_the_daemon_and_shows_its_new_state(tmp_path, server):
    server.start()
    server.watch().client.publish(SET + "listening", "OFF", qos=1, retain=True).wait_for_publish()
    settings = {"host": "hall", "mqtt": {"host": "127.0.0.1", "port": server.port}, "web": {"listen": "pi.lan:81"}}
    with (
        live_room(tmp_path / "home", **settings) as room,
        subprocess.Popen([*EARMARK, "mqtt", "-c", room.config]) as bridge,
    ):
        try:
            watcher = online(server)
            assert {one["device"]["configuration_url"] for one in watcher.entities().values()} == {"http://pi.lan:81/"}
            assert "nothing to mark" in operate(watcher, "button.earmark_hall_mark_wrong")
            (ring,) = room.detect(doorbell(np.random.default_rng(3)))  # so the retained command was ignored
            assert "doorbell is marked right" in operate(watcher, "button.earmark_hall_mark_right")
            assert marks_of(load_config(room.config), "doorbell")[ring.id][0] == "right"

            operate(watcher, "number.earmark_hall_doorbell_sensitivity", "0.7")
            operate(watcher, "switch.earmark_hall_microwave_enabled", "OFF")
            assert room.control.live().thresholds == {"doorbell": pytest.approx(0.3)}
            assert room.config.read_text().startswith("# Our house")

            operate(watcher, "switch.earmark_hall_listening", "OFF")
            assert room.control.status().status.state == "paused"
            send(watcher, SET + "listening", "30m")
            assert room.control.status().status.paused_until.timestamp() == pytest.approx(time.time() + 1800, abs=60)
            operate(watcher, "switch.earmark_hall_listening", "ON")
        finally:
            bridge.kill()


def test_a_bad_command_is_refused_with_its_cause_and_changes_nothing(server, bridged):
    server.start()
    daemon, watcher = bridged(), online(server)
    before = daemon.config_path.read_bytes()
    for topic, payloads, cause in [
        ("class/doorbell/sensitivity", ["nan", "1.01", "-1", "0,5", b"\xff", "0." + "1" * 10**6], "from 0 to 1"),
        ("class/doorbell/enabled", ["maybe", "OFF\nactions: []"], "ON or OFF"),
        ("listening", ["0s", "30", "{}"], "such as 30m"),
        ("mark", ["--help"], "right, wrong or undo"),
        ("class/cooking/sensitivity", ["0.5"], "no such command"),
        ("class/cat/enabled", ["OFF"], "no such command"),
        ("input/porch/listening", ["OFF"], "no such command"),
        ("class/doorbell/examples", ["x"], "no such command"),
    ]:
        assert all(cause in send(watcher, SET + topic, payload) for payload in payloads)
    assert "No daemon runs" in send(watcher, SET + "listening", "OFF")
    assert daemon.config_path.read_bytes() == before


def test_without_controls_none_is_shown_and_no_command_is_taken(server, bridged):
    server.start()
    daemon, watcher = bridged(), online(server)
    daemon.settings["mqtt"]["controls"] = False
    daemon.configure(["doorbell"])
    daemon.report()
    wait_until(lambda: not any("command_topic" in one for one in watcher.entities().values()))
    n_sent = len(watcher.texts("earmark/hall/availability"))
    watcher.client.publish(SET + "class/doorbell/enabled", "OFF")
    watcher.announce_birth()  # its answer shows that the command has been read
    wait_until(lambda: len(watcher.texts("earmark/hall/availability")) > n_sent)
    daemon.settings["mqtt"]["controls"] = True
    daemon.configure(["doorbell"])
    daemon.report()
    wait_until(lambda: any("command_topic" in one for one in watcher.entities().values()))
    send(watcher, SET + "class/doorbell/sensitivity", "0.9")
    assert len(watcher.texts(OUTCOME)) == 1 and load_config(daemon.config_path).events["doorbell"].enabled

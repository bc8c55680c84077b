"""The bridge against a real Mosquitto, given the messages that a daemon's own Stamper makes."""

import json
import logging
import re
import signal
import threading
import time
from pathlib import Path

import jinja2
import pytest
from loopback import self_signed
from mosquitto import Mosquitto
from running_daemon import wait_until

from earmark.clients.mqtt import bridge, broker, mirror
from earmark.daemon.messages import Classes, InputStatus, Stamper
from earmark.errors import ConfigError
from earmark.models.decisions import EventEnd, EventStart, SceneChange
from earmark.store.config import load_config

AVAILABILITY, RING = "earmark/hall/availability", "earmark/hall/event/doorbell"
SOUNDING, SCENE = f"{RING}/state", "earmark/hall/scene"
MOMENT = {"confidence": 0.9, "at_sample": 0, "decided_sample": 0}


class Listener:
    """A running bridge, and the daemon's side of it."""

    def __init__(
        self, folder, port, host="hall", events=("doorbell",), scenes=("cooking",), broker_host="127.0.0.1", **mqtt
    ):
        folder.mkdir(exist_ok=True)
        self.config_path, self.stamper = folder / "config.yaml", Stamper(host)
        self.settings = {"host": host, "mqtt": {"host": broker_host, "port": port} | mqtt}
        self.configure(events, scenes)
        self.bridge = bridge.Bridge(load_config(self.config_path))
        self.thread = threading.Thread(target=self.bridge.run)
        self.thread.start()
        self.report()

    def configure(self, events, scenes=()):
        self.classes = Classes(events=tuple(events), scenes=tuple(scenes))
        spec = {
            kind: {name: {"examples": "x"} for name in getattr(self.classes, kind)} for kind in ("events", "scenes")
        }
        self.config_path.write_text(json.dumps(self.settings | spec))

    def report(self, **fields):
        usual = {"state": "listening", "scene": None, "classes": self.classes, "problems": ()}
        self.bridge.post(self.stamper.status(level_dbfs=-50.0, dropped_s=0.0, **usual | fields))

    def decide(self, decision, input_name=None):
        message = self.stamper.decision(decision, time.time(), input_name)
        self.bridge.post(message)
        return message

    def begin(self, name="doorbell"):
        return self.decide(EventStart(name=name, **MOMENT)).id

    def end(self, name="doorbell"):
        self.decide(EventEnd(name=name, duration_samples=1, reason="ended", **MOMENT))

    def ring(self, name="doorbell"):
        event_id = self.begin(name)
        self.end(name)
        return event_id

    def stop(self):
        self.bridge.stop()
        self.thread.join()


@pytest.fixture
def server(tmp_path):
    server = Mosquitto(tmp_path)
    yield server
    server.stop()


@pytest.fixture
def listen(tmp_path, server, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(bridge, "FIRST_RETRY_S", 0.05)
    monkeypatch.setattr(bridge, "LONGEST_RETRY_S", 0.1)
    monkeypatch.setattr(bridge, "REFUSED_RETRY_S", 0.1)
    monkeypatch.setattr(bridge, "HOLD_S", 1000)  # so only the signs of Home Assistant's presence end it
    listeners = []

    def listen(**options):
        listeners.append(Listener(tmp_path / str(len(listeners)), server.port, **options))
        return listeners[-1]

    yield listen
    for listener in listeners:
        listener.stop()


def online(server, **options):
    watcher = server.watch(**options)
    watcher.wait_for(AVAILABILITY, "online")
    return watcher


def rings(watcher, topic=RING):
    return [json.loads(text)["id"] for text in watcher.texts(topic)]


def rings_before_next(watcher, listener):
    """Messages keep their order, so a later ring shows that nothing else is on its way."""
    last = listener.ring()
    wait_until(lambda: last in rings(watcher))
    return rings(watcher)[:-1]


def shown(watcher, entity_id):
    """The state that Home Assistant would give the entity."""

    def value(topic, template):
        return jinja2.Template(template or "{{ value }}").render(value=["", *watcher.texts(topic)][-1])

    for entity in (one for one in watcher.entities().values() if one["default_entity_id"] == entity_id):
        conditions = [(one["topic"], one["value_template"]) for one in entity.get("availability", [])]
        if "availability_topic" in entity:
            conditions.append((entity["availability_topic"], entity["availability_template"]))
        if any(value(*condition) != "online" for condition in conditions):
            return "unavailable"
        state = value(entity["state_topic"], entity.get("value_template"))
        names = {entity.get("payload_on", "ON"): "on", entity.get("payload_off", "OFF"): "off", "None": "unknown"}
        return names.get(state, state)


def wait_for_states(watcher, prefix="binary_sensor.earmark_hall_", **states):
    wait_until(lambda: {name: shown(watcher, prefix + name) for name in states} == states, states, 60)


def test_every_entity_of_the_manual_exists_under_its_id(server, listen):
    server.start()
    listen(events=["doorbell", "Back-door bell"], scenes=["tap", "shower", "dryer"])
    ids = {entity["default_entity_id"] for entity in online(server).entities().values()}
    manual = (Path(__file__).parents[3] / "docs/home-assistant.md").read_text()
    assert "event.earmark_hall_back_door_bell" in ids
    assert set() < set(re.findall(r"\w+\.earmark_hall_\w+", manual)) <= ids


def test_home_assistants_birth_is_heard_under_another_prefix(server, listen):
    server.start()
    listen(discovery_prefix="discovered")
    watcher = online(server)
    watcher.announce_birth()
    wait_until(lambda: len(watcher.texts("discovered/event/earmark_hall/sound_doorbell/config")) == 2)


def test_each_scene_has_a_binary_sensor_that_a_late_subscriber_sees(server, listen):
    server.start()
    listener, watcher = listen(scenes=["tap", "shower"]), online(server)
    listener.decide(SceneChange(name="tap", **MOMENT))
    wait_for_states(watcher, tap="on", shower="off")
    wait_for_states(server.watch(), tap="on")
    listener.decide(SceneChange(name="unknown", **MOMENT))
    wait_for_states(watcher, tap="off", shower="off")


def test_it_is_not_online_while_a_class_cannot_be_heard_but_the_others_work(server, listen):
    server.start()
    listener, watcher = listen(), online(server)
    listener.report(classes=Classes(events=("doorbell",)), unheard=("cooking",))
    wait_for_states(watcher, hearing="off", doorbell="off", cooking="unknown")
    listener.ring()
    wait_until(lambda: rings(watcher))
    listener.report(classes=Classes(), unheard=("doorbell", "cooking"))
    wait_for_states(watcher, hearing="off", doorbell="unavailable")
    assert watcher.texts(AVAILABILITY)[-3:] == ["online", "degraded", "offline"]


def test_each_input_is_a_device_that_fails_and_goes_alone(server, listen):
    def report(**states):
        listener.settings["inputs"] = {name: {"device": name} for name in states}
        listener.configure(["doorbell"], ["cooking"])
        usual = {"scene": None, "open_events": (), "classes": listener.classes, "level_dbfs": -50, "dropped_s": 0}
        listener.report(inputs={name: InputStatus(state=one, problem=None, **usual) for name, one in states.items()})

    server.start()
    listener, watcher = listen(), online(server)
    report(porch="listening", yard="listening")
    listener.decide(SceneChange(name="cooking", **MOMENT), "yard")
    listener.decide(EventStart(name="doorbell", **MOMENT), "porch")
    wait_for_states(watcher, porch_doorbell="on", yard_doorbell="off", yard_cooking="on", doorbell=None, hearing="on")
    devices = {(*entity["device"]["identifiers"], entity["device"]["name"]) for entity in watcher.entities().values()}
    assert sorted(name for _, name in devices) == ["earmark hall", "earmark hall porch", "earmark hall yard"]
    wait_until(lambda: rings(watcher, "earmark/hall/input/porch/event/doorbell"))
    assert server.watch().texts("earmark/hall/input/porch/event/doorbell/state") == ["OFF"]
    report(porch="listening", yard="no_input")
    wait_for_states(watcher, hearing="off", porch_hearing="on", yard_hearing="off", yard_doorbell="unavailable")
    wait_for_states(watcher, porch_doorbell="off")
    report(porch="listening")
    wait_until(lambda: "yard" not in str(server.watch().messages))
    listener.stop()
    wait_for_states(watcher, hearing="off", porch_doorbell="unavailable")
    assert watcher.texts("earmark/hall/input/porch/availability")[-1] == "offline"


def test_discovery_meets_home_assistants_rules_for_any_name(server, listen):
    names = ["doorbell", "front door", "front_door", "呼び鈴", "電話機", "hearing", "scene"]
    server.start()
    listen(events=names)
    entities = online(server).entities()
    platforms = {}
    for topic, entity in entities.items():
        platform = re.fullmatch(r"homeassistant/(\w+)/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config", topic)[1]
        platforms.setdefault(platform, []).append(entity["name"])
        assert entity["device"]["identifiers"] == ["earmark_hall"]
        assert entity["origin"]["name"] == "earmark"
        assert entity.get("availability_topic", entity["state_topic"]) == AVAILABILITY
        assert (entity.get("event_types") == ["heard"]) == (platform == "event")
    assert {platform: sorted(found) for platform, found in platforms.items()} == {
        "binary_sensor": sorted(["Hearing", "cooking", *names]),
        "event": sorted(names),
        "sensor": ["Scene"],
    }
    assert len({entity["unique_id"] for entity in entities.values()}) == len(entities)
    assert len({entity["state_topic"] for entity in entities.values()}) == len(entities)


def test_a_ring_and_a_scene_reach_their_entities(server, listen):
    server.start()
    listener, watcher = listen(), online(server)
    event_id = listener.ring()
    listener.decide(SceneChange(name="cooking", **MOMENT))
    watcher.wait_for(SCENE, "cooking")
    assert watcher.texts(SOUNDING) == ["OFF", "ON", "OFF"]
    [event] = map(json.loads, watcher.texts(RING))
    assert (event["event_type"], event["id"], event["confidence"]) == ("heard", event_id, 0.9)
    assert {RING, SOUNDING, SCENE} < {entity["state_topic"] for entity in watcher.entities().values()}


def test_no_ring_is_retained_but_a_lasting_sound_is_shown_on_request(server, listen):
    server.start()
    listener, watcher = listen(), online(server)
    listener.begin()
    wait_until(lambda: rings(watcher))
    late = server.watch()
    assert late.texts(SOUNDING) == ["OFF"]
    late.announce_birth()
    late.wait_for(SOUNDING, "ON")
    listener.end()
    assert rings_before_next(late, listener) == []


def test_availability_goes_off_when_the_daemon_is_deaf_or_gone_or_the_bridge_stops(server, listen):
    server.start()
    listener, watcher = listen(), online(server)
    for fail in (
        lambda: listener.report(state="no_input", problems=("Unplugged.",)),
        lambda: listener.report(state="no_signal"),
        lambda: listener.report(state="stopped"),
        lambda: listener.bridge.post(None),
        listener.stop,
    ):
        listener.report()
        watcher.wait_for(AVAILABILITY, "online")
        fail()
        watcher.wait_for(AVAILABILITY, "offline")
    assert ["Unplugged."] in [json.loads(text)["problems"] for text in watcher.texts("earmark/hall/status")]


def test_a_sound_that_was_open_when_the_daemon_went_ends(server, listen):
    server.start()
    listener, watcher = listen(), online(server)
    listener.begin()
    watcher.wait_for(SOUNDING, "ON")
    listener.bridge.post(None)
    watcher.wait_for(SOUNDING, "OFF")


def test_a_late_will_is_put_right(server, listen):
    server.start()
    listen()
    watcher = online(server)
    watcher.client.publish(AVAILABILITY, "offline", retain=True)
    wait_until(lambda: watcher.texts(AVAILABILITY)[-2:] == ["offline", "online"])


def test_a_removed_class_disappears_even_if_the_bridge_was_away(server, listen):
    server.start()
    listener, watcher = listen(events=["doorbell", "kettle", "dog"]), online(server)
    listener.configure(["doorbell", "kettle"])
    listener.report()
    wait_until(lambda: {entity["name"] for entity in watcher.entities().values()} == {"Hearing", "doorbell", "kettle"})
    listener.stop()
    listen(events=["doorbell"], scenes=[])
    watcher.wait_for("homeassistant/event/earmark_hall/sound_kettle/config", "")
    watcher.wait_for("earmark/hall/event/kettle/state", "")
    wait_until(lambda: not re.search("kettle|dog|scene", " ".join(topic for topic, _ in server.watch().messages)))


def test_a_class_that_is_not_learnt_keeps_its_entities(server, listen):
    server.start()
    listener, watcher = listen(), online(server)
    before = watcher.entities()
    listener.report(state="starting", classes=Classes())
    listener.report(classes=Classes(), problems=("A recording is damaged.",))
    watcher.wait_for(SOUNDING, "None")
    assert watcher.entities() == before


def test_a_broker_that_is_down_at_the_start_is_logged_once_and_awaited(server, listen, caplog, monkeypatch):
    attempts = []
    monkeypatch.setattr(broker, "connect", lambda *given, real=broker.connect: (attempts.append(1), real(*given)))
    listen()
    wait_until(lambda: len(attempts) > 4)
    server.start()
    assert len(online(server).entities()) == 5
    assert caplog.text.count("Cannot reach the broker at 127.0.0.1") == 1


def test_after_a_restart_all_is_sent_again_and_a_ring_waits_for_home_assistant(server, listen, caplog):
    server.start()
    listener, watcher = listen(), online(server)
    entities = watcher.entities()
    listener.ring()
    wait_until(lambda: rings(watcher) and not listener.bridge._mirror.pending)
    server.stop()
    wait_until(lambda: "Lost the broker" in caplog.text)
    during = [listener.ring(), listener.ring()]
    online(server.start())
    watcher = server.watch()  # it comes back after the bridge
    assert watcher.entities() == entities
    watcher.announce_birth()
    wait_until(lambda: watcher.texts(SOUNDING).count("ON") == 2)
    assert rings_before_next(watcher, listener) == during


def test_an_old_ring_never_rings_but_one_that_still_sounds_does(server, listen, monkeypatch):
    monkeypatch.setattr(mirror, "MAX_AGE_S", 0.2)
    listener = listen(events=["doorbell", "alarm"])
    listener.begin("alarm")
    listener.ring()
    time.sleep(0.3)  # to age them; a longer wait changes nothing
    watcher = online(server.start())
    watcher.announce_birth()
    assert rings_before_next(watcher, listener) == []
    assert len(rings(watcher, "earmark/hall/event/alarm")) == 1


def test_a_ring_sent_to_a_frozen_broker_arrives_once(server, listen, caplog, monkeypatch):
    monkeypatch.setattr(broker, "KEEPALIVE_S", 1)
    monkeypatch.setattr(bridge, "HOLD_S", 1)
    server.start()
    listener, watcher = listen(), online(server)
    server.process.send_signal(signal.SIGSTOP)
    monkeypatch.setattr(broker, "KEEPALIVE_S", 60)
    event_id = listener.ring()
    wait_until(lambda: "Lost the broker" in caplog.text)
    server.process.send_signal(signal.SIGCONT)
    assert rings_before_next(watcher, listener) == [event_id]


def test_a_ring_whose_acknowledgement_was_lost_is_not_sent_again(server, listen, caplog):
    listener = listen()
    wait_until(lambda: "Cannot reach" in caplog.text)
    event_id = listener.ring()
    watcher = online(server.start())
    watcher.client.publish("earmark/hall/last_event", json.dumps({"id": event_id}), retain=True)
    watcher.announce_birth()
    assert rings_before_next(watcher, listener) == []


def test_two_listeners_with_one_name_are_told(server, listen, caplog):
    server.start()
    listen()
    online(server)
    listen()
    wait_until(lambda: caplog.text.count("Another earmark is also named hall") == 2)


def test_a_new_host_name_is_followed(server, listen):
    server.start()
    listener, watcher = listen(), online(server)
    listener.stamper.host = "porch"
    listener.report()
    watcher.wait_for("earmark/porch/availability", "online")
    assert watcher.texts(AVAILABILITY)[-1] == "offline"


def test_a_refused_login_is_explained_and_the_mended_file_is_used(server, listen, tmp_path, caplog):
    login, file = ("pi", "gehe:im ü#"), tmp_path / "login"
    server.start(login=login)
    file.write_text("pi\nmistyped\n")
    listen(credentials_file=str(file))
    wait_until(lambda: f"It needs a login: {file}" in caplog.text)
    file.write_bytes("\ufeffpi\r\ngehe:im ü#\r\n\r\n".encode())
    online(server, login=login)
    assert "mistyped" not in caplog.text and "gehe" not in caplog.text


def test_tls_needs_a_trusted_certificate_of_the_right_name(server, listen, tmp_path, caplog):
    certificate, key = self_signed(tmp_path)
    server.start(f"certfile {certificate}", f"keyfile {key}")
    for options, complaint in [
        ({"tls": True}, "is not trusted: self"),
        ({"ca_file": str(certificate)}, "is not trusted: IP address mismatch"),
        ({}, "Check that mqtt.port and mqtt.tls suit it"),
    ]:
        listener = listen(**options)
        wait_until(lambda complaint=complaint: complaint in caplog.text)
        listener.stop()
    assert server.watch(ca_file=certificate).messages == []
    listen(ca_file=str(certificate), broker_host="localhost")
    online(server, ca_file=certificate)


@pytest.mark.parametrize(
    ("key", "content", "complaint"),
    [
        ("credentials_file", None, "No such file"),
        ("credentials_file", b"pi:hunter2\n", "must hold two lines"),
        ("credentials_file", "pi\nhunter2".encode("utf-16"), "Save it as UTF-8"),
        ("ca_file", None, "No such file"),
        ("ca_file", b"hunter2", "holds no certificate"),
    ],
)
def test_a_bad_file_is_refused_at_the_start(listen, tmp_path, key, content, complaint):
    if content:
        (tmp_path / "file").write_bytes(content)
    with pytest.raises(ConfigError, match=complaint) as caught:
        listen(**{key: str(tmp_path / "file")})
    assert f"mqtt.{key}" in str(caught.value) and "hunter2" not in str(caught.value)

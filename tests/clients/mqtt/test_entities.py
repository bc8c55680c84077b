"""The entities and states that Home Assistant would find on a real Mosquitto."""

import json
import re
from pathlib import Path

import jinja2
from bridged_daemon import AVAILABILITY, MOMENT, RING, SCENE, SOUNDING, online, rings, rings_before_next
from rigs.running_daemon import wait_until

from earmark.clients.mqtt.mirror import Mirror
from earmark.messages import Classes, InputStatus
from earmark.models.decisions import EventStart, SceneChange
from earmark.store.config.settings import load_config


def shown(watcher, entity_id):
    """The state that Home Assistant would give the entity."""

    def value(topic, template):
        text = ["", *watcher.texts(topic)][-1]
        fields = json.loads(text) if text.startswith("{") else {}
        return jinja2.Template(template or "{{ value }}").render(value=text, value_json=fields)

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


def test_every_entity_of_the_manual_exists_under_its_id(server, bridged):
    server.start()
    bridged(events=["doorbell", "Back-door bell"], scenes=["tap", "shower", "dryer"])
    ids = {entity["default_entity_id"] for entity in online(server).entities().values()}
    manual = (Path(__file__).parents[3] / "docs/home-assistant.md").read_text()
    assert "event.earmark_hall_back_door_bell" in ids
    assert set() < set(re.findall(r"\w+\.earmark_hall_\w+", manual)) <= ids


def test_home_assistants_birth_is_heard_under_another_prefix(server, bridged):
    server.start()
    bridged(discovery_prefix="discovered")
    watcher = online(server)
    watcher.announce_birth()
    wait_until(lambda: len(watcher.texts("discovered/event/earmark_hall/sound_doorbell/config")) == 2)


def test_each_scene_has_a_binary_sensor_that_a_late_subscriber_sees(server, bridged):
    server.start()
    daemon, watcher = bridged(scenes=["tap", "shower"]), online(server)
    daemon.decide(SceneChange(name="tap", **MOMENT))
    wait_for_states(watcher, tap="on", shower="off")
    wait_for_states(server.watch(), tap="on")
    daemon.decide(SceneChange(name="unknown", **MOMENT))
    wait_for_states(watcher, tap="off", shower="off")


def test_it_is_not_online_while_a_class_cannot_be_heard_but_the_others_work(server, bridged):
    server.start()
    daemon, watcher = bridged(), online(server)
    daemon.report(classes=Classes(events=("doorbell",)), unheard=("cooking",))
    wait_for_states(watcher, hearing="off", doorbell="off", cooking="unknown")
    daemon.ring()
    wait_until(lambda: rings(watcher))
    daemon.report(classes=Classes(), unheard=("doorbell", "cooking"))
    wait_for_states(watcher, hearing="off", doorbell="unavailable")
    assert watcher.texts(AVAILABILITY)[-3:] == ["online", "degraded", "offline"]


def test_a_pause_is_no_fault_and_no_silence_and_a_dead_input_can_be_paused(server, bridged):
    server.start()
    daemon, watcher = bridged(), online(server)
    daemon.report(state="paused", questions=3)
    wait_for_states(watcher, hearing="on", doorbell="unknown", cooking="unknown")
    wait_for_states(watcher, "switch.earmark_hall_", listening="off", doorbell_enabled="on")
    wait_for_states(watcher, "sensor.earmark_hall_", questions="3")
    daemon.report(state="no_input")
    wait_for_states(watcher, hearing="off")
    wait_for_states(watcher, "switch.earmark_hall_", listening="on")
    daemon.stop()
    wait_for_states(watcher, "switch.earmark_hall_", listening="unavailable")


def test_the_level_changes_at_most_every_ten_seconds(server, bridged):
    server.start()
    daemon = bridged()
    mirror, levels = Mirror(load_config(daemon.config_path), "id"), []
    for second in range(0, 30, 3):
        usual = {"state": "listening", "scene": None, "classes": daemon.classes, "problems": (), "dropped_s": 0}
        mirror.on_message(daemon.stamper.status(level_dbfs=-60.2 + second, **usual), now=second)
        levels.append(mirror.payloads()["earmark/hall/level"])
    assert levels == 4 * ["-60"] + 4 * ["-48"] + 2 * ["-36"]


def test_each_input_is_a_device_that_fails_and_goes_alone(server, bridged):
    def report(**states):
        daemon.settings["inputs"] = {name: {"device": name} for name in states}
        daemon.configure(["doorbell"], ["cooking"])
        usual = {"scene": None, "open_events": (), "classes": daemon.classes, "level_dbfs": -50, "dropped_s": 0}
        daemon.report(inputs={name: InputStatus(state=one, problem=None, **usual) for name, one in states.items()})

    server.start()
    daemon, watcher = bridged(), online(server)
    report(porch="listening", yard="listening")
    daemon.decide(SceneChange(name="cooking", **MOMENT), "yard")
    daemon.decide(EventStart(name="doorbell", **MOMENT), "porch")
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
    daemon.stop()
    wait_for_states(watcher, hearing="off", porch_doorbell="unavailable")
    assert watcher.texts("earmark/hall/input/porch/availability")[-1] == "offline"


def test_discovery_meets_home_assistants_rules_for_any_name(server, bridged):
    names = ["doorbell", "front door", "front_door", "呼び鈴", "電話機", "hearing", "scene"]
    server.start()
    bridged(events=names)
    entities = online(server).entities()
    platforms = {}
    for topic, entity in entities.items():
        platform = re.fullmatch(r"homeassistant/(\w+)/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config", topic)[1]
        platforms.setdefault(platform, []).append(entity["name"])
        assert entity["device"]["identifiers"] == ["earmark_hall"]
        assert entity["origin"]["name"] == "earmark"
        assert (entity.get("availability_topic") or entity["state_topic"]) in (AVAILABILITY, "earmark/hall/status")
        assert (entity.get("event_types") == ["heard"]) == (platform == "event")
    assert {platform: sorted(found) for platform, found in platforms.items()} == {
        "binary_sensor": sorted(["Hearing", "cooking", *names]),
        "event": sorted(names),
        "sensor": ["Last command", "Last detection", "Level", "Questions", "Scene"],
        "switch": sorted(["Listening", *(f"{name} enabled" for name in (*names, "cooking"))]),
        "number": sorted(f"{name} sensitivity" for name in names),
        "button": ["Mark right", "Mark wrong"],
    }
    assert len({entity["unique_id"] for entity in entities.values()}) == len(entities)
    sources = {entity.get("state_topic") or entity["payload_press"] for entity in entities.values()}
    assert len(sources) == len(entities)


def test_a_ring_and_a_scene_reach_their_entities(server, bridged):
    server.start()
    daemon, watcher = bridged(), online(server)
    event_id = daemon.ring()
    daemon.decide(SceneChange(name="cooking", **MOMENT))
    watcher.wait_for(SCENE, "cooking")
    assert watcher.texts(SOUNDING) == ["OFF", "ON", "OFF"]
    [event] = map(json.loads, watcher.texts(RING))
    assert (event["event_type"], event["id"], event["confidence"]) == ("heard", event_id, 0.9)
    assert {RING, SOUNDING, SCENE} < {entity.get("state_topic") for entity in watcher.entities().values()}


def test_no_ring_is_retained_but_a_lasting_sound_is_shown_on_request(server, bridged):
    server.start()
    daemon, watcher = bridged(), online(server)
    daemon.begin()
    wait_until(lambda: rings(watcher))
    late = server.watch()
    assert late.texts(SOUNDING) == ["OFF"]
    late.announce_birth()
    late.wait_for(SOUNDING, "ON")
    daemon.end()
    assert rings_before_next(late, daemon) == []


def test_availability_goes_off_when_the_daemon_is_deaf_or_gone_or_the_bridge_stops(server, bridged):
    server.start()
    daemon, watcher = bridged(), online(server)
    for fail in (
        lambda: daemon.report(state="no_input", problems=("Unplugged.",)),
        lambda: daemon.report(state="no_signal"),
        lambda: daemon.report(state="stopped"),
        lambda: daemon.bridge.post(None),
        daemon.stop,
    ):
        daemon.report()
        watcher.wait_for(AVAILABILITY, "online")
        fail()
        watcher.wait_for(AVAILABILITY, "offline")
    assert ["Unplugged."] in [json.loads(text)["problems"] for text in watcher.texts("earmark/hall/status")]


def test_a_sound_that_was_open_when_the_daemon_went_ends(server, bridged):
    server.start()
    daemon, watcher = bridged(), online(server)
    daemon.begin()
    watcher.wait_for(SOUNDING, "ON")
    daemon.bridge.post(None)
    watcher.wait_for(SOUNDING, "OFF")


def test_a_removed_class_disappears_even_if_the_bridge_was_away(server, bridged):
    server.start()
    daemon, watcher = bridged(events=["doorbell", "kettle", "dog"]), online(server)
    daemon.configure(["doorbell", "kettle"])
    daemon.report()
    wait_until(lambda: not re.search("dog|cooking|Scene", str(watcher.entities())))
    assert {"Hearing", "doorbell", "kettle"} < {entity["name"] for entity in watcher.entities().values()}
    daemon.stop()
    bridged(events=["doorbell"], scenes=[])
    watcher.wait_for("homeassistant/event/earmark_hall/sound_kettle/config", "")
    watcher.wait_for("earmark/hall/event/kettle/state", "")
    wait_until(lambda: not re.search("kettle|dog|scene", " ".join(topic for topic, _ in server.watch().messages)))


def test_a_class_that_is_not_learnt_keeps_its_entities(server, bridged):
    server.start()
    daemon, watcher = bridged(), online(server)
    before = watcher.entities()
    daemon.report(state="starting", classes=Classes())
    daemon.report(classes=Classes(), problems=("A recording is damaged.",))
    watcher.wait_for(SOUNDING, "None")
    assert watcher.entities() == before


def test_two_bridges_with_one_name_are_told(server, bridged, caplog):
    server.start()
    bridged()
    online(server)
    bridged()
    wait_until(lambda: caplog.text.count("Another earmark is also named hall") == 2)


def test_a_new_host_name_is_followed(server, bridged):
    server.start()
    daemon, watcher = bridged(), online(server)
    daemon.stamper.host = "porch"
    daemon.report()
    watcher.wait_for("earmark/porch/availability", "online")
    assert watcher.texts(AVAILABILITY)[-1] == "offline"

"""One daemon's topics, and the payloads from which Home Assistant makes its entities."""

import hashlib
import json
import re
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from ...messages import Classes
from ...store.config.settings import Config
from ..web.access import detection_link

_Entities = dict[tuple[str, str], dict[str, Any]]  # by platform and key

EVENT_TYPE = "heard"
ONLINE, DEGRADED, OFFLINE = "online", "degraded", "offline"  # everything, something or nothing can be heard
# A connection has one will, so one topic must say both whether all is well and whether the entities work.
_IF_ALL_IS_HEARD = "{{ 'online' if value == 'online' else 'offline' }}"
_IF_ANY_IS_HEARD = "{{ 'offline' if value == 'offline' else 'online' }}"
# A control must work while nothing can be heard, since a dead microphone may come back.
_IF_DAEMON_RUNS = "{{ 'offline' if value_json.state == 'stopped' else 'online' }}"
_BIRTH = "homeassistant/status"  # whatever the discovery prefix


def identifier(name: str) -> str:
    """The name in the only characters that a discovery topic may hold. Different names stay different."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return name if plain == name else f"{plain}-{_digest(name)}"


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:8]


class DeviceTopics:
    """Hosts, inputs and classes hold no `/`, `+` or `#`, so each name is one level of a topic."""

    def __init__(self, root: str) -> None:
        self._root = root
        self.availability = f"{root}/availability"
        self.status = f"{root}/status"
        self.scene = f"{root}/scene"
        self.listening = f"{root}/listening"
        self.level = f"{root}/level"

    def event(self, name: str) -> str:
        return f"{self._root}/event/{name}"

    def sounding(self, name: str) -> str:
        return f"{self._root}/event/{name}/state"

    def in_scene(self, name: str) -> str:
        return f"{self._root}/scene/{name}/state"


class Topics(DeviceTopics):
    """The daemon is one device, and each of its named inputs another."""

    def __init__(self, host: str, discovery_prefix: str) -> None:
        super().__init__(f"earmark/{host}")
        self.host = host
        self._prefix, self._node = discovery_prefix, f"earmark_{identifier(host)}"
        self._version = version("earmark")
        self.last_event = f"{self._root}/last_event"
        self.last_command = f"{self._root}/last_command"
        self.questions = f"{self._root}/questions"
        self.commands = f"{self._root}/set/"  # then the levels that a state's topic has after the host
        self.births = tuple(dict.fromkeys([_BIRTH, f"{discovery_prefix}/status"]))
        # Every retained topic that goes when its class or its input does.
        self.removable = (
            self._config("+", "+"),
            self.sounding("+"),
            self.in_scene("+"),
            self.scene,
            self.level,
            self.setting("+", "+"),
            f"{self._root}/input/#",
        )

    def of(self, input_name: str | None) -> DeviceTopics:
        return self if input_name is None else DeviceTopics(f"{self._root}/input/{input_name}")

    def setting(self, name: str, key: str) -> str:
        return f"{self._root}/class/{name}/{key}"

    def discovery(self, config: Config, classes: Mapping[str | None, Classes]) -> dict[str, str]:
        """The payload of each entity, by its discovery topic. `classes` are each input's."""
        link = detection_link(config.web)
        payloads: dict[str, str] = {}
        for input_name in dict.fromkeys([None, *classes]):
            entities = self._sensors(input_name, classes.get(input_name))
            entities |= self._while_daemon_runs(config, input_name)
            payloads |= dict(self._entity(input_name, *where, fields, link) for where, fields in entities.items())
        return payloads

    def _sensors(self, input_name: str | None, classes: Classes | None) -> _Entities:
        """A daemon with named inputs hears nothing itself, and so has no `classes`."""
        own = self.of(input_name)
        available = _available_with(own.availability)
        with_daemon = {}  # the daemon's Hearing is always available, so that it can say why the others are not
        if input_name is not None:
            with_daemon = _available_with(self.availability)
            topics = (self.availability, own.availability)
            conditions = [{"topic": topic, "value_template": _IF_ANY_IS_HEARD} for topic in topics]
            available = {"availability": conditions, "availability_mode": "all"}
        hearing = {
            "name": "Hearing",
            "state_topic": own.availability,
            "value_template": _IF_ALL_IS_HEARD,
            "payload_on": ONLINE,
            "payload_off": OFFLINE,
            "device_class": "running",
            "entity_category": "diagnostic",
            "json_attributes_topic": own.status,
            "json_attributes_template": "{{ {'problems': value_json.problems} | tojson }}",
        }
        entities: _Entities = {}
        if classes:
            level = {"unit_of_measurement": "dBFS", "state_class": "measurement", "icon": "mdi:microphone"}
            entities["sensor", "level"] = {"name": "Level", "state_topic": own.level} | level
        classes = classes or Classes()
        if classes.scenes:
            entities["sensor", "scene"] = {"name": "Scene", "state_topic": own.scene, "icon": "mdi:waveform"}
        for name in classes.scenes:
            fields = {"name": name, "state_topic": own.in_scene(name), "icon": "mdi:waveform"}
            entities["binary_sensor", f"scene_{identifier(name)}"] = fields
        for name in classes.events:
            key = f"sound_{identifier(name)}"
            entities["binary_sensor", key] = {"name": name, "state_topic": own.sounding(name), "device_class": "sound"}
            entities["event", key] = {"name": name, "state_topic": own.event(name), "event_types": [EVENT_TYPE]}
        entities = {where: fields | available for where, fields in entities.items()}
        return {("binary_sensor", "hearing"): hearing | with_daemon} | entities

    def _while_daemon_runs(self, config: Config, input_name: str | None) -> _Entities:
        entities: _Entities = {}
        if input_name is None:
            questions = {"name": "Questions", "state_topic": self.questions, "icon": "mdi:help-circle-outline"}
            entities["sensor", "questions"] = questions | {"state_class": "measurement"}
        if config.mqtt.controls:
            listening = self._control("Listening", self.of(input_name).listening)
            entities["switch", "listening"] = listening | {"icon": "mdi:ear-hearing"}
            entities |= self._teaching(config) if input_name is None else {}
        available = {"availability_topic": self.status, "availability_template": _IF_DAEMON_RUNS}
        return {where: fields | available for where, fields in entities.items()}

    def _teaching(self, config: Config) -> _Entities:
        last_detection = {"state_topic": self.last_event, "json_attributes_topic": self.last_event}
        entities: _Entities = {
            ("sensor", "last_detection"): {"name": "Last detection", "value_template": "{{ value_json.name }}"}
            | last_detection,
            ("sensor", "last_command"): {
                "name": "Last command",
                "state_topic": self.last_command,
                "entity_category": "diagnostic",
            },
        }
        for verdict in ("right", "wrong"):
            press = {"command_topic": f"{self.commands}mark", "payload_press": verdict}
            entities["button", f"mark_{verdict}"] = {"name": f"Mark {verdict}"} | press
        for name in config.classes:
            switch = self._control(f"{name} enabled", self.setting(name, "enabled"))
            entities["switch", f"enabled_{identifier(name)}"] = switch | {"entity_category": "config"}
        for name in config.events:
            slider = self._control(f"{name} sensitivity", self.setting(name, "sensitivity"))
            slider |= {"min": 0, "max": 1, "step": 0.01, "mode": "slider", "entity_category": "config"}
            entities["number", f"sensitivity_{identifier(name)}"] = slider
        return entities

    def _control(self, name: str, state_topic: str) -> dict[str, Any]:
        command_topic = self.commands + state_topic.removeprefix(f"{self._root}/")
        return {"name": name, "state_topic": state_topic, "command_topic": command_topic}

    def _config(self, platform: str, key: str) -> str:
        return f"{self._prefix}/{platform}/{self._node}/{key}/config"

    def _entity(
        self, input_name: str | None, platform: str, key: str, fields: dict[str, Any], link: str
    ) -> tuple[str, str]:
        device_id, title = self._node, f"earmark {self.host}"
        if input_name is not None:
            device_id, title = f"{device_id}.{identifier(input_name)}", f"{title} {input_name}"
            key = f"{_digest(input_name)}_{key}"
        slug = re.sub(r"[ ._'’-]+", "_", f"{title} {fields['name']}").lower().strip("_")
        shared = {
            "unique_id": f"{self._node}.{platform}.{key}",
            # Without it, the ID would begin with the device's area. Home Assistant transliterates it.
            "default_entity_id": f"{platform}.{slug}",
            "device": {
                "identifiers": [device_id],
                "name": title,
                "model": "earmark",
                "sw_version": self._version,
                "configuration_url": link,
            },
            "origin": {"name": "earmark", "sw_version": self._version},
        }
        return self._config(platform, key), json.dumps(fields | shared, ensure_ascii=False)


def _available_with(topic: str) -> dict[str, Any]:
    return {"availability_topic": topic, "availability_template": _IF_ANY_IS_HEARD}

"""One listener's topics, and the payloads from which Home Assistant makes its entities."""

import hashlib
import json
import re
from importlib.metadata import version
from typing import Any

from ...daemon.messages import Classes

EVENT_TYPE = "heard"


def identifier(name: str) -> str:
    """The name in the only characters that a discovery topic may hold. Different names stay different."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return name if plain == name else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


class Topics:
    """Hosts and class names hold no `/`, `+` or `#`, so each is one level of a topic."""

    def __init__(self, host: str, discovery_prefix: str) -> None:
        self.host = host
        self._prefix, self._node, self._root = discovery_prefix, f"earmark_{identifier(host)}", f"earmark/{host}"
        self._version = version("earmark")
        self.availability = f"{self._root}/availability"
        self.status = f"{self._root}/status"
        self.scene = f"{self._root}/scene"
        self.last_event = f"{self._root}/last_event"
        self.birth = f"{discovery_prefix}/status"  # Home Assistant's
        # Every retained topic that goes when its class does.
        self.class_filters = (self._config("+", "+"), self.sounding("+"), self.scene)

    def event(self, name: str) -> str:
        return f"{self._root}/event/{name}"

    def sounding(self, name: str) -> str:
        return f"{self._root}/event/{name}/state"

    def discovery(self, classes: Classes) -> dict[str, str]:
        """The payload of each entity, by its discovery topic."""
        available = {"availability_topic": self.availability}
        entities = [
            # It has no availability of its own, so that it can say why the others have none.
            self._entity(
                "binary_sensor",
                "hearing",
                name="Hearing",
                state_topic=self.availability,
                payload_on="online",
                payload_off="offline",
                device_class="running",
                entity_category="diagnostic",
                json_attributes_topic=self.status,
                json_attributes_template="{{ {'problems': value_json.problems} | tojson }}",
            )
        ]
        if classes.scenes:
            entities.append(
                self._entity("sensor", "scene", name="Scene", state_topic=self.scene, icon="mdi:waveform", **available)
            )
        for name in classes.events:
            key, shared = f"sound_{identifier(name)}", {"name": name, **available}
            entities += [
                self._entity("binary_sensor", key, state_topic=self.sounding(name), device_class="sound", **shared),
                self._entity("event", key, state_topic=self.event(name), event_types=[EVENT_TYPE], **shared),
            ]
        return dict(entities)

    def _config(self, platform: str, key: str) -> str:
        return f"{self._prefix}/{platform}/{self._node}/{key}/config"

    def _entity(self, platform: str, key: str, **fields: Any) -> tuple[str, str]:
        device = {
            "identifiers": [self._node],
            "name": f"earmark {self.host}",
            "model": "earmark",
            "sw_version": self._version,
        }
        shared = {
            "unique_id": f"{self._node}.{platform}.{key}",
            "device": device,
            "origin": {"name": "earmark", "sw_version": self._version},
        }
        return self._config(platform, key), json.dumps(fields | shared, ensure_ascii=False)

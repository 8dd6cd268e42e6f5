"""A camera's counts, occupancy and state as the retained messages of Home Assistant's MQTT discovery."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from time import monotonic
from typing import Any, NamedTuple

from nodes.messages import DIRECTIONS, Place
from nodes.write.formats.rows import utf8
from nodes.write.transports.address import escaped

DISCOVERY_PREFIX = "homeassistant"
SILENCE_SECONDS = 5.0
"""A camera that has given no frame for this long is offline."""
_WORDS = DIRECTIONS | {"enter": "entries", "exit": "exits"}


class _Entity(NamedTuple):
    component: str
    key: str
    """Its state's topic, below the camera's."""
    state: str
    config: dict[str, Any]


class HomeAssistant:
    """One device for each camera. The node's thread calls `see`, and the delivery queue's calls `retained`."""

    def __init__(self, topic: str, camera_name: str) -> None:
        self._topic = topic
        self._device_id = _identifier(topic)
        self._device = {"identifiers": [f"vision-engine-{self._device_id}"], "name": camera_name or topic}
        self._places: Sequence[Place] = ()
        self._seen_at: float | None = None
        self._shown: object = None
        self._retained: dict[str, str] = {}
        self.config_topics = f"{DISCOVERY_PREFIX}/+/{self._device_id}/+/config"

    def see(self, places: Sequence[Place]) -> None:
        """Call it for each frame."""
        self._places = places
        self._seen_at = monotonic()

    def retained(self) -> dict[str, str]:
        """Each topic's payload. It is empty before the first frame, when the places are not yet known."""
        if self._seen_at is None:
            return {}
        entities = list(self._entities(is_online=monotonic() - self._seen_at < SILENCE_SECONDS))
        if entities != self._shown:
            self._shown = entities
            self._retained = {f"{self._topic}/{entity.key}": entity.state for entity in entities}
            self._retained |= dict(map(self._discovery, entities))
        return self._retained

    def _entities(self, is_online: bool) -> Iterator[_Entity]:
        connected = {"availability_topic": f"{self._topic}/status"}
        # A camera that is down knows nothing of who is there.
        seeing = {"availability": [{"topic": f"{self._topic}/{key}"} for key in ("status", "camera")]}
        camera = {"name": "Camera", "device_class": "connectivity", "payload_on": "online", "payload_off": "offline"}
        yield _Entity("binary_sensor", "camera", "online" if is_online else "offline", camera | connected)
        for place in self._places:
            key = f"places/{escaped(place.name)}"
            for kind in place.kinds:
                count = sum(total.count for total in place.totals if total.event == kind)
                config = {"name": f"{place.name} {_WORDS[kind]}", "state_class": "total_increasing"}
                yield _Entity("sensor", f"{key}/{kind}", str(count), config | connected)
            if place.is_zone:
                count = sum(each.count for each in place.occupancy)
                config = {"name": f"{place.name} occupancy", "state_class": "measurement", "availability_mode": "all"}
                yield _Entity("sensor", f"{key}/occupancy", str(count), config | seeing)

    def _discovery(self, entity: _Entity) -> tuple[str, str]:
        object_id = _identifier(entity.key)
        config = entity.config | {
            "unique_id": f"{self._device_id}-{object_id}",
            "state_topic": f"{self._topic}/{entity.key}",
            "device": self._device,
            "origin": {"name": "vision-engine"},
        }
        return f"{DISCOVERY_PREFIX}/{entity.component}/{self._device_id}/{object_id}/config", json.dumps(config)


def _identifier(name: str) -> str:
    """Discovery allows only letters, digits, `_` and `-`. The digest keeps names apart that differ in others."""
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', name)[:60]}-{hashlib.sha256(utf8(name)).hexdigest()[:8]}"

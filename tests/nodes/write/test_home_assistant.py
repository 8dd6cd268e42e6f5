import json
import re

import pytest

from engine.testing import Harness
from nodes.messages import Occupancy, Place, Total
from nodes.write.publish import Publish
from nodes.write.transports import home_assistant
from tests.pipelines import wait_for
from tests.receivers import Broker, stopped

pytestmark = pytest.mark.system

DOOR = Place("door", False, (), (Total("left", "person", 2), Total("left", "dog", 1)), (), ("left", "right"))
TILL = Place("till/+#", True, (), (Total("enter", "person", 5),), (Occupancy("person", 4, 9.0),), ("enter", "exit"))
DISCOVERY_TOPIC = re.compile(r"homeassistant/(sensor|binary_sensor)/[A-Za-z0-9_-]+/[A-Za-z0-9_-]+/config")


def entities(broker):
    """Each entity's state by its name, as Home Assistant would show it."""
    latest = broker.latest()
    shown = {}
    for config in (json.loads(latest[topic]) for topic in latest if DISCOVERY_TOPIC.fullmatch(topic)):
        topics = [each["topic"] for each in config.get("availability", [{"topic": config.get("availability_topic")}])]
        is_available = all(latest.get(topic) == "online" for topic in topics)
        shown[config["name"]] = latest.get(config["state_topic"]) if is_available else "unavailable"
    return shown


def showing(harness, broker, places, expected):
    wait_for(lambda: harness.step(message=(), totals=places) or entities(broker) == expected, 20)


def publisher(broker):
    return Harness(Publish, address=broker.url, home_assistant=True, live=True)


def test_counts_occupancy_and_state_appear_and_follow_the_camera(tmp_path, monkeypatch):
    counts = {"door leftwards": "3", "door rightwards": "0", "till/+# entries": "5", "till/+# exits": "0"}
    with Broker(tmp_path) as broker:
        with publisher(broker) as harness:
            showing(harness, broker, (DOOR, TILL), counts | {"Camera": "online", "till/+# occupancy": "4"})
            monkeypatch.setattr(home_assistant, "SILENCE_SECONDS", 0.0)
            wait_for(lambda: entities(broker) == counts | {"Camera": "offline", "till/+# occupancy": "unavailable"})
        wait_for(lambda: set(entities(broker).values()) == {"unavailable"})
    configs = [json.loads(payload) for topic, payload in broker.latest().items() if topic.startswith("homeassistant")]
    assert len({config["unique_id"] for config in configs}) == len(configs) == 6
    assert len({tuple(config["device"]["identifiers"]) for config in configs}) == 1
    assert broker.latest()["shop/places/till%2F%2B%23/occupancy"] == "4"


def test_entities_come_back_with_a_broker_that_has_forgotten_them(tmp_path):
    expected = {"Camera": "online", "door leftwards": "3", "door rightwards": "0"}
    with Broker(tmp_path) as broker, publisher(broker) as harness:
        showing(harness, broker, (DOOR,), expected)
        with stopped(broker):
            (tmp_path / "mosquitto.db").unlink()
            broker.messages.clear()
        showing(harness, broker, (DOOR,), expected)


def test_a_place_that_an_earlier_run_had_is_removed(tmp_path):
    with Broker(tmp_path) as broker:
        with publisher(broker) as harness:
            showing(harness, broker, (DOOR,), {"Camera": "online", "door leftwards": "3", "door rightwards": "0"})
        with publisher(broker) as harness:
            showing(harness, broker, (), {"Camera": "online"})

"""A parameter that the method ignores gets a warning."""

import numpy as np
import pytest

from engine.testing import run_node
from nodes.track.node import ParticleFilter

IMAGE = np.full((96, 128, 3), 120, np.uint8)


def warnings(caplog):
    return [message for message in caplog.messages if "no effect" in message]


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"spread": 5}, "node.spread has no effect with method evidence. It is for centroid."),
        ({"method": "colour", "gravity": 0}, "node.gravity has no effect with method colour."),
        ({"method": "centroid", "resample_below": 0.9}, "node.resample_below has no effect with method centroid."),
        ({"box": [9, 9, 20, 20], "gravity": 0}, "node.gravity has no effect while a selected object is followed."),
    ],
)
def test_an_ignored_parameter_is_named_once(params, expected, caplog):
    with ParticleFilter(**params) as tracker:
        tracker(IMAGE)
        tracker(IMAGE)
    (warning,) = warnings(caplog)
    assert warning.startswith(expected)


@pytest.mark.parametrize(
    "params",
    [
        {"method": "ball", "box": [9, 9, 20, 20], "gravity": 0},
        {"method": "centroid", "spread": 5, "gravity": 82},
        {"method": "centroid", "box": [9, 9, 20, 20], "resample_below": 0.9},
    ],
)
def test_a_parameter_that_is_read_or_at_its_default_is_not(params, caplog):
    run_node(ParticleFilter, [], **params)
    assert not warnings(caplog)


def test_changes_during_a_run_are_checked(caplog):
    with ParticleFilter(method="centroid", spread=5) as tracker:
        tracker(IMAGE)
        assert not warnings(caplog)
        for gravity in 10, 20:
            tracker.gravity = gravity
            tracker(IMAGE)
        tracker.method = "evidence"
        tracker(IMAGE)
    assert [warning.split()[0] for warning in warnings(caplog)] == ["node.gravity", "node.spread"]

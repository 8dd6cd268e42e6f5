"""Cutting out what a detector found."""

import cv2
import numpy as np
import pytest

from nodes.detect.subjects import main_subject
from nodes.messages import Box, Detection
from nodes.segment import Settings
from nodes.segment.detected import cut_detected


@pytest.mark.parametrize("scale", [1, 4])
def test_shoulders_beyond_the_box_are_kept(scale):
    parts = np.zeros((300, 400), np.uint8)
    parts[230:, 85:315] = 1
    parts[220:, 140:260] = 2
    cv2.circle(parts, (200, 150), 75, 3, -1)
    parts = parts.repeat(scale, 0).repeat(scale, 1)
    colours = np.array([(50, 110, 70), (230, 230, 230), (60, 40, 200), (120, 150, 210)])
    image = (colours[parts] + np.random.default_rng(0).integers(0, 20, (*parts.shape, 3))).astype(np.uint8)
    box = Box(*(scale * value for value in (103, 75, 194, 225)))
    mask = cut_detected(image, box, np.zeros_like(parts), Settings())
    assert mask[parts == 1].mean() > 0.97
    assert mask[parts == 0].mean() < 0.01


def test_a_doubtful_thing_is_the_subject_only_in_the_middle():
    aside = Box(20, 20, 60, 60)
    central = Box(150, 100, 100, 100)
    assert main_subject([Detection(aside, 0.4, "orange")], (400, 300)) is None
    for found in Detection(central, 0.4, "orange"), Detection(aside, 0.8, "orange"), Detection(aside, 0.4, "dog"):
        assert main_subject([found], (400, 300)) == found

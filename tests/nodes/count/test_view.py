"""A camera that is knocked, sways or travels, and a video that cuts."""

import cv2
import numpy as np
import pytest

from nodes import Counter
from nodes.messages import Box, Detection
from tests.nodes.count.traffic import GATE, ROAD, SIZE, count, passing, texture

LINES = {f"at{n}": [[n / 10, 0], [n / 10, 1]] for n in range(1, 10)}
BODY = texture(30, 90, 5) // 2


def state(lefts, background=ROAD):
    image = background.copy()
    for left in lefts:
        image[150:240, left : left + 30] = BODY
    return image, [Detection(Box(left, 150, 30, 90), 0.9, "person") for left in lefts]


def shifted(view, right, down=0):
    image, found = view
    move = np.float32([[1, 0, right], [0, 1, down]])
    boxes = [
        Detection(Box(each.box.x + right, each.box.y + down, each.box.w, each.box.h), each.score, each.label)
        for each in found
    ]
    return cv2.warpAffine(image, move, SIZE, borderMode=cv2.BORDER_REFLECT), boxes


@pytest.mark.parametrize(("right", "down", "frames"), [(40, 0, 1), (40, 10, 5), (-90, 20, 1), (-40, 0, 30)])
def test_people_who_stand_still_cross_nothing_when_the_camera_is_knocked(caplog, right, down, frames):
    view = state([150, 270, 400, 470])
    shares = np.clip((np.arange(70) - 14) / frames, 0, 1)
    events, places = count(Counter(lines=LINES), (shifted(view, share * right, share * down) for share in shares))
    assert not events
    assert places[4].points[0] == pytest.approx((320 + right, down), abs=2)
    assert "camera has moved" in caplog.text


def test_a_real_crossing_counts_once_while_the_camera_sways():
    scene = passing([(x, 140) for x in range(240, 360)], (40, 100))
    swaying = (shifted(view, 30 * np.sin(frame / 8)) for frame, view in enumerate(scene))
    assert [event.event for event in count(Counter(lines=GATE), swaying)[0]] == ["right"]


def test_a_bus_that_fills_the_picture_moves_no_line(caplog):
    bus = texture(1400, 320, 7)

    def scene():
        for left in range(-1400, 800, 16):
            image = ROAD.copy()
            start = max(left, 0)
            end = min(left + 1400, SIZE[0])
            image[40:, start : max(start, end)] = bus[:, start - left : max(start, end) - left]
            yield image, []

    assert count(Counter(lines=GATE), scene())[1][0].points == ((320, 0), (320, 360))
    assert not caplog.text


@pytest.mark.parametrize("follow", [True, False])
def test_places_stay_in_the_picture_when_the_view_travels_on(caplog, follow):
    belt = texture(1600, 360, 3)
    scene = ((belt[:, left : left + 640], []) for left in range(0, 900, 10))
    assert count(Counter(lines=GATE, follow=follow), scene)[1][0].points == ((320, 0), (320, 360))
    assert ("follow=false" in caplog.text) == follow


@pytest.mark.parametrize("sees_frames", [True, False])
def test_a_cut_is_no_crossing_and_ends_every_stay(sees_frames):
    scene = [state([280])] * 18 + [state([330], texture(*SIZE, 9))] * 18
    counter = Counter(lines=GATE, zones={"all": [[0, 0], [1, 0], [1, 1], [0, 1]]})
    events, _ = count(counter, scene, sees_frames)
    assert [(event.event, event.id) for event in events] == [("enter", 1), ("exit", 1), ("enter", 2)]

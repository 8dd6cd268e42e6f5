"""Following a colour, from `hsv_mask` through `particle_filter`."""

import cv2
import numpy as np
import pytest

from engine.testing import frames, run_node
from nodes.colour.node import HsvMask
from nodes.messages import Box
from nodes.track.node import ParticleFilter


def scene(*boxes, scale=1):
    """Green L shapes that reach the sides of their boxes."""
    image = np.full((180, 320, 3), 120, np.uint8)
    for x, y, w, h in boxes:
        image[y : y + h, x : x + w // 2] = image[y + h // 2 : y + h, x : x + w] = 40, 200, 40
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)


def follow(images):
    shown = frames(images)
    masks = run_node(HsvMask, shown, colour="green")
    inputs = [{"frame": frame, "mask": mask} for frame, mask in zip(shown, masks, strict=True)]
    return [result.track for result in run_node(ParticleFilter, inputs, method="colour")]


def test_a_still_object_has_its_own_extent():
    tracks = follow([scene(Box(50, 60, 90, 20))] * 20)
    assert {(track.box, track.id) for track in tracks} == {(Box(50, 60, 90, 20), 1)}
    assert (tracks[-1].vx, tracks[-1].vy) == pytest.approx((0, 0), abs=5)


def test_a_moving_object_has_its_velocity_and_may_grow():
    path = [Box(20 + 5 * index, 100 - 3 * index, 20 + 2 * index, 30) for index in range(25)]
    tracks = follow(map(scene, path))
    assert [track.box for track in tracks] == path
    assert (tracks[-1].vx, tracks[-1].vy) == pytest.approx((180, -90), abs=8)


def test_a_larger_newcomer_is_taken_only_once_the_object_is_lost():
    own = Box(40, 40, 20, 30)
    other = Box(90, 40, 50, 60)
    tracks = follow([scene(own)] * 3 + [scene(own, other)] * 20 + [scene(other)] * 20)
    assert {(track.box, track.id) for track in tracks[:23]} == {(own, 1)}
    assert {track.state for track in tracks[23:36]} == {"coasting"}
    assert "lost" in {track.state for track in tracks[36:]}
    assert (tracks[-1].box, tracks[-1].id) == (other, 2)


@pytest.mark.parametrize("other", [Box(140, 70, 30, 30), Box(140, 55, 44, 50)])
def test_the_object_is_held_while_it_crosses_another(other):
    path = [Box(30 + 5 * index, 80, 30, 30) for index in range(45)]
    tracks = follow([scene(path[0])] + [scene(box, other) for box in path[1:]])
    assert {track.id for track in tracks} == {1}
    assert tracks[-1].box == path[-1]


def test_it_is_lost_when_gone_and_keeps_its_id_over_a_blink():
    there = [scene(Box(40, 40, 20, 30))]
    gone = [scene()]
    tracks = follow(gone + there * 5 + gone * 3 + there * 5 + gone * 20)
    assert [tracks[index].state for index in (0, 7, 13, -1)] == ["lost", "coasting", "tracking", "lost"]
    assert tracks[13].id == 1


def test_the_same_object_is_held_when_the_picture_changes_size():
    own = Box(40, 40, 20, 30)
    other = Box(190, 40, 50, 60)
    tracks = follow([scene(own)] + [scene(own, other)] * 3 + [scene(own, other, scale=2)] * 3)
    assert (tracks[-1].box, tracks[-1].id) == (Box(80, 80, 40, 60), 1)

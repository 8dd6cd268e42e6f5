"""The `grabcut` and `mask_writer` nodes, and the outline on the overlay."""

import cv2
import numpy as np
import pytest

from engine import Frame
from engine.testing import Harness, run_node
from nodes.display.node import Overlay
from nodes.messages import Box, Mask, Track
from nodes.segment.node import GrabCut
from nodes.video.demo import Ball, Scene, straight
from nodes.vision.boxes import widened
from nodes.write.mask_writer import MaskWriter
from tests.nodes.crop.test_reframe import scene


def step(index=0, radius=30, start=(200, 180), size=(640, 360), box=None, target=1):
    scene = Scene([Ball(straight(start, (150, 0)), radius)], size=size)
    box = box or widened(scene.truth(index)[0].box, 0.08)
    return {"frame": Frame(scene.render(index), index, 0), "tracks": (Track(index, 0, "tracking", *box, id=target),)}


@pytest.mark.parametrize("radius", [12, 30, 150])
def test_a_loose_box_becomes_the_ball(radius):
    for index, (segment,) in enumerate(run_node(GrabCut, [step(index, radius) for index in range(4)])):
        x = 200 + 5 * index
        slack = 1.5 + 0.08 * radius
        assert segment.id == 1
        assert segment.area == pytest.approx(np.pi * radius**2, rel=0.15)
        assert tuple(segment.box) == pytest.approx((x - radius, 180 - radius, 2 * radius, 2 * radius), abs=2 * slack)
        assert np.hypot(*(segment.outline[0] - (x, 180)).T).mean() == pytest.approx(radius, abs=slack)


def test_half_a_ball_at_the_edge():
    [(segment,)] = run_node(GrabCut, [step(start=(0, 180))])
    assert segment.box.x == 0
    assert segment.area == pytest.approx(np.pi * 30**2 / 2, rel=0.15)


def test_a_lost_target_or_a_box_off_the_picture_gives_nothing():
    steps = [step() | {"tracks": (Track(0, 0, "lost"),)}, step(box=(700, 9, 40, 40)), step(box=(np.nan, 9, 9, 9))]
    assert run_node(GrabCut, steps) == [(), (), ()]


def test_a_tiny_box_gives_a_tiny_segment():
    [(segment,)] = run_node(GrabCut, [step(box=(200, 180, 1, 1))])
    assert 0 < segment.area <= 4


@pytest.mark.parametrize("change", [{"target": 2}, {"size": (480, 360)}])
def test_a_new_id_or_frame_size_starts_afresh(change):
    [(alone,)] = run_node(GrabCut, [step(**change)])
    _, (after,) = run_node(GrabCut, [step(box=(170, 150, 150, 150)), step(**change)])
    assert np.array_equal(after.mask.pixels, alone.mask.pixels)


def segments_in(*frames):
    """Each is (the background's seed, the disc's colour or None, the disc's x, the track's state)."""
    steps = []
    for index, (seed, colour, x, state) in enumerate(frames):
        image = scene(seed) // 3
        if colour:
            cv2.circle(image, (x, 180), 40, colour, -1)
        track = Track(index, index / 30, state, x - 45, 135, 90, 90, id=1)
        steps.append({"frame": Frame(image, index, index / 30), "tracks": (track,)})
    return [len(segments) for segments in run_node(GrabCut, steps)]


RED = (40, 40, 230)
YELLOW = (40, 230, 230)


@pytest.mark.parametrize(
    ("after", "count"),
    [
        ((1, None, 200, "tracking"), 0),
        ((1, None, 200, "coasting"), 0),
        ((0, None, 200, "coasting"), 0),
        ((0, RED, 200, "coasting"), 1),
        ((1, RED, 200, "tracking"), 1),
        ((1, YELLOW, 450, "tracking"), 1),
    ],
)
def test_a_predicted_target_or_one_carried_over_a_cut_must_be_there(after, count):
    assert segments_in(*[(0, RED, 200, "tracking")] * 3, *[after] * 5) == [1] * 3 + [count] * 5


def test_the_overlay_draws_the_outline_and_leaves_the_middle():
    [segments] = run_node(GrabCut, [step()])
    black = Frame(np.zeros((360, 640, 3), np.uint8), 0, 0)
    [drawn] = run_node(Overlay, [{"frame": black, "segments": segments}])
    rows, columns = np.nonzero(drawn.image[..., 0] > 100)
    assert len(rows) > 100
    assert np.hypot(columns - 200, rows - 180) == pytest.approx(30, abs=6)


def test_masks_are_saved_at_the_pictures_size(tmp_path):
    [segments] = run_node(GrabCut, [step()])
    coarse = Mask(np.array([[255, 0], [0, 255]], np.uint8), Box(-10, 0, 40, 20))
    with Harness(MaskWriter, folder=tmp_path) as writer:
        for index, inputs in enumerate([(segments, None), (None, coarse), ((), None)], 7):
            writer.node.context.stamp = step(index)["frame"].stamp
            writer.node.process(*inputs)
    ball, cells, empty = (cv2.imread(tmp_path / f"masks/00000{index}.png", 0) for index in (7, 8, 9))
    assert ball.shape == (360, 640)
    assert (np.count_nonzero(ball), cv2.boundingRect(ball)) == (segments[0].area, tuple(segments[0].box))
    assert np.count_nonzero(cells) == 300
    assert cells[:10, :10].all()
    assert cells[10:20, 10:30].all()
    assert not empty.any()


@pytest.mark.parametrize(("flow", "is_right"), [(True, True), (False, False)])
def test_background_that_slides_through_the_box_is_dropped(flow, is_right):
    random = np.random.default_rng(0)

    def texture(colour):
        return (
            (colour + cv2.resize(random.normal(0, 14, (40, 60)), (480, 320))[..., None]).clip(0, 255).astype(np.uint8)
        )

    wall = texture((60, 120, 60))
    coat = texture((90, 60, 60))
    truth = np.zeros((320, 480), bool)
    wall[75:165, 170:270] = texture((200, 200, 210))[75:165, 170:270]
    truth[200:260, 130:330] = True
    truth[60:260, 300:330] = True
    steps = [
        {"frame": Frame(np.where(truth[..., None], coat, np.roll(wall, -2 * index, 1)), index, 0)}
        | {"tracks": (Track(index, 0, "tracking", 110, 40, 240, 240, id=1),)}
        for index in range(10)
    ]
    found = run_node(GrabCut, steps, flow=flow)[-1][0].mask.preview(480, 320) > 0
    assert ((found & truth).sum() / (found | truth).sum() > 0.85) == is_right

import itertools

import numpy as np
import pytest

from engine import EngineError
from engine.testing import run_source
from nodes.video.demo import Ball, Cone, Post, Scene, basketball, bouncing, in_turn, straight
from nodes.video.node import Video

SMALL = (320, 180)
GREEN = (40, 220, 40)


def green_pixels(image):
    return np.nonzero(image[..., 1].astype(int) - np.maximum(image[..., 0], image[..., 2]) > 30)


def test_the_ball_enters_hides_leaves_and_returns():
    scene = basketball()
    truths = [scene.truth(index)[0] for index in range(scene.frames)]
    states = ["away" if box is None else "seen" if visible else "hidden" for box, visible in truths]
    story = [state for state, _ in itertools.groupby(states)]
    assert story == ["away", "seen", "hidden", "seen", "away", "seen", "hidden", "seen", "away"]


def test_a_frame_depends_on_its_number_alone():
    scene = basketball()
    first = scene.render(40)
    following = scene.render(41)
    assert np.array_equal(first, basketball().render(40))
    assert 0 < np.abs(first[:100].astype(int) - following[:100]).mean() < 3


@pytest.mark.parametrize("pan", [straight((0, 0)), straight((10, 0), (90, 30))])
def test_the_ball_is_drawn_where_the_truth_says(pan):
    scene = Scene([Ball(straight((80.3, 70.6), (200, 60)), 14, GREEN)], SMALL, 20, pan=pan)
    for index in range(scene.frames):
        ys, xs = green_pixels(scene.render(index))
        middle = (xs.min() + xs.max() + 1) / 2, (ys.min() + ys.max() + 1) / 2
        assert middle == pytest.approx(scene.truth(index)[0].box.centre, abs=1.2)


def test_the_visible_share_counts_props_edges_and_other_balls():
    places = [(130, 60), (0, 60), (250, 60), (250, 60), (60, 120)]
    balls = [Ball(straight(place), 15, GREEN) for place in places]
    scene = Scene(balls, SMALL, props=[Post(160, 170, width=60), Cone(60, 140, height=50)])
    assert [truth.visible for truth in scene.truth(0)] == pytest.approx([0.5, 0.5, 0, 1, 1])
    assert len(green_pixels(scene.render(0))[0]) == pytest.approx(3 * np.pi * 15**2, rel=0.15)


def test_light_scales_the_picture():
    scene = Scene([], SMALL, light=lambda time: 1 - time)
    assert scene.render(15).mean() == pytest.approx(scene.render(0).mean() / 2, abs=1)


def test_a_bounce_loses_height_and_comes_to_rest():
    path = bouncing((0, 0), (10, 0), floor=100, gravity=200, restitution=0.5)
    assert [path(time) for time in (1, 1.5, 2, 60)] == [(10, 100), (15, 75), (20, 100), (600, 100)]


def test_paths_take_turns():
    path = in_turn((1, straight((0, 0), (1, 0))), (3, None))
    assert [path(time) for time in (0, 2, 4)] == [None, (1, 0), None]


def test_the_source_plays_a_span_of_the_demo():
    played = run_source(Video, 5, start=1, end=1.1, loop=True, scale=0.25)
    assert [frame.index for frame in played] == [30, 31, 32, 33, 34]
    assert [frame.time for frame in played] == pytest.approx(np.arange(5) / 30)
    assert played[0].size == SMALL
    assert np.array_equal(played[0].image, played[3].image)


def test_an_unknown_demo_is_refused():
    with pytest.raises(EngineError, match="demo:basketball"):
        run_source(Video, uri="demo:football")

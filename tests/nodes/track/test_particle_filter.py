import math
import subprocess
import sys

import cv2
import numpy as np
import pytest

from engine import Frame
from engine.testing import Harness, frames, run_node
from nodes.colour.node import HsvMask
from nodes.track.node import ParticleFilter
from nodes.video.demo import Ball, Cone, Post, Scene, basketball, bouncing, in_turn, straight

SMALL = (480, 270)
THROW = bouncing((30, 80), (300, -100), floor=230, gravity=900)


def follow(scene, indices=None, colours=None, **params):
    """Each frame's result, with the truth about the scene's first ball."""
    with Harness(HsvMask, **colours or {}) as masks, Harness(ParticleFilter, **params) as tracker:
        shown = (Frame(scene.render(index), index, index / scene.rate) for index in indices or range(scene.frames))
        return [(tracker.step(frame=f, mask=masks.step(frame=f)), scene.truth(f.index)[0]) for f in shown]


def error(track, truth):
    """In radii."""
    return math.dist(track.box.centre, truth.box.centre) / (truth.box.w / 2) if track.box else math.inf


def held(results, within=0.5):
    """The share of the frames with a plainly visible ball in which it is tracked, at its size."""
    plain = [(result.track, truth) for result, truth in results if truth.visible > 0.9]
    good = [t.state == "tracking" and error(t, true) < within and 0.75 < t.w / true.box.w < 1.3 for t, true in plain]
    return np.mean(good)


def ids(results):
    return {result.track.id for result, _ in results} - {None}


def disc(size, centre, radius=12):
    return cv2.circle(np.full((size[1], size[0], 3), 120, np.uint8), centre, radius, (20, 70, 200), -1, cv2.LINE_AA)


@pytest.fixture(scope="module")
def demo():
    return follow(basketball(), range(240))


def test_the_demo_ball_is_held_past_the_cone_and_the_post(demo):
    assert held(demo, within=0.3) > 0.98


def test_the_demo_ball_is_lost_while_away_and_returns_with_a_new_id(demo):
    away = [result.track for result, truth in demo if truth.box is None and result.track.frame > 10]
    assert len(away) > 10
    assert {(track.state, track.box, track.id, track.confidence) for track in away[1:]} == {("lost", None, None, 0)}
    assert ids(demo) == {1, 2}


def test_a_hidden_ball_coasts_near_its_path_with_less_confidence(demo):
    hidden = [(result.track, truth) for result, truth in demo if truth.box and truth.visible == 0]
    assert hidden
    assert all(track.state == "coasting" and track.confidence < 0.3 for track, _ in hidden)
    assert np.median([error(*pair) for pair in hidden]) < 0.4
    assert np.median([result.track.confidence for result, truth in demo if truth.visible == 1]) > 0.9


def test_the_demo_path_is_right_to_a_fraction_of_a_pixel_and_its_velocity_to_a_few_per_cent(demo):
    path = basketball().balls[0].path
    plain = [(result.track, truth) for result, truth in demo if truth.visible == 1]
    misses = [math.dist(track.box.centre, truth.box.centre) for track, truth in plain]
    assert np.median(misses) < 0.6
    assert np.percentile(misses, 90) < 1.5
    velocities = np.array([np.subtract(path(track.time + 1e-4), path(track.time)) / 1e-4 for track, _ in plain])
    wrong = np.linalg.norm(velocities - [(track.vx, track.vy) for track, _ in plain], axis=1)
    assert np.percentile(wrong / np.linalg.norm(velocities, axis=1), 80) < 0.05


def test_a_grey_ball_is_found_by_its_flight():
    scene = Scene([Ball(THROW, 9, colour=(62, 60, 64))], SMALL, frames=40)
    assert held(follow(scene)[7:]) > 0.9


def test_a_ball_lit_from_above_beats_a_face_under_dark_hair():
    image = disc(SMALL, (200, 60))
    cv2.ellipse(image, (200, 60), (12, 12), 0, 200, 340, (15, 45, 130), -1)
    cv2.circle(image, (200, 160), 12, (15, 45, 130), -1, cv2.LINE_AA)
    cv2.ellipse(image, (200, 160), (12, 12), 0, 160, 380, (20, 70, 200), -1)
    last = run_node(ParticleFilter, frames([image] * 8))[-1].track
    assert last.box.centre == pytest.approx((200.5, 160.5), abs=2)


def test_every_frame_has_one_track_and_a_normalised_cloud(demo):
    for result, _ in demo:
        assert result.tracks == (result.track,)
        assert result.cloud.points.shape == (len(result.cloud.weights), 2)
        assert result.cloud.weights.sum() == pytest.approx(1) or result.track.state == "lost"


@pytest.mark.parametrize(
    "change",
    [
        {"light": 0.35},
        {"light": lambda time: 1.0 if time < 0.6 else 0.5},
        {"pan": lambda time: (120 * time, 10 * time), "props": [Cone(300, 200)]},
        {"balls": [Ball(THROW, 5)]},
        {"balls": [Ball(THROW, lambda time: 10 + 15 * time)]},
        {"balls": [Ball(THROW, 12), Ball(straight((250, 150)), 12)]},
        {"balls": [Ball(THROW, 12), Ball(straight((460, 150), (-300, 0)), 12, colour=(200, 90, 30))]},
    ],
    ids=["dark", "light falls", "panning", "tiny", "approaching", "resting twin", "blue ball crossing"],
)
def test_hard_scenes(change):
    scene = Scene(**{"balls": [Ball(THROW, 12)], "size": SMALL, "frames": 40} | change)
    assert held(follow(scene)[3:]) > 0.94


def test_velocity_follows_the_timestamps_across_dropped_frames():
    scene = Scene([Ball(straight((30, 60), (240, 90)), 12)], SMALL, frames=50)
    results = follow(scene, [index for index in range(50) if index % 7 not in (2, 3, 5)])[4:]
    assert held(results) == 1
    assert max(math.dist((r.track.vx, r.track.vy), (240, 90)) for r, _ in results[3:]) < 10


def test_a_ball_that_comes_to_rest_is_kept():
    path = in_turn((0, straight((40, 150), (300, 0))), (0.6, straight((220, 150))))
    results = follow(Scene([Ball(path, 12)], SMALL, frames=120))[2:]
    assert (held(results), ids(results)) == (1, {1})


def test_a_ball_is_kept_as_it_fills_the_picture():
    images = [disc(SMALL, (150 + 3 * step, 135), 20 + 3 * step) for step in range(35)]
    last = run_node(ParticleFilter, frames(images))[-1].track
    assert (last.state, last.id, last.w) == ("tracking", 1, pytest.approx(244, rel=0.1))
    assert last.confidence > 0.9


def test_a_ball_that_never_moves_is_found():
    assert held(follow(Scene([Ball(straight((220, 150)), 16)], SMALL, frames=12))[3:]) == 1


def test_a_ball_that_stays_hidden_is_lost_after_the_coast():
    scene = Scene([Ball(straight((40, 120), (200, 0)), 12)], SMALL, frames=45, props=[Post(300, 260, width=300)])
    states = [result.track.state for result, _ in follow(scene, coast=0.2)]
    assert 4 <= states.count("coasting") <= 7
    assert set(states[30:]) == {"lost"}


def test_twins_are_never_averaged():
    twins = [Ball(straight((40, y), (250, 0)), 12) for y in (70, 200)]
    for result, _ in follow(Scene(twins, SMALL, frames=30))[2:]:
        assert min(abs(result.track.box.centre[1] - y) for y in (70, 200)) < 4


def test_the_mask_chooses_the_colour():
    balls = [Ball(THROW, 12, colour=(40, 200, 60)), Ball(straight((440, 40), (-200, 0)), 12)]
    assert held(follow(Scene(balls, SMALL, frames=30), colours={"hue": [45, 75]})[2:]) == 1


def test_an_empty_gym_has_no_ball():
    scene = Scene([Ball(lambda time: None)], SMALL, frames=30, props=[Cone(200, 200)])
    assert {result.track.state for result, _ in follow(scene)} == {"lost"}


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_long_wait_does_no_harm():
    images = [disc((64, 64), (x, 32), 6) for x in range(10, 58, 6)]
    results = run_node(ParticleFilter, frames(images + [np.zeros((64, 64, 3), np.uint8)] * 2500 + images))
    assert results[-1].track.box.centre == pytest.approx((52.5, 32.5), abs=1)


@pytest.mark.parametrize("method", ["evidence", "centroid"])
def test_results_depend_on_the_seed_and_not_on_threads(method):
    scene = Scene([Ball(THROW, 12)], SMALL, frames=15, pan=lambda time: (90 * time, 0))
    threads = cv2.getNumThreads()

    def clouds(seed, count):
        cv2.setNumThreads(count)
        return [(r.track, r.cloud.points.tobytes()) for r, _ in follow(scene, seed=seed, method=method)]

    try:
        assert clouds(1, 1) == clouds(1, 4) != clouds(2, 1)
    finally:
        cv2.setNumThreads(threads)


@pytest.mark.parametrize("method", ["evidence", "centroid"])
def test_any_size_and_any_timestamps(method):
    sizes = [(1, 1), (3, 900), (2001, 5), (17, 17), (321, 243)]
    images = [disc(size, (60, 60)) for size in sizes for _ in range(3)]
    images += [disc((1281, 721), (300 + 9 * step, 400), 30) for step in range(12)]
    times = [0, 0, -1, 50, *(50 + index / 30 for index in range(len(images) - 4))]
    shown = [Frame(image, index, time) for index, (image, time) in enumerate(zip(images, times, strict=True))]
    last = run_node(ParticleFilter, shown, method=method)[-1].track
    assert last.box.centre == pytest.approx((399.5, 400.5), abs=3 if method == "evidence" else 30)


def test_the_particle_count_can_change_while_running():
    with Harness(ParticleFilter) as tracker:
        for frame in frames(disc(SMALL, (30 + 8 * step, 100)) for step in range(12)):
            tracker.node.particles = 256 if frame.index < 6 else 40
            result = tracker.step(frame=frame)
    assert len(result.cloud.points) <= 40
    assert (result.track.id, result.track.box.centre) == (1, pytest.approx((118.5, 100.5), abs=2))


def test_the_centroid_method_follows_the_largest_blob_then_coasts_and_loses_it():
    images = [disc(SMALL, (30 + 8 * step, 100)) for step in range(20)] + [disc(SMALL, (-99, 0))] * 10
    shown = frames(images)
    inputs = [{"frame": f, "mask": mask} for f, mask in zip(shown, run_node(HsvMask, shown, size=None), strict=True)]
    results = run_node(ParticleFilter, inputs, method="centroid", particles=2000, coast=0.15)
    assert results[19].cloud.measured.centre == pytest.approx((182.5, 100.5), abs=1)
    assert results[19].track.box.centre == pytest.approx((182.5, 100.5), abs=8)
    assert results[19].track.vx == pytest.approx(240, abs=2)
    assert [result.track.state for result in results[19:]] == ["tracking"] + ["coasting"] * 4 + ["lost"] * 6


def test_crossed_speeds_are_refused():
    with pytest.raises(ValueError, match="min_speed"):
        Harness(ParticleFilter, min_speed=9, max_speed=3)


def test_loops_are_loaded_by_open_and_by_nothing_else():
    program = """
import sys
from engine.testing import Harness, frames
from nodes.colour.node import HsvMask
from nodes.track.node import ParticleFilter
assert not {"numba", "cv2"} & set(sys.modules)

from nodes.video.demo import Ball, Scene, straight
scene = Scene([Ball(straight((30, 60), (300, 90)), 12)], (640, 360), frames=15, pan=lambda time: (90 * time, 0))

def loaded():
    modules = [module for name, module in sys.modules.items() if name.startswith("nodes.")]
    return sum(len(getattr(value, "signatures", ())) for module in modules for value in vars(module).values())

with Harness(HsvMask) as masks, Harness(ParticleFilter) as tracker:
    before = loaded()
    for frame in frames(map(scene.render, range(15))):
        tracker.step(frame=frame, mask=masks.step(frame=frame))
    assert loaded() == before > 0
"""
    subprocess.run([sys.executable, "-c", program], check=True)

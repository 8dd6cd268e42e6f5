import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.kit.picture import Picture
from nodes.messages import Box, Mask
from nodes.track.ball import motion
from nodes.track.ball.cues.roundness import add_roundness
from nodes.track.ball.particles import BallParticles
from nodes.track.ball.proposals import blob_seeds, climb
from nodes.track.ball.tracker import BallTracker
from nodes.track.cues.cue import Cue
from nodes.track.particles import ParticleSet
from nodes.track.resampling import effective_size, systematic
from nodes.track.settings import BallSettings
from nodes.track.view import prepare
from nodes.vision.camera_motion import CameraMotion
from nodes.vision.similarity import IDENTITY

seeded = settings(derandomize=True, deadline=None, max_examples=30)
weight_lists = st.lists(st.just(0.0) | st.floats(1e-6, 1), min_size=1, max_size=40).filter(any).map(np.array)


def peak_at(target):
    return lambda circles: 10 - 8 * np.linalg.norm(circles - target, axis=1) / target[2]


@seeded
@given(weight_lists, st.integers(1, 200), st.integers(0, 999))
def test_systematic_resampling_gives_each_its_share(weights, count, seed):
    copies = np.bincount(systematic(weights, count, np.random.default_rng(seed).random()), minlength=len(weights))
    assert copies.sum() == count
    assert np.all(np.abs(copies - count * weights / weights.sum()) < 1 + 1e-9)
    assert not copies[weights == 0].any()


def test_effective_size():
    assert effective_size(np.full(10, 0.3)) == pytest.approx(10)
    assert effective_size(np.array([0, 2.0, 0])) == 1


def test_resampling_waits_for_uneven_weights_and_keeps_each_side_its_weight():
    particles = BallParticles(BallSettings(particles=200), np.random.default_rng(0))
    particles.state[:, motion.X] = np.arange(200)
    particles.weights[:] = 0.004
    particles.resample(200, 0.5)
    assert np.array_equal(particles.state[:, motion.X], np.arange(200))
    particles.weights[:] = 0
    particles.weights[[3, 150]] = 0.79, 0.01
    particles.resample(200, 0.5)
    rival = particles.state[:, motion.X] == 150
    assert rival.sum() > 15
    assert particles.weights.sum() == pytest.approx(0.8)
    assert particles.weights[rival].sum() == pytest.approx(0.01, rel=0.1)


def test_particles_at_one_candidate_are_weighed_by_what_lies_under_each():
    particles = BallParticles(BallSettings(particles=256), np.random.default_rng(0))
    score = peak_at(np.array([50.0, 50, 10]))
    particles.predict(1 / 30, None)
    particles.update(np.array([[50.0, 50, 10]]), np.array([10.0]), score, np.empty((0, 6)))
    born = particles.weights > 0
    assert np.array_equal(np.argsort(particles.weights[born]), np.argsort(score(particles.state[born, :3])))
    assert len(set(particles.weights[born])) == born.sum() > 1


def test_flight_bounce_and_holding():
    state = np.zeros((3, motion.COLUMNS))
    state[:, :5] = 100, 100, 10, 50, 200
    motion.predict(
        state, np.array([[0.9, 1, 0], [0.0, 0.5, 0], [0.3, 0, 0]]), 0.1, 80.0, IDENTITY, BallSettings().motion
    )
    assert state[:, motion.X] == pytest.approx([105, 105, 105])
    assert state[:, motion.Y] == pytest.approx([124, 86, 120])
    assert state[:, motion.VY] == pytest.approx([280, -140, 200])


def test_a_split_cloud_is_reported_at_its_heavier_side():
    points = np.repeat([[0.0, 0], [100, 0]], [30, 10], axis=0) + np.random.default_rng(0).normal(size=(40, 2))
    particles = ParticleSet(points, np.repeat([0.45 / 30, 0.55 / 10], [30, 10]), np.random.default_rng(0))
    for rounding in (None, 3):
        mean, belief = particles.mean(particles.heaviest(np.arange(40), 10, rounding))
        assert (*mean, 100 * belief) == pytest.approx([100, 0, 55], abs=1)


@seeded
@given(st.integers(30, 130), st.integers(30, 60), st.integers(3, 20))
def test_a_blob_of_any_size_is_proposed_and_climbed_to(x, y, radius):
    hint = cv2.circle(np.zeros((90, 160), np.float32), (x, y), radius, 1, -1)
    target = np.array([2 * x + 1, 2 * y + 1, 2.0 * radius])
    circles, scores = climb(blob_seeds(hint), peak_at(target))
    assert circles[0] == pytest.approx(target, abs=0.2 * target[2])
    assert list(scores) == sorted(scores, reverse=True)


@seeded
@given(st.integers(-8, 8), st.integers(-8, 8))
def test_the_camera_movement_is_measured(right, down):
    texture = cv2.resize(np.random.default_rng(0).integers(0, 255, (30, 45), np.uint8), (360, 240))
    camera = CameraMotion()
    assert camera.movement(texture[20:200, 20:340]) is None
    movement = camera.movement(texture[20 - down : 200 - down, 20 - right : 340 - right])
    if right or down:
        assert movement.apply(160 + 90j) == pytest.approx(complex(160 + right, 90 + down), abs=0.4)
    else:
        assert movement is None


def test_a_disc_is_rounder_than_a_square_a_bar_or_nothing():
    image = np.full((80, 320, 3), 120, np.uint8)
    cv2.circle(image, (40, 40), 20, (20, 60, 200), -1, cv2.LINE_AA)
    image[20:60, 100:140] = image[:, 180:220] = 20, 60, 200
    view = prepare(Picture(image), None, 640, 1 / 30)
    scores = np.zeros(4)
    add_roundness(scores, np.array([[x, 40, 20.0] for x in (40, 120, 200, 280)]), view.fine, view.brightness)
    disc, *others = scores
    assert disc > max(others) + 4


@pytest.mark.parametrize("shape", [(1080, 1920, 3), (1920, 1080, 3), (6, 1920, 3)])
def test_a_third_of_the_size_equals_linear_resizing(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert np.array_equal(Picture(image).reduced(640), cv2.resize(image, (shape[1] // 3, shape[0] // 3)))


def test_a_partial_mask_is_laid_where_its_box_says():
    mask = Mask(np.full((3, 3), 255, np.uint8), Box(40, 20, 60, 24))
    laid = prepare(Picture(np.zeros((100, 200, 3), np.uint8)), mask, 640, 1 / 30).mask
    assert cv2.boundingRect(laid) == (20, 10, 30, 12)


@pytest.mark.parametrize("x", [60, 140])
def test_a_cue_of_ones_own_steers_the_filter(x):
    class Beacon(Cue):
        hint = cv2.circle(np.zeros((50, 100), np.float32), (x // 2, 20), 5, 1, -1)
        score = staticmethod(peak_at(np.array([x, 40.0, 10])))

    twins = np.full((100, 200, 3), 120, np.uint8)
    for centre in (60, 140):
        twins[np.hypot(*(np.mgrid[:100, :200].T + 0.5 - (40, centre)).T) < 10] = 20, 70, 200
    tracker = BallTracker(BallSettings(particles=100), np.random.default_rng(0), [Beacon()])
    *_, (last,) = (tracker.update(twins, None, 1 / 30) for _ in range(5))
    assert tuple(last.box) == pytest.approx((x - 10, 30, 20, 20), abs=1.5)

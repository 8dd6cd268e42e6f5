import math

import cv2
import numpy as np
import pytest
from scipy.optimize import approx_fprime

from nodes.messages import Pan
from nodes.shots.arc import UNKNOWNS, _linearise, first_guess, fit_arc
from nodes.vision.lens import STILL, Lens, reproject

GRAVITY = 82.4


def filmed(random, playback=1.0, noise=0.03):
    """A throw with drag, integrated in small steps, in a pitched camera: its angle, speed, times and circles."""
    angle, yaw, pitch = np.radians(random.uniform((40, -55, 0), (60, 55, 15)))
    speed = random.uniform(55, 70)
    velocity = speed * np.array([math.cos(angle) * math.cos(yaw), -math.sin(angle), math.cos(angle) * math.sin(yaw)])
    place = np.array([-20.0, -7, 80])
    points = []
    for step in range(3300):
        if step % 100 == 0:
            points.append(cv2.Rodrigues(np.array([-pitch, 0, 0]))[0] @ place)
        velocity = velocity + ((0, GRAVITY, 0) - 0.0026 * np.linalg.norm(velocity) * velocity) / 3000
        place = place + velocity / 3000
    points = np.array(points)
    circles = np.column_stack([points[:, :2], np.ones(len(points))]) / points[:, 2:]
    circles += random.normal(0, noise, circles.shape) * circles[:, 2:] * (1, 1, 0.5)
    return math.degrees(angle), speed, np.arange(len(points)) / 30 / playback, circles


def fitted(times, circles, gravity=GRAVITY):
    return fit_arc(first_guess(times, circles, gravity), times, circles, np.ones(len(times)), gravity, 10)


@pytest.mark.parametrize("seed", range(12))
def test_a_slanted_and_tilted_view_gives_the_angle_and_the_speed(seed):
    angle, speed, times, circles = filmed(np.random.default_rng(seed))
    arc = fitted(times, circles)
    assert arc.slope(0) == pytest.approx(angle, abs=1.5)
    assert np.linalg.norm(arc.velocity(0)) == pytest.approx(speed, rel=0.04)


@pytest.mark.parametrize("playback", [0.5, 0.7, 2])
def test_the_fall_overrules_the_gravity_that_was_expected(playback):
    angle, _, times, circles = filmed(np.random.default_rng(1), playback)
    arc = fitted(times, circles)
    assert math.sqrt(arc.gravity / GRAVITY) == pytest.approx(playback, rel=0.03)
    assert arc.slope(0) == pytest.approx(angle, abs=1.5)


def test_stray_sightings_and_uneven_frames_do_little_harm():
    random = np.random.default_rng(2)
    angle, _, times, circles = filmed(random)
    circles[[5, 17], :2] += 3 * circles[0, 2]
    arc = fitted(times + random.uniform(-0.01, 0.01, len(times)), circles)
    assert arc.slope(0) == pytest.approx(angle, abs=2.5)
    assert 0.003 < arc.jitter < 0.012


def test_a_short_rise_knows_little_of_where_the_ball_comes_down():
    *_, times, circles = filmed(np.random.default_rng(3))
    arc = fitted(times[:6], circles[:6])
    innovation = (circles[-1] - arc.circle(times[-1]))[:2] / circles[-1, 2]
    covariance = arc.innovation_covariance(times[-1])
    assert covariance.trace() > 100 * arc.innovation_covariance(times[6]).trace()
    assert innovation @ np.linalg.solve(covariance, innovation) < 9


@pytest.mark.parametrize("pan", [Pan(9, 0), Pan(0, -7), Pan(0, 0, turn=0.02), Pan(0, 0, zoom=1.05)])
def test_a_pose_undoes_the_scenes_movement(pan):
    lens = Lens((640, 360), 67)
    x = 110
    y = -60
    c = pan.zoom * math.cos(pan.turn)
    s = pan.zoom * math.sin(pan.turn)
    moved = lens.circles((320 + c * x - s * y + pan.x, 180 + s * x + c * y + pan.y, 8 * pan.zoom))
    before = lens.pixels(reproject(moved, lens.turned(STILL, pan), STILL))
    assert before == pytest.approx((320 + x, 180 + y, 8), abs=0.8)


@pytest.mark.parametrize("time", [-0.4, 0.1, 0.6])
def test_the_jacobian_is_scipys(time):
    values = np.array([-8.0, 5, 60, 20, -30, 6, 1, 80, -9, 1.2])
    jacobian = np.empty((3, UNKNOWNS))
    radius = _linearise(values, time, jacobian)[2]
    numeric = approx_fprime(values, lambda varied: np.array(_linearise(varied, time, np.empty((3, UNKNOWNS)))[:3]))
    # The Jacobian leaves out gravity's small effect on the drag, and its column for the drag is of first order.
    assert jacobian[:, :-1] == pytest.approx(numeric[:, :-1] / radius, abs=0.01)
    assert jacobian[:, -1] == pytest.approx(numeric[:, -1] / radius, rel=0.15, abs=0.01)

"""The live filter, on simulated sightings of the rendered room."""

from dataclasses import replace

import numpy as np
import pytest

from nodes.rig.files import read_rig
from nodes.rig.filter import CameraSighting, RigFilter
from nodes.video.demo.room import ROOM_VIEWS, ball_position
from tests.pipelines import ROOT

CAMERAS = read_rig(ROOT / "configs/rigs/room.yaml").cameras


def bouncing(time):
    since = time % 0.9
    return np.array([np.sin(0.7 * time), np.cos(0.43 * time), 0.3 + 4.41 * since - 4.9 * since**2])


def follow(path=ball_position, delays=(0, 0, 0), spoil=lambda camera, time, pixel, random: pixel, scale=1, seed=0):
    """The filter, its errors in metres, and the share of sightings after which it gave a position."""
    random = np.random.default_rng(seed)
    arrivals = []
    for number, delay in enumerate(delays):
        camera = CAMERAS[number]
        for time in np.arange(random.random() / 30, 10, 1 / ROOM_VIEWS[number].rate):
            pixel = spoil(number, time, camera.project(path(time)) + random.normal(0, 0.5, 2), random)
            if pixel is not None:
                sighting = CameraSighting(number, time + delay, camera.lens.undistort(pixel / camera.lens.size)[0])
                arrivals.append((sighting.time + 0.04 * random.random(), sighting))
    rig_filter = RigFilter([replace(camera, position=scale * camera.position) for camera in CAMERAS[: len(delays)]])
    errors = []
    now = 0
    for _, sighting in sorted(arrivals, key=lambda arrival: arrival[0]):
        rig_filter.update(sighting)
        now = max(now, sighting.time)
        if estimate := rig_filter.estimate(now):
            errors.append(np.linalg.norm(estimate.position / scale - path(now - min(delays))))
    return rig_filter, np.array(errors), len(errors) / len(arrivals)


@pytest.mark.parametrize("path", [ball_position, bouncing])
@pytest.mark.parametrize(("delays", "scale"), [((0, 0, 0), 1), ((0, 0), 1), ((0, 0, 0), 1000), ((0, 0), 0.001)])
def test_it_follows_a_ball_whatever_the_rigs_unit(path, delays, scale):
    _, errors, cover = follow(path, delays, scale=scale)
    assert np.percentile(errors, 90) < 0.02
    assert cover > 0.92


@pytest.mark.parametrize("delays", [(0, 0.08, 0.03), (0.06, 0)])
@pytest.mark.parametrize("seed", range(4))
def test_it_learns_how_late_each_camera_stamps_its_frames(delays, seed):
    rig_filter, errors, _ = follow(delays=delays, seed=seed)
    assert np.diff(rig_filter.delays) == pytest.approx(np.diff(delays), abs=0.003)
    assert np.median(errors) < 0.02


@pytest.mark.parametrize("absent", range(3))
def test_the_delays_stay_put_while_a_camera_is_absent(absent):
    rig_filter, _, _ = follow(spoil=lambda camera, time, pixel, random: None if camera == absent else pixel)
    assert rig_filter.delays == pytest.approx(0, abs=0.002)


def scattered(camera, time, pixel, random):
    return random.random((1, 2)) * (960, 540) if random.random() < 0.1 else pixel


def stuck(camera, time, pixel, random):
    return np.array([[300.0, 200.0]]) if camera == 1 and time > 3 else pixel


@pytest.mark.parametrize("spoil", [scattered, stuck])
@pytest.mark.parametrize("seed", range(3))
def test_wrong_sightings_are_passed_over(spoil, seed):
    _, errors, cover = follow(spoil=spoil, seed=seed)
    assert np.percentile(errors, 95) < 0.03
    assert cover > 0.9


def test_one_camera_alone_gives_no_position_and_the_others_are_taken_back():
    _, errors, cover = follow(spoil=lambda camera, time, pixel, random: None if camera and 3 < time < 7 else pixel)
    seen_by_all = 6 * 79
    assert cover == pytest.approx(seen_by_all / (seen_by_all + 4 * 30), abs=0.02)
    assert np.percentile(errors, 95) < 0.03


def test_no_position_is_given_where_the_object_is_in_line_with_both_cameras():
    def approaching(time):
        return (CAMERAS[0].position + CAMERAS[1].position) / 2 + np.array([-0.4, 0.3, 0]) * max(1 - time / 4, 0) ** 3

    rig_filter = RigFilter(CAMERAS[:2])
    stds = []
    for time in np.arange(0, 10, 1 / 30):
        for number, camera in enumerate(CAMERAS[:2]):
            x, y, depth = camera.rotation @ (approaching(time) - camera.position)
            rig_filter.update(CameraSighting(number, time, np.array([x, y]) / depth))
        estimate = rig_filter.estimate(time)
        stds.append(estimate.std if estimate else np.nan)
    assert np.isfinite(stds[30])
    assert np.nanmax(stds) < 0.02 * 3.1
    assert np.isnan(stds[-1])

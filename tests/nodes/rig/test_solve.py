from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from engine import Refused
from nodes.rig import parameters
from nodes.rig.cameras import CameraClock
from nodes.rig.parameters import CameraView
from nodes.rig.solve import MAX_POINTS, solve_rig
from nodes.rig.spline import PathSpline
from nodes.rig.tracks import CameraTrack, TrackCurve
from tests.nodes.rig.scenes import SIZE, aligned_errors, bouncing, filmed, random_cameras, tossed, waved


def errors_of(solution, path):
    return aligned_errors(solution.path.points, path(solution.path.times))[0]


def clock_errors(solution, cameras):
    times = np.array([2.0, 18.0])
    true = {camera.name: camera.clock.rig_time(times) for camera in cameras}
    return np.abs([camera.clock.rig_time(times) - true[camera.name] for camera in solution.rig.cameras])


@pytest.mark.parametrize("is_fisheye", [False, True])
def test_the_jacobians_match_finite_differences(is_fisheye):
    camera = random_cameras(0, is_fisheye=is_fisheye)[1]
    (track,) = filmed(waved(0), [camera])
    camera = replace(camera, clock=replace(camera.clock, drift=((0, 0.01), (10, -0.01), (20, 0.0))))
    view = CameraView(TrackCurve(track), camera, np.arange(0, 400, 7))
    path = PathSpline(-5, 0.1, waved(0)(np.arange(-5, 25, 0.1)))
    found = view.linearised(path)
    by_drift = found.by_camera[..., parameters.OFFSET, None] * view.drift_basis().matrix().toarray()[:, None]
    by_camera = np.concatenate([found.by_camera, by_drift], axis=2)
    for place, change in enumerate(1e-6 * np.eye(view.size)):
        difference = view.moved(change).linearised(path).errors - view.moved(-change).linearised(path).errors
        assert difference / 2e-6 == pytest.approx(by_camera[..., place], rel=1e-4, abs=1e-3)
    change = np.random.default_rng(0).normal(0, 1e-7, path.controls.shape)
    difference = view.linearised(replace(path, controls=path.controls + change)).errors - found.errors
    assert difference == pytest.approx(np.einsum("nij,nj->ni", found.by_point, found.basis.matrix() @ change), abs=1e-8)


@pytest.mark.parametrize("seed", range(6))
def test_a_random_rig_is_recovered(seed):
    cameras = random_cameras(seed, count=2 + seed % 3, is_fisheye=seed == 4)
    metres = np.linalg.norm(cameras[0].position - cameras[1].position)
    solution = solve_rig(filmed(waved(seed), cameras), ("a", "b", metres))
    errors, scale = aligned_errors(solution.path.points, waved(seed)(solution.path.times))
    assert errors.mean() < 0.005 and scale == pytest.approx(1, abs=0.01)
    assert clock_errors(solution, cameras).max() < 0.003
    assert solution.rig.is_metric and not solution.rig.is_upright and not solution.rig.left_out
    for found, true in zip(solution.rig.cameras, cameras, strict=True):
        assert found.error < 1
        assert found.rotation[:, 2] @ true.rotation[:, 2] > np.cos(np.radians(10))
        offsets = found.project(solution.path.points) - true.project(waved(seed)(solution.path.times))
        assert np.median(np.linalg.norm(offsets, axis=1)) < 1


def test_a_long_recording_with_unequal_rates_and_large_timestamps_is_matched():
    cameras = random_cameras(1)
    cameras[1] = replace(cameras[1], clock=CameraClock(1.0, 1.001))
    path = waved(1, 200)
    tracks = [replace(track, times=track.times + 1.7e9) for track in filmed(path, cameras, 200)]
    solution = solve_rig(tracks)
    assert solution.rig.cameras[1].clock.rig_time(1.7e9 + 190) - 1.7e9 == pytest.approx(191.19, abs=0.003)
    assert errors_of(solution, lambda times: path(times - 1.7e9)).mean() < 0.005


def test_a_wrong_focal_length_is_refined_and_a_missing_one_is_estimated():
    cameras = random_cameras(2, 4)
    tracks = filmed(waved(2), cameras)
    true = [camera.lens.matrix[0, 0] for camera in cameras]
    wrong = replace(cameras[0].lens, matrix=cameras[0].lens.matrix @ np.diag([1.03, 1.03, 1]))
    refined = solve_rig([replace(tracks[0], lens=wrong), *tracks[1:]])
    assert refined.rig.cameras[0].lens.matrix[0, 0] == pytest.approx(true[0], rel=0.02)
    estimated = solve_rig([replace(track, lens=SIZE) for track in tracks])
    assert [camera.lens.matrix[0, 0] for camera in estimated.rig.cameras] == pytest.approx(true, rel=0.05)
    assert errors_of(estimated, waved(2)).mean() < 0.01


@pytest.mark.parametrize("run_seconds", [0, 1])
@pytest.mark.parametrize("seed", range(2))
def test_a_tenth_of_wrong_points_is_survived(seed, run_seconds):
    random = np.random.default_rng(seed)
    tracks = filmed(waved(seed), random_cameras(seed), 30)
    for track in tracks:
        length = max(len(track.times) // 30 * run_seconds, 1)
        runs = track.pixels.reshape(-1, length, 2)
        for run in random.choice(len(runs), len(runs) // 10, replace=False):
            runs[run] = random.uniform((0, 0), SIZE) + np.cumsum(random.normal(0, 3, (length, 2)), axis=0)
    solution = solve_rig(tracks)
    errors = errors_of(solution, waved(seed))
    assert errors.mean() < 0.005 and errors.max() < 0.1
    assert len(solution.rig.cameras) == 3 and len(errors) > 0.8 * 30 * 30


def test_tracks_that_wander_about_the_objects_centre_still_fit():
    cameras = random_cameras(1)
    tracks = filmed(waved(1), cameras)
    random = np.random.default_rng(0)
    for track in tracks:
        wander = gaussian_filter1d(random.normal(size=track.pixels.shape), 4, axis=0)
        track.pixels[:] += 6 * wander / wander.std()
    solution = solve_rig(tracks)
    assert len(solution.rig.cameras) == 3 and errors_of(solution, waved(1)).mean() < 0.07
    assert clock_errors(solution, cameras).max() < 0.03


@pytest.mark.parametrize("place", [0, 2])
@pytest.mark.parametrize("fault", ["other object", "warped clock", "still", "empty"])
def test_a_camera_that_fits_nothing_is_left_out_and_keeps_its_place(place, fault):
    cameras = random_cameras(3, 4)
    tracks = filmed(waved(3), cameras)
    bad = tracks[place]
    tracks[place] = {
        "other object": filmed(waved(99), cameras)[place],
        "warped clock": replace(bad, times=bad.times + np.sin(bad.times / 2)),
        "still": replace(bad, pixels=np.full_like(bad.pixels, 100)),
        "empty": replace(bad, pixels=bad.pixels * np.nan),
    }[fault]
    solution = solve_rig(tracks)
    assert [camera.place for camera in solution.rig.left_out] == [place]
    assert [camera.name for camera in solution.rig.slots] == list("abcd")
    clock = cameras[1 if place == 0 else 0].clock
    assert errors_of(solution, lambda times: waved(3)(clock.rig_time(times))).mean() < 0.005
    with pytest.raises(Refused, match="left out"):
        solve_rig(tracks, (bad.name, "b", 2.0))


DEGENERATE = {
    "periodic": (lambda times: np.sin(np.outer(times, (2, 4, 6)) + np.arange(3)) * 0.7 + (0, 0, 1.3), "offset"),
    "straight": (lambda times: waved(0)(times)[:, :1] * (1, 0.5, 0.3) + (0, 0, 1.3), "straight or flat"),
    "flat": (lambda times: waved(0)(times) * (1, 1, 0), "straight or flat"),
    "steady": (lambda times: (times[:, None] - 10) * (0.1, 0.05, 0.02) + (0, 0, 1.3), "straight or flat"),
}


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("name", DEGENERATE)
def test_a_path_that_leaves_the_rig_open_is_refused(name, count):
    path, cause = DEGENERATE[name]
    with pytest.raises(Refused, match=cause):
        solve_rig(filmed(path, random_cameras(0, count)))


@pytest.mark.parametrize("overlap", [-2, 0.5])
@pytest.mark.parametrize("seed", range(3))
def test_too_little_overlap_is_refused(seed, overlap):
    first, second = random_cameras(seed, 2)
    with pytest.raises(Refused, match=r"ambiguous|no two tracks"):
        solve_rig(filmed(waved(seed), [first, replace(second, clock=CameraClock(10 - overlap))], 10))


@pytest.mark.parametrize("path", [tossed, bouncing])
def test_free_flights_give_the_scale_and_up(path):
    cameras = random_cameras(5)
    solution = solve_rig(filmed(path, cameras))
    assert solution.rig.is_metric and solution.rig.is_upright
    heights = path(solution.path.times)[:, 2] - cameras[0].position[2]
    assert np.abs(solution.path.points[:, 2] - heights).mean() < 0.02
    assert aligned_errors(solution.path.points, path(solution.path.times))[1] == pytest.approx(1, abs=0.01)


def test_a_known_distance_that_contradicts_gravity_gives_no_up():
    solution = solve_rig(filmed(tossed, random_cameras(5)), ("a", "b", 50.0))
    assert solution.rig.is_metric and not solution.rig.is_upright and solution.gravity > 20


def shaken(times):
    return waved(0, pace=3)(times) * (1, 1, 0.2) + np.outer(np.sin(2.5 * times), (0, 0, 0.6)) + (0, 0, 1)


def swung(times):
    angles = 0.9 * np.sin(2.2 * times)
    arms = np.column_stack([np.sin(angles) * np.cos(times / 9), np.sin(angles) * np.sin(times / 9), -np.cos(angles)])
    return waved(0, pace=4)(times) * 0.5 + 1.2 * arms + (0, 0, 1.6)


@pytest.mark.parametrize("path", [shaken, swung, waved(7, pace=0.5), waved(8, pace=1.5)])
def test_a_held_object_is_not_taken_for_a_flying_one(path):
    rig = solve_rig(filmed(path, random_cameras(6), 40)).rig
    assert not rig.is_metric and not rig.is_upright
    assert np.linalg.norm(rig.cameras[1].position) == pytest.approx(1)


def test_tracks_beyond_the_limits_are_refused():
    first, second = filmed(waved(0), random_cameras(0, 2))
    with pytest.raises(Refused, match="limit is 1,500,000"):
        solve_rig([first, CameraTrack("b", np.zeros(MAX_POINTS), np.zeros((MAX_POINTS, 2)), SIZE)])
    with pytest.raises(Refused, match="limit for motion this fast"):
        solve_rig([first, replace(second, times=second.times + 1e6 * (second.times > 10))])
    with pytest.raises(Refused, match="times must be seconds"):
        solve_rig([first, replace(second, times=1000 * second.times)])
    with pytest.raises(Refused, match=r"\(n, 2\) pixels"):
        solve_rig([first, replace(second, pixels=second.pixels.T)])

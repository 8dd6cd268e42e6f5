"""The path that placed cameras agree on, before any bundle adjustment, and which of their points belong to it."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from nodes.rig.parameters import CameraView
from nodes.rig.spline import PathSpline

SMOOTHING = 0.01
"""The weight of the first spline's squared second differences, against its squared distances from the points."""
SAMPLES_PER_KNOT = 2
MIN_RUN_AGREEMENT = 0.7
"""The share of a doubtful run that must agree with another camera for any of it to count."""
ROBUST_ROUNDS = 4
"""Of reweighting, against points where a wrong track happened to lie on the other camera's epipolar line."""


class Consensus(NamedTuple):
    """What the cameras saw at evenly spaced times of the rig."""

    times: np.ndarray
    points: np.ndarray
    """(n, 3). NaN where no two cameras agree."""
    is_compared: np.ndarray
    """(cameras, n), whether each camera saw something while another did."""
    agrees: np.ndarray
    """(cameras, n), whether that was the point."""

    def points_at(self, times: np.ndarray) -> np.ndarray:
        return np.stack([np.interp(times, self.times, axis, np.nan, np.nan) for axis in self.points.T], axis=-1)


def triangulate(views: Sequence[CameraView], spacing: float, max_error: float) -> Consensus:
    """At each time, intersect the rays of the pair of cameras whose point suits most others (MSAC).

    `spacing` is that of the spline's knots, and `max_error` is in noise units.
    """
    spans = np.array([view.camera.clock.rig_time(view.track.times[[0, -1]]) for view in views])
    times = np.arange(np.sort(spans[:, 0])[1], np.sort(spans[:, 1])[-2], spacing / SAMPLES_PER_KNOT)
    directions = np.array([_directions(view, times) for view in views])
    positions = np.array([view.camera.position for view in views])
    tolerances = np.array([max_error * view.track.noise / view.camera.lens.matrix[0, 0] for view in views])
    sees = np.isfinite(directions[..., 0])
    points = np.full((len(times), 3), np.nan)
    agrees = np.zeros_like(sees)
    best_scores = np.zeros(len(times))
    for pair in map(list, itertools.combinations(range(len(views)), 2)):
        both = np.flatnonzero(sees[pair].all(axis=0))
        candidates = _midpoints(positions[pair], directions[pair][:, both])
        towards = candidates - positions[:, None]
        towards /= np.linalg.norm(towards, axis=2, keepdims=True) + 1e-12
        errors = np.linalg.norm(towards - directions[:, both], axis=2) / tolerances[:, None]
        scores = np.fmax(1 - errors**2, 0).sum(axis=0)
        is_better = (errors[pair] < 1).all(axis=0) & (scores > best_scores[both])
        points[both[is_better]] = candidates[is_better]
        agrees[:, both[is_better]] = errors[:, is_better] < 1
        best_scores[both[is_better]] = scores[is_better]
    is_compared = sees & (sees.sum(axis=0) > 1)
    for index, view in enumerate(views):
        agrees[index] &= ~_in_stray_runs(view, times, is_compared[index], agrees[index])
    agrees &= agrees.sum(axis=0) > 1
    points[~agrees.any(axis=0)] = np.nan
    return Consensus(times, points, is_compared, agrees)


def _in_stray_runs(view: CameraView, times: np.ndarray, is_compared: np.ndarray, agrees: np.ndarray) -> np.ndarray:
    """Whether each time lies in a doubtful run that mostly disagrees. Where such a run agrees, that is by chance."""
    track = view.track
    nearest = np.searchsorted(track.times, view.track_times(times)).clip(0, len(track.times) - 1)
    runs = track.runs[nearest]
    is_stray = np.bincount(runs, agrees) < MIN_RUN_AGREEMENT * np.bincount(runs, is_compared)
    return np.asarray(is_stray[runs] & track.is_doubtful[nearest])


def first_path(consensus: Consensus, spacing: float) -> PathSpline:
    """A robust smoothing spline through the agreed points."""
    is_agreed = consensus.agrees.any(axis=0)
    times = consensus.times[is_agreed]
    points = consensus.points[is_agreed]
    count = int((times[-1] - times[0]) / spacing) + 8
    path = PathSpline(times[0] - 3 * spacing, spacing, np.zeros((count, 3)))
    basis = path.basis(times)
    smoothing = path.second_differences().normal_band(np.tile(SMOOTHING * np.eye(3), (count - 2, 1, 1)))
    # A trace of weight on the straight lines between the points keeps the system regular across long gaps.
    lines = np.column_stack([np.interp(path.knots, times, axis) for axis in points.T])
    smoothing[0] += 1e-9
    weights = np.ones(len(times))
    for _ in range(ROBUST_ROUNDS):
        band = smoothing + basis.normal_band(weights[:, None, None] * np.eye(3))
        right_side = basis.matrix().T @ (weights[:, None] * points) + 1e-9 * lines
        path = replace(path, controls=linalg.solveh_banded(band, right_side.ravel(), lower=True).reshape(-1, 3))
        squares = ((path.at(times) - points) ** 2).sum(axis=1)
        weights = 1 / (1 + squares / (25 * np.median(squares) + 1e-18))
    return path


def agreeing_points(view: CameraView, times: np.ndarray, agrees: np.ndarray) -> np.ndarray:
    """The indices of the track's points that lie next to one of the `times` at which the camera `agrees`."""
    rig_times = view.camera.clock.rig_time(view.track.times)
    step = times[1] - times[0]
    nearness = np.interp(rig_times, np.concatenate([times[:1] - step, times, times[-1:] + step]), np.pad(agrees, 1))
    return np.flatnonzero(nearness > 0)


def _directions(view: CameraView, times: np.ndarray) -> np.ndarray:
    """The unit vectors in the world along which the camera saw the object. NaN where it saw nothing."""
    lens = view.camera.lens
    pixels = view.track.pixels_at(view.track_times(times))
    is_seen = np.isfinite(pixels[:, 0])
    rays = np.ones((len(times), 3))
    rays[~is_seen] = np.nan
    if is_seen.any():
        rays[is_seen, :2] = lens.undistort(pixels[is_seen] / lens.size)
    return np.asarray(rays @ view.camera.rotation / np.linalg.norm(rays, axis=1, keepdims=True))


def _midpoints(origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Where two cameras' rays pass nearest to each other, for (2, 3) origins and (2, n, 3) unit vectors."""
    cosines = (directions[0] * directions[1]).sum(axis=1)
    along = directions @ (origins[1] - origins[0])
    depths = np.array([along[0] - cosines * along[1], cosines * along[0] - along[1]]) / (1 - cosines**2 + 1e-12)
    return np.asarray((origins[:, None] + depths[..., None] * directions).mean(axis=0))

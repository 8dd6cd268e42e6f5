"""The first clock and pose of a further camera, from the path that the placed cameras agree on."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from nodes.rig import offsets
from nodes.rig.cameras import CameraClock
from nodes.rig.offsets import MIN_MATCHES, ClockMatch
from nodes.rig.parameters import CameraView
from nodes.rig.settings import OffsetSearch
from nodes.rig.tracks import TrackCurve
from nodes.rig.triangulation import Consensus

GUESSED_ZOOMS = 1.0, 0.7, 1.4, 0.5, 2.0, 2.8
"""Without a lens file, these multiples of the guessed focal length are tried."""
GUESSED_ASPECTS = 1.0, 4 / 3
"""So are square pixels, and the wide ones of camcorders that store 16:9 as 1440x1080."""
RANSAC_ITERATIONS = 60
FINE_STEPS = 8
"""Around each peak of the scan, a step is divided into this many."""


class Resection(NamedTuple):
    view: CameraView
    match: ClockMatch
    """From the camera's clock to the rig's."""


def scan_clocks(track: TrackCurve, consensus: Consensus, search: OffsetSearch) -> list[CameraClock]:
    """The offsets at which some projection matrix best maps the path onto the track's busiest window.

    A point gives two constraints here, and only one in a pair's epipolar geometry, so a simpler path is enough.
    """
    samples = track.spaced_by_travel(search.samples, *offsets.busiest_windows(track, search)[0])
    times = track.times[samples]
    step = search.step * track.time_scale
    shifts = np.arange(consensus.times[0] - times[-1], consensus.times[-1] - times[0], step)
    parts = np.array_split(shifts, 1 + len(shifts) // offsets.SHIFTS_AT_ONCE)
    scores = np.concatenate([_dlt_scores(track, samples, consensus, part, search.coarse_tolerance) for part in parts])
    clocks = []
    for peak in offsets.best_peaks(scores, search.resections):
        near = shifts[peak] + step * np.linspace(-1, 1, 2 * FINE_STEPS + 1)
        best = _dlt_scores(track, samples, consensus, near, search.coarse_tolerance).argmax()
        clocks.append(CameraClock(float(near[best])))
    return clocks


def _dlt_scores(
    track: TrackCurve, samples: np.ndarray, consensus: Consensus, shifts: np.ndarray, tolerance: float
) -> np.ndarray:
    """For each shift, how well the direct linear transform fits, by iteratively reweighted least squares."""
    points = consensus.points_at(track.times[samples] + shifts[:, None])
    is_seen = np.isfinite(points[..., 0])
    counts = is_seen.sum(axis=1).clip(1)
    points = np.nan_to_num(points - np.nansum(points, axis=1, keepdims=True) / counts[:, None, None])
    points /= np.sqrt((points**2).sum(axis=(1, 2)) / counts)[:, None, None] + 1e-12
    points = np.concatenate([points, np.ones_like(points[..., :1])], axis=-1)
    rays = track.normalised(track.rays[samples])
    # The normal matrix is a sum of Kronecker products, of one term for each ray and one for each point.
    constraints = np.concatenate([np.tile(np.eye(2), (len(rays), 1, 1)), -rays[:, :2, None]], axis=2)
    ray_terms = (constraints.swapaxes(1, 2) @ constraints).reshape(-1, 9)
    point_terms = (points[..., None] * points[..., None, :]).reshape(len(shifts), -1, 16)
    matrices = np.ones(12)
    weights = is_seen.astype(float)
    for loss_scale in tolerance * np.array([8, 4, 2, 1]):
        moments = ((ray_terms.T * weights[:, None]) @ point_terms).reshape(-1, 3, 3, 4, 4)
        matrices = offsets.null_vectors(moments.swapaxes(2, 3).reshape(-1, 12, 12), matrices)
        x, y, depths = (matrices.reshape(-1, 3, 4) @ points.swapaxes(1, 2)).swapaxes(0, 1)
        squares = ((x - depths * rays[:, 0]) ** 2 + (y - depths * rays[:, 1]) ** 2) / (depths**2 + 1e-18)
        weights = is_seen / (1 + squares / loss_scale**2)
    support = weights.sum(axis=1)
    return np.asarray(support * (support / counts) ** 2 * (counts >= MIN_MATCHES))


def resect(track: TrackCurve, clocks: Sequence[CameraClock], consensus: Consensus, max_error: float) -> list[Resection]:
    """For each of these clocks, the pose from which the agreed path looks most like the track, by PnP in RANSAC."""
    samples = track.spaced_by_travel(offsets.REFINED_SAMPLES)
    guesses = [(1.0, 1.0)] if track.is_calibrated else list(itertools.product(GUESSED_ZOOMS, GUESSED_ASPECTS))
    found = []
    for clock in clocks:
        points = consensus.points_at(clock.rig_time(track.times[samples]))
        is_seen = np.isfinite(points[:, 0])
        if is_seen.sum() < MIN_MATCHES:
            continue
        zooms = (np.diag([zoom, zoom * aspect, 1]) for zoom, aspect in guesses)
        poses = (_pose(track, samples[is_seen], points[is_seen], zoom, max_error) for zoom in zooms)
        share, view = max(poses, key=lambda pose: pose[0])
        support = share * is_seen.mean() * track.length
        middle = float(track.times[samples[is_seen]].mean())
        match = ClockMatch(clock.offset, clock.rate, support, share, middle)
        found.append(Resection(view.with_camera(clock=clock), match))
    return found


def _pose(
    track: TrackCurve, samples: np.ndarray, points: np.ndarray, zoom: np.ndarray, max_error: float
) -> tuple[float, CameraView]:
    """The share of the samples that the best pose explains, and the camera. `zoom` multiplies its camera matrix."""
    view = CameraView.at_origin(track)
    tolerance = max_error * track.angular_noise
    rays = track.rays[samples]
    is_found, turn, translation, inliers = cv2.solvePnPRansac(
        points,
        rays,
        zoom,
        None,
        iterationsCount=RANSAC_ITERATIONS,
        reprojectionError=tolerance,
        flags=cv2.SOLVEPNP_EPNP,
    )
    if not is_found or len(inliers) < MIN_MATCHES or not np.isfinite([turn, translation]).all():
        return 0.0, view
    rows = inliers.ravel().astype(int)
    turn, translation = cv2.solvePnPRefineLM(points[rows], rays[rows], zoom, np.zeros(5), turn, translation)
    rotation = cv2.Rodrigues(turn)[0]
    projected = (points @ rotation.T + translation.ravel()) @ zoom
    errors = np.linalg.norm(projected[:, :2] / projected[:, 2:].clip(1e-9) - rays, axis=1) / tolerance
    lens = replace(track.lens, matrix=track.lens.matrix @ zoom)
    placed = view.with_camera(lens=lens, rotation=rotation, position=-rotation.T @ translation.ravel())
    return float(np.exp(-(errors**2) / 2).mean()), placed

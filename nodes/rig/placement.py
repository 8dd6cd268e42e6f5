"""First poses and clocks: of a pair of cameras from their essential matrix, and of each further one by resection."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from nodes.rig.cameras import CameraClock, RigCamera
from nodes.rig.offsets import MIN_MATCHES, REFINED_SAMPLES, ClockMatch
from nodes.rig.parameters import CameraView
from nodes.rig.settings import RigSettings
from nodes.rig.tracks import TrackCurve
from nodes.rig.triangulation import Consensus

GUESSED_ZOOMS = 1.0, 0.7, 1.4, 0.5, 2.0, 2.8
"""Without a lens file, a resection tries these multiples of the guessed focal length."""
RANSAC_ITERATIONS = 200
_NO_POINTS = np.zeros(0, int)


class Resection(NamedTuple):
    view: CameraView
    match: ClockMatch
    """From the camera's clock to the rig's."""


def planar_share(first: TrackCurve, second: TrackCurve, match: ClockMatch, settings: RigSettings) -> float:
    """The share of two cameras' agreeing points that one homography explains.

    It is near 1 for a flat or straight path, and for cameras that stand in one place.
    """
    rays, others = _corresponding(first, second, match)
    tolerance = settings.search.tolerance * max(map(_angular_noise, (first, second)))
    inliers = cv2.findHomography(rays, others, cv2.RANSAC, 2 * tolerance)[1]
    return 1.0 if inliers is None else float(inliers.mean() / match.share)


def place_pair(first: TrackCurve, second: TrackCurve, match: ClockMatch, settings: RigSettings) -> list[CameraView]:
    """The first camera at the origin, and the second one unit away. The list is empty if no pose fits."""
    rays, others = _corresponding(first, second, match)
    tolerance = settings.search.tolerance * max(map(_angular_noise, (first, second)))
    essential, inliers = cv2.findEssentialMat(rays, others, np.eye(3), cv2.USAC_ACCURATE, 0.9999, tolerance)
    if essential is None or essential.shape != (3, 3):
        return []
    _, rotation, translation, _ = cv2.recoverPose(essential, rays, others, np.eye(3), mask=inliers)
    clock = CameraClock(-match.offset / match.rate, 1 / match.rate)
    position = -rotation.T @ translation.ravel()
    return [
        CameraView(first, RigCamera(first.name, first.lens, np.eye(3), np.zeros(3)), _NO_POINTS),
        CameraView(second, RigCamera(second.name, second.lens, rotation, position, clock), _NO_POINTS),
    ]


def resect(track: TrackCurve, clocks: Sequence[CameraClock], consensus: Consensus, max_error: float) -> list[Resection]:
    """For each of these clocks, the pose from which the agreed path looks most like the track, by PnP in RANSAC."""
    samples = track.spaced_by_travel(REFINED_SAMPLES)
    found = []
    for clock in clocks:
        times = clock.rig_time(track.times[samples])
        points = np.column_stack([np.interp(times, consensus.times, x, np.nan, np.nan) for x in consensus.points.T])
        is_seen = np.isfinite(points[:, 0])
        if is_seen.sum() < MIN_MATCHES:
            continue
        zooms = GUESSED_ZOOMS[:1] if track.is_calibrated else GUESSED_ZOOMS
        poses = (_pose(track, samples[is_seen], points[is_seen], zoom, max_error) for zoom in zooms)
        share, view = max(poses, key=lambda pose: pose[0])
        support = share * is_seen.mean() * track.travel[-1] / track.spread_pixels
        middle = float(track.times[samples[is_seen]].mean())
        found.append(
            Resection(view.with_camera(clock=clock), ClockMatch(clock.offset, clock.rate, support, share, middle))
        )
    return found


def _pose(
    track: TrackCurve, samples: np.ndarray, points: np.ndarray, zoom: float, max_error: float
) -> tuple[float, CameraView]:
    """The share of the samples that the best pose explains, and the camera in that pose."""
    view = CameraView(track, RigCamera(track.name, track.lens, np.eye(3), np.zeros(3)), _NO_POINTS)
    matrix = np.diag([zoom, zoom, 1.0])
    tolerance = max_error * _angular_noise(track)
    rays = track.rays[samples]
    is_found, turn, translation, _ = cv2.solvePnPRansac(
        points, rays, matrix, None, None, None, False, RANSAC_ITERATIONS, tolerance, 0.999, flags=cv2.SOLVEPNP_SQPNP
    )
    if not is_found:
        return 0.0, view
    rotation = cv2.Rodrigues(turn)[0]
    local = points @ rotation.T + translation.ravel()
    errors = np.linalg.norm(zoom * local[:, :2] / local[:, 2:].clip(1e-9) - rays, axis=1) / tolerance
    lens = replace(track.lens, matrix=track.lens.matrix @ matrix)
    placed = view.with_camera(lens=lens, rotation=rotation, position=-rotation.T @ translation.ravel())
    return float(np.exp(-(errors**2) / 2).mean()), placed


def _corresponding(first: TrackCurve, second: TrackCurve, match: ClockMatch) -> tuple[np.ndarray, np.ndarray]:
    samples = first.spaced_by_travel(2 * REFINED_SAMPLES)
    others = second.rays_at(match.second_time(first.times[samples]))
    is_seen = np.isfinite(others[:, 0])
    return first.rays[samples[is_seen]], others[is_seen]


def _angular_noise(track: TrackCurve) -> float:
    return track.noise / float(track.lens.matrix[0, 0])

"""The 3-D path as it is handed out: evenly spaced rows, at the times that two or more cameras vouch for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nodes.rig.parameters import CameraView
from nodes.rig.spline import PathSpline
from nodes.rig.tracks import MAX_GAP

MAX_STEP = 0.1
"""Seconds between rows, however slow the first camera is."""


@dataclass(frozen=True, eq=False)
class Path3d:
    times: np.ndarray
    """(n,) seconds on the rig's clock, `step` apart but for gaps."""
    points: np.ndarray
    """(n, 3)."""
    velocities: np.ndarray
    """(n, 3), per second."""
    cameras: np.ndarray
    """(n,) how many cameras agree on each point."""
    step: float


def with_inliers(view: CameraView, spline: PathSpline, max_error: float) -> CameraView:
    """The view with only those of its points that lie within `max_error` noise units, and with their RMS error."""
    errors = np.linalg.norm(view.linearised(spline).errors, axis=1)
    is_inlier = errors < max_error * view.track.noise
    error = np.sqrt(np.sum(errors[is_inlier] ** 2) / max(is_inlier.sum(), 1))
    return replace(view, used=view.used[is_inlier]).with_camera(error=float(error))


def sampled_path(views: Sequence[CameraView], spline: PathSpline) -> Path3d:
    """Rows at about the first camera's frame rate. A camera vouches for the time between two near used points."""
    step = min(views[0].track.frame_seconds, MAX_STEP)
    first, last = spline.knots[[0, -1]] / step
    times = np.arange(np.floor(first), last) * step
    cameras = np.zeros(len(times), int)
    for view in views:
        seen = np.sort(view.rig_times())
        gaps = np.diff(seen, prepend=-np.inf, append=np.inf)[np.searchsorted(seen, times)]
        cameras += gaps < MAX_GAP * view.track.frame_seconds
    times = times[cameras > 1]
    return Path3d(times, spline.at(times), spline.at(times, 1), cameras[cameras > 1], step)

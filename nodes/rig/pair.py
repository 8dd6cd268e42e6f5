"""The first poses of a pair of cameras whose clocks are matched, from their essential matrix."""

import cv2
import numpy as np

from nodes.rig.cameras import CameraClock
from nodes.rig.offsets import REFINED_SAMPLES, ClockMatch
from nodes.rig.parameters import CameraView
from nodes.rig.settings import OffsetSearch
from nodes.rig.tracks import TrackCurve


class CameraPair:
    def __init__(self, first: TrackCurve, second: TrackCurve, match: ClockMatch, search: OffsetSearch) -> None:
        self._tracks = first, second
        self._match = match
        samples = first.spaced_by_travel(REFINED_SAMPLES)
        others = second.rays_at(match.second_time(first.times[samples]))
        is_seen = np.isfinite(others[:, 0])
        self._rays = first.rays[samples[is_seen]], others[is_seen]
        self._tolerance = search.tolerance * max(first.angular_noise, second.angular_noise)

    def planar_share(self) -> float:
        """The share of the agreeing points that one homography or one line explains.

        It is near 1 for a flat or straight path, and for cameras that stand in one place.
        """
        tolerance = 2 * self._tolerance
        inliers = cv2.findHomography(*self._rays, cv2.RANSAC, tolerance)[1]
        # OpenCV fits no homography to a line. A camera that sees one lies in the path's plane.
        on_lines = [np.mean(_distances_from_line(rays) < tolerance) for rays in self._rays]
        return float(max(1.0 if inliers is None else inliers.mean(), *on_lines) / self._match.share)

    def views(self) -> list[CameraView]:
        """The first camera at the origin, and the second one unit away. The list is empty if no pose fits."""
        essential, inliers = cv2.findEssentialMat(*self._rays, np.eye(3), cv2.USAC_ACCURATE, 0.9999, self._tolerance)
        if essential is None or essential.shape != (3, 3):
            return []
        _, rotation, translation, _ = cv2.recoverPose(essential, *self._rays, np.eye(3), mask=inliers)
        clock = CameraClock(-self._match.offset / self._match.rate, 1 / self._match.rate)
        first, second = map(CameraView.at_origin, self._tracks)
        return [first, second.with_camera(rotation=rotation, position=-rotation.T @ translation.ravel(), clock=clock)]


def _distances_from_line(points: np.ndarray) -> np.ndarray:
    centred = points - points.mean(axis=0)
    normal = np.linalg.svd(centred, full_matrices=False)[2][-1]
    return np.asarray(np.abs(centred @ normal))

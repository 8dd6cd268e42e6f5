"""What the bundle adjustment may change about one camera, and how its reprojection errors depend on that."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np

from nodes.rig.cameras import CameraClock, RigCamera
from nodes.rig.settings import CameraPriors
from nodes.rig.spline import BandedRows, PathSpline
from nodes.rig.tracks import TrackCurve
from nodes.vision.intrinsics import Intrinsics

# The places in a camera's vector of changes. The values at its clock's drift knots follow them.
ROTATION = slice(0, 3)
POSITION = slice(3, 6)
OFFSET = 6
RATE = 7
READOUT = 8
FOCAL_LENGTH = 9
ASPECT = 10
DISTORTION = slice(11, 13)
FIXED_COUNT = 13
MAX_PIXEL_ERROR = 1e4
"""Stands for the error of a point behind the camera."""
DRIFT_MEMORY = 300.0
"""Seconds over which a drift is drawn back to zero. That leaves a steady trend to the offset and the rate."""
_ZERO = np.zeros(3)


class Linearised(NamedTuple):
    """A camera's reprojection errors, and their Jacobians."""

    errors: np.ndarray
    """(n, 2) pixels."""
    by_point: np.ndarray
    """(n, 2, 3), by the point of the path. `basis` leads from there to the control points."""
    by_camera: np.ndarray
    """(n, 2, FIXED_COUNT). The drift acts as the offset does, through `CameraView.drift_basis`."""
    basis: BandedRows


@dataclass(frozen=True, eq=False)
class CameraView:
    """A camera as it is estimated so far, with its track. Its clock takes the track's times."""

    track: TrackCurve
    camera: RigCamera
    used: np.ndarray
    """The indices of the track's points that are fitted."""

    @classmethod
    def at_origin(cls, track: TrackCurve) -> Self:
        return cls(track, RigCamera(track.name, track.lens, np.eye(3), np.zeros(3)), np.zeros(0, int))

    @property
    def size(self) -> int:
        """The length of its vector of changes."""
        return FIXED_COUNT + len(self.camera.clock.drift)

    def with_camera(self, **changes: object) -> Self:
        return replace(self, camera=replace(self.camera, **changes))  # type: ignore[arg-type]

    def rig_times(self) -> np.ndarray:
        """When each of the used points was exposed."""
        return self.camera.clock.rig_time(self.track.times[self.used], self._rows())

    def track_times(self, rig_times: np.ndarray) -> np.ndarray:
        """The inverse of the clock, along the track. It is infinite beyond the track's ends."""
        every = replace(self, used=np.arange(len(self.track.times)))
        exposures = np.maximum.accumulate(every.rig_times())
        return np.asarray(np.interp(rig_times, exposures, self.track.times, -np.inf, np.inf))

    def noise_length(self, points: np.ndarray) -> float:
        """The length that one noise unit spans at the median distance of these points."""
        distance = np.median(np.linalg.norm(points - self.camera.position, axis=1))
        return float(distance * self.track.noise / self.camera.lens.matrix[0, 0])

    def linearised(self, path: PathSpline) -> Linearised:
        camera = self.camera
        times = self.rig_times()
        basis = path.basis(times)
        local = (basis.matrix() @ path.controls - camera.position) @ camera.rotation.T
        pixels, by_local, by_focal_lengths, by_distortion = _projected(camera.lens, local)
        errors = pixels - self.track.pixels[self.used]
        by_point = (by_local.reshape(-1, 3) @ camera.rotation).reshape(-1, 2, 3)
        by_time = np.einsum("nij,nj->ni", by_point, path.at(times, 1))
        by_log_focal_lengths = by_focal_lengths * camera.lens.matrix.diagonal()[:2]
        by_camera = np.empty((len(times), 2, FIXED_COUNT))
        by_camera[..., ROTATION] = np.cross(local[:, None], by_local)
        by_camera[..., POSITION] = -by_point
        by_camera[..., OFFSET] = by_time
        by_camera[..., RATE] = by_time * self.track.times[self.used, None]
        by_camera[..., READOUT] = by_time * (self._rows()[:, None] - 0.5)
        by_camera[..., FOCAL_LENGTH] = by_log_focal_lengths[..., 0] + by_log_focal_lengths[..., 1]
        by_camera[..., ASPECT] = by_log_focal_lengths[..., 1]
        by_camera[..., DISTORTION] = by_distortion
        is_lost = (local[:, 2] <= 0) | ~(np.abs(errors) < MAX_PIXEL_ERROR).all(axis=1)
        errors[is_lost] = MAX_PIXEL_ERROR
        by_point[is_lost] = 0
        by_camera[is_lost] = 0
        return Linearised(errors, by_point, by_camera, basis)

    def drift_basis(self) -> BandedRows:
        """The weights of the drift knots for each used point. The clock must have some."""
        knots = np.array(self.camera.clock.drift)[:, 0]
        places = np.interp(self.track.times[self.used], knots, np.arange(len(knots))).clip(0, len(knots) - 1 - 1e-9)
        return BandedRows(places.astype(int), np.column_stack([1 - places % 1, places % 1]), len(knots))

    def moved(self, change: np.ndarray) -> Self:
        camera = self.camera
        matrix = camera.lens.matrix.copy()
        matrix[0, 0] *= np.exp(change[FOCAL_LENGTH])
        matrix[1, 1] *= np.exp(change[FOCAL_LENGTH] + change[ASPECT])
        distortion = camera.lens.distortion.astype(float)
        distortion[:2] += change[DISTORTION]
        drift = zip(camera.clock.drift, change[FIXED_COUNT:].tolist(), strict=True)
        return self.with_camera(
            lens=replace(camera.lens, matrix=matrix, distortion=distortion),
            rotation=cv2.Rodrigues(change[ROTATION])[0] @ camera.rotation,
            position=camera.position + change[POSITION],
            clock=CameraClock(
                camera.clock.offset + change[OFFSET],
                camera.clock.rate + change[RATE],
                camera.clock.readout + change[READOUT],
                tuple((time, seconds + more) for (time, seconds), more in drift),
            ),
        )

    def prior(self, priors: CameraPriors) -> tuple[np.ndarray, np.ndarray]:
        """The parameters' distances from their expected values, and their standard deviations: infinite for none."""
        lens = self.camera.lens
        clock = self.camera.clock
        growth = np.log(lens.matrix.diagonal() / self.track.lens.matrix.diagonal())
        distances = np.zeros(self.size)
        stds = np.full(self.size, np.inf)
        for place, distance, std in (
            (RATE, clock.rate - 1, priors.rate),
            (READOUT, clock.readout, priors.readout),
            (FOCAL_LENGTH, growth[0], priors.focal_length),
            (ASPECT, growth[1] - growth[0], priors.aspect),
            (DISTORTION, (lens.distortion - self.track.lens.distortion)[:2], priors.distortion),
            (slice(FIXED_COUNT, None), [seconds for _, seconds in clock.drift], priors.drift * DRIFT_MEMORY**0.5),
        ):
            distances[place] = distance
            stds[place] = std
        return distances, stds

    def prior_information(self, priors: CameraPriors) -> np.ndarray:
        """The inverse covariance of those distances. It is zero for a parameter that is held fixed."""
        stds = self.prior(priors)[1]
        information = np.diag(np.divide(1, stds**2, out=np.zeros(self.size), where=stds > 0))
        if self.camera.clock.drift and priors.drift:
            knots = np.array(self.camera.clock.drift)[:, 0]
            steps = np.diff(np.eye(len(knots)), axis=0) / (priors.drift * np.sqrt(np.diff(knots))[:, None])
            information[FIXED_COUNT:, FIXED_COUNT:] += steps.T @ steps
        return information

    def _rows(self) -> np.ndarray:
        return self.track.pixels[self.used, 1] / self.camera.lens.size[1]


def _projected(lens: Intrinsics, local: np.ndarray) -> tuple[np.ndarray, ...]:
    """The pixels of points in the camera's axes, and their Jacobians by the point, by fx and fy, and by k1 and k2."""
    if lens.is_fisheye:
        pixels, jacobian = cv2.fisheye.projectPoints(local[:, None], _ZERO, _ZERO, lens.matrix, lens.distortion)
        columns = slice(11, 14), slice(0, 2), slice(4, 6)
    else:
        pixels, jacobian = cv2.projectPoints(local, _ZERO, _ZERO, lens.matrix, lens.distortion)
        columns = slice(3, 6), slice(6, 8), slice(10, 12)
    # OpenCV has the first pixel's centre at (0, 0), and a track has its corner there.
    return pixels.reshape(-1, 2) + 0.5, *(jacobian.reshape(len(local), 2, -1)[..., each] for each in columns)

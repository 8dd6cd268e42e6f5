"""Following one object in 3-D from unsynchronised cameras, with an extended Kalman filter.

The state is the position, velocity and acceleration, and each camera's delay: the error of its time stamps. Every
sighting updates it at its own moment, so no two cameras need to see the object at once. Lengths are given in units of
the object's distance from the cameras, so the same settings serve a table, a field and a rig of unknown scale.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nodes.rig.cameras import RigCamera

_KINEMATICS = 9
"""The state's first entries: position, velocity and acceleration."""


@dataclass(frozen=True)
class RigFilterSettings:
    min_noise: float = 0.0005
    """The least standard deviation of a sighting, in picture widths. A camera's reprojection error may raise it."""
    gate: float = 25.0
    """A sighting with a larger squared Mahalanobis distance is taken for something else."""
    delay_std: float = 0.04
    """Seconds by which the cameras' delays may differ. Webcams stamp a frame some tens of milliseconds late."""
    delay_drift: float = 0.005
    """How far a delay wanders in a second, as a share of `delay_std`."""
    jerk_range: tuple[float, float] = (0.01, 10.0)
    """The limits of the white noise in the jerk, in distances per second to the power of 2.5.

    With a higher limit, cameras that disagree would raise it until the filter had no memory and accepted anything.
    """
    start_jerk: float = 3.0
    jerk_gain: float = 0.05
    """How quickly the jerk's noise adapts, in its logarithm, for each unit of excess in the squared distance."""
    start_std: tuple[float, float, float] = (0.1, 1.5, 3.0)
    """Of the position, velocity and acceleration at a start, in distances and seconds."""
    confirmations: int = 4
    """The sightings that must agree before a position is given. Any two rays nearly meet if the object may be fast."""
    max_age: float = 0.25
    """Seconds for which a sighting supports a position. Two cameras must support it."""
    max_std: float = 0.02
    """In distances. A less certain position is withheld, as where the object lies nearly in line with both cameras."""
    min_parallax: float = math.radians(1)
    """Rays that are more nearly parallel give no distance to start from."""


class CameraSighting(NamedTuple):
    camera: int
    time: float
    point: np.ndarray
    """In normalised image coordinates."""


class SpatialEstimate(NamedTuple):
    position: np.ndarray
    velocity: np.ndarray
    std: float
    """The root of the position's total variance."""
    cameras: int
    """How many cameras support it."""


@dataclass
class _Belief:
    time: float
    mean: np.ndarray
    covariance: np.ndarray
    distance: float
    """From the cameras, at the start."""
    supported_at: dict[int, float] = field(default_factory=dict)
    """By camera, the time of the last sighting that was accepted."""
    sightings: int = 0


class RigFilter:
    def __init__(self, cameras: Sequence[RigCamera], settings: RigFilterSettings | None = None) -> None:
        self._cameras = cameras
        self._settings = settings = settings or RigFilterSettings()
        self._noise = [
            max(camera.error, settings.min_noise * max(camera.lens.size)) / camera.lens.matrix[0, 0]
            for camera in cameras
        ]
        self._delay_covariance = settings.delay_std**2 * np.eye(len(cameras))
        self.delays = np.zeros(len(cameras))
        """By camera, the seconds by which its time stamps are later than those of the camera that started it."""
        self._jerk = settings.start_jerk
        self._belief: _Belief | None = None
        self._unexplained: dict[int, CameraSighting] = {}
        """Each camera's last sighting, if the filter did not accept it."""

    def update(self, sighting: CameraSighting) -> bool:
        """Returns whether the sighting was accepted. It may be a little older than earlier ones."""
        belief = self._belief
        if belief and self._support(belief, sighting.time, 2 * self._settings.max_age) < 2:
            belief = self._belief = None
        if belief and sighting.time < belief.time - 2 * self._settings.max_age:
            return False
        mahalanobis_sq = self._correct(belief, sighting) if belief else math.inf
        if belief and mahalanobis_sq < self._settings.gate:
            self._unexplained.pop(sighting.camera, None)
            self._adapt(mahalanobis_sq)
            if belief.sightings > 4 * self._settings.confirmations:
                self.delays = belief.mean[_KINEMATICS:]
                self._delay_covariance = belief.covariance[_KINEMATICS:, _KINEMATICS:]
            return True
        self._unexplained[sighting.camera] = sighting
        return self._restart(sighting)

    def estimate(self, time: float) -> SpatialEstimate | None:
        """Where the object is at a time near the last sighting's, if two cameras agree on that."""
        belief = self._belief
        if not belief or belief.sightings < self._settings.confirmations:
            return None
        cameras = self._support(belief, time, self._settings.max_age)
        std = math.sqrt(np.trace(belief.covariance[:3, :3]))
        if cameras < 2 or std > self._settings.max_std * belief.distance:
            return None
        # Stamps are never early, so the camera with the least delay is nearest to the truth.
        least_delay = min(belief.mean[_KINEMATICS + camera] for camera in belief.supported_at)
        position, velocity, _ = _transition(time - least_delay - belief.time) @ belief.mean[:_KINEMATICS].reshape(3, 3)
        return SpatialEstimate(position, velocity, std, cameras)

    @staticmethod
    def _support(belief: _Belief, time: float, seconds: float) -> int:
        return sum(1 for then in belief.supported_at.values() if time - then <= seconds)

    def _adapt(self, mahalanobis_sq: float) -> None:
        """Raise the process noise after a large innovation, and lower it after a small one."""
        lowest, highest = self._settings.jerk_range
        self._jerk = min(max(self._jerk * math.exp(self._settings.jerk_gain * (mahalanobis_sq - 1)), lowest), highest)

    def _restart(self, sighting: CameraSighting) -> bool:
        """Start afresh from two cameras that see the object elsewhere, as after a bounce, unless more see it here."""
        max_age = self._settings.max_age
        recent = [each for each in self._unexplained.values() if abs(sighting.time - each.time) <= max_age]
        supporters = self._belief.supported_at if self._belief else {}
        loyal = [camera for camera, then in supporters.items() if sighting.time - then <= max_age]
        if len(set(loyal) - self._unexplained.keys()) >= len(recent):
            return False
        for other in sorted(recent, key=lambda each: abs(sighting.time - each.time)):
            if other.camera != sighting.camera and (belief := self._started(other, sighting)):
                if self._belief:
                    self._adapt(self._settings.gate)
                self._belief = belief
                self._unexplained.clear()
                return True
        return False

    def _started(self, first: CameraSighting, second: CameraSighting) -> _Belief | None:
        """A belief from two sightings, if their rays meet in front of both cameras."""
        cameras = self._cameras[first.camera], self._cameras[second.camera]
        rays = np.array([cameras[0].rotation.T @ (*first.point, 1), cameras[1].rotation.T @ (*second.point, 1)])
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        if abs(rays[0] @ rays[1]) > math.cos(self._settings.min_parallax):
            return None
        distances = np.linalg.lstsq(rays.T * (1, -1), cameras[1].position - cameras[0].position, rcond=None)[0]
        if distances.min() <= 0:
            return None
        position = np.mean([cameras[0].position, cameras[1].position] + distances[:, None] * rays, axis=0)
        mean = np.concatenate([position, np.zeros(6), self.delays])
        covariance = np.zeros((len(mean), len(mean)))
        np.fill_diagonal(covariance[:_KINEMATICS], (np.repeat(self._settings.start_std, 3) * distances.mean()) ** 2)
        covariance[_KINEMATICS:, _KINEMATICS:] = self._anchored_delays(first.camera, second.camera)
        belief = _Belief(min(first.time, second.time), mean, covariance, distances.mean())
        agree = all(self._correct(belief, sighting) < self._settings.gate for sighting in (first, second))
        return belief if agree else None

    def _anchored_delays(self, *cameras: int) -> np.ndarray:
        """The delays' covariance, given that of the best known of these cameras.

        Only differences between delays can be seen. With no anchor, the errors of linearising would move them all.
        """
        covariance = self._delay_covariance
        anchor = min(sorted(cameras), key=lambda camera: covariance[camera, camera])
        if covariance[anchor, anchor] <= 0:
            return covariance
        return np.asarray(covariance - np.outer(covariance[anchor], covariance[anchor]) / covariance[anchor, anchor])

    def _correct(self, belief: _Belief, sighting: CameraSighting) -> float:
        """Update the belief, if the sighting passes the gate. Returns its squared Mahalanobis distance."""
        camera = self._cameras[sighting.camera]
        delay_index = _KINEMATICS + sighting.camera
        time = sighting.time - belief.mean[delay_index]
        if time > belief.time:
            self._predict(belief, time)
        lag = time - belief.time
        transition = _transition(lag)
        position, velocity, _ = transition @ belief.mean[:_KINEMATICS].reshape(3, 3)
        x, y, depth = camera.rotation @ (position - camera.position)
        if depth <= 0:
            return math.inf
        by_position = np.array([[1, 0, -x / depth], [0, 1, -y / depth]]) @ camera.rotation / depth
        jacobian = np.zeros((2, len(belief.mean)))
        jacobian[:, :_KINEMATICS] = np.hstack([weight * by_position for weight in transition[0]])
        jacobian[:, delay_index] = -by_position @ velocity
        # The motion between the sighting's moment and the belief's is uncertain too.
        wander = (self._jerk * belief.distance) ** 2 * _process_noise(abs(lag))[0, 0]
        # So is the product of the delay's error and the velocity's. Without that, a delay would settle too soon.
        product = belief.covariance[delay_index, delay_index] * belief.covariance[3:6, 3:6]
        noise = self._noise[sighting.camera] ** 2 * np.eye(2)
        noise += by_position @ (wander * np.eye(3) + product) @ by_position.T
        innovation = sighting.point - (x / depth, y / depth)
        information = np.linalg.inv(jacobian @ belief.covariance @ jacobian.T + noise)
        mahalanobis_sq = float(innovation @ information @ innovation)
        if mahalanobis_sq < self._settings.gate:
            gain = belief.covariance @ jacobian.T @ information
            retained = np.eye(len(belief.mean)) - gain @ jacobian
            belief.mean = belief.mean + gain @ innovation
            belief.covariance = retained @ belief.covariance @ retained.T + gain @ noise @ gain.T  # Joseph's form
            belief.supported_at[sighting.camera] = sighting.time
            belief.sightings += 1
        return mahalanobis_sq

    def _predict(self, belief: _Belief, time: float) -> None:
        step = time - belief.time
        transition = np.eye(len(belief.mean))
        transition[:_KINEMATICS, :_KINEMATICS] = np.kron(_transition(step), np.eye(3))
        covariance = transition @ belief.covariance @ transition.T
        jerk_variance = (self._jerk * belief.distance) ** 2
        covariance[:_KINEMATICS, :_KINEMATICS] += np.kron(jerk_variance * _process_noise(step), np.eye(3))
        # Delays drift only against each other, and only while that can be seen.
        max_age = self._settings.max_age
        seeing = [_KINEMATICS + camera for camera, then in belief.supported_at.items() if time - then <= max_age]
        drift_variance = (self._settings.delay_drift * self._settings.delay_std) ** 2 * step
        covariance[np.ix_(seeing, seeing)] += drift_variance * (np.eye(len(seeing)) - 1 / max(len(seeing), 1))
        belief.mean = transition @ belief.mean
        belief.covariance = covariance
        belief.time = time


def _transition(step: float) -> np.ndarray:
    """Of one axis, at constant acceleration."""
    return np.array([[1, step, step**2 / 2], [0, 1, step], [0, 0, 1]])


def _process_noise(step: float) -> np.ndarray:
    """The covariance that white noise of unit density in the jerk adds to one axis."""
    powers = np.array([[5, 4, 3], [4, 3, 2], [3, 2, 1]])
    return np.asarray(step**powers / np.array([[20, 8, 6], [8, 3, 2], [6, 2, 1]]))

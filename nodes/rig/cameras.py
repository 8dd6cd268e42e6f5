"""A rig: fixed cameras that see one scene, each with its lens, its pose and its clock."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nodes.vision.intrinsics import Intrinsics


@dataclass(frozen=True)
class CameraClock:
    """Maps a camera's frame times onto the rig's clock, which is the first camera's. The default is the identity."""

    offset: float = 0.0
    """Seconds. The rig's time at this camera's time zero."""
    rate: float = 1.0
    """The rig's seconds for each of this camera's."""
    readout: float = 0.0
    """Seconds that a rolling shutter takes from the top row to the bottom row."""
    drift: tuple[tuple[float, float], ...] = ()
    """Pairs of this camera's time and the seconds to add then. It is linear between them, and constant beyond."""

    def rig_time(self, time: ArrayLike, row: ArrayLike = 0.5) -> np.ndarray:
        """When `row`, a fraction of the picture's height, was exposed. A frame's time is that of its middle row."""
        times = np.asarray(time, float)
        drift = np.interp(times, *np.transpose(self.drift)) if self.drift else 0.0
        return self.offset + self.rate * times + self.readout * (np.asarray(row, float) - 0.5) + drift


@dataclass(frozen=True, eq=False)
class RigCamera:
    name: str
    lens: Intrinsics
    rotation: np.ndarray
    """3x3, from the world's axes to the camera's: x to the right, y down and z forward, as in OpenCV."""
    position: np.ndarray
    """The camera's centre in the world."""
    clock: CameraClock = field(default_factory=CameraClock)
    error: float = 0.0
    """The RMS reprojection error of its inliers, in pixels."""

    def project(self, points: ArrayLike) -> np.ndarray:
        """The (n, 2) pixels of (n, 3) world points in a picture of `lens.size`. They are NaN behind the camera.

        As in a track's box, the picture's top left corner is at (0, 0).
        """
        local = (np.reshape(points, (-1, 3)) - self.position) @ self.rotation.T
        pixels = np.full((len(local), 2), np.nan)
        in_front = local[:, 2] > 0
        if in_front.any():
            pixels[in_front] = self.lens.distort(local[in_front, :2] / local[in_front, 2:]) * self.lens.size
        return pixels


class LeftOutCamera(NamedTuple):
    """A camera that was given, and that could not be placed in the rig."""

    place: int
    """Its index among all the cameras given."""
    name: str
    reason: str


@dataclass(frozen=True, eq=False)
class Rig:
    cameras: tuple[RigCamera, ...]
    """In the order given, without those left out. `slots` keeps their places."""
    is_metric: bool = False
    """Whether lengths are metres. Otherwise their unit is arbitrary."""
    is_upright: bool = False
    """Whether +z is known to be up. Otherwise it is only the direction that is up in the cameras' pictures."""
    left_out: tuple[LeftOutCamera, ...] = ()

    @property
    def slots(self) -> tuple[RigCamera | LeftOutCamera, ...]:
        """Every camera that was given, in order. Match inputs by order against these, and not against `cameras`."""
        slots: list[RigCamera | LeftOutCamera] = list(self.cameras)
        for camera in sorted(self.left_out):
            slots.insert(camera.place, camera)
        return tuple(slots)

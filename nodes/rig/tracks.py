"""One camera's 2-D track: as it is given, and as a curve that can be sampled at any time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import median_filter

from nodes.vision.boxes import Size
from nodes.vision.intrinsics import Intrinsics

MIN_POINTS = 30
GUESSED_FOCAL_LENGTH = 0.85
"""Of the picture's longer side. That is a field of view of 61 degrees, as most phones and webcams have."""
MIN_NOISE = 1 / 1920
"""Of the picture's longer side. However smooth a track is, it misses the object's centre by about this much."""
MAX_GAP = 3.5
"""Frames. A track is not interpolated across a longer gap."""
JUMP = 4.0
"""A step this many times as long as those around it leads to something else than the object."""
DOUBTFUL_SECONDS = 2.0
"""A shorter run next to a jump takes no part in the search for offsets."""
SPEED_SECONDS = 0.1
"""Speed is measured over this long, so that jitter adds little."""
KNOT_SPACINGS = 0.2, 0.14, 0.1, 0.07, 0.05, 0.035, 0.025
"""Seconds. The first suits a drone, and the last a bouncing ball in slow motion."""
MAX_FOURTH_DIFFERENCE = 30.0
"""Noise units, of which noise alone causes about 18. Below this, a cubic spline follows a track within its noise."""


@dataclass(frozen=True, eq=False)
class CameraTrack:
    """Where one fixed camera saw the object."""

    name: str
    times: ArrayLike
    """(n,) seconds on the camera's own clock."""
    pixels: ArrayLike
    """(n, 2) centres, with the picture's top left corner at (0, 0). NaN stands for a frame without the object."""
    lens: Intrinsics | Size
    """The calibrated lens, or only the picture's width and height, in which case the lens is estimated."""


class UselessTrack(ValueError):
    """A track says nothing about its camera. The text gives the reason."""


class TrackCurve:
    """A track without its isolated outliers. Its times count from `start`, which keeps large timestamps exact."""

    def __init__(self, track: CameraTrack, noise_factor: float = 1.0) -> None:
        self.name = track.name
        self.is_calibrated = isinstance(track.lens, Intrinsics)
        self.lens = track.lens if isinstance(track.lens, Intrinsics) else _guessed_lens(track.lens)
        times, pixels = _in_order(np.asarray(track.times, float), np.asarray(track.pixels, float))
        _require_enough(times)
        self.noise = noise_factor * max(MIN_NOISE * max(self.lens.size), _white_noise(pixels))
        """Pixels. The standard deviation of the track's error."""
        self.angular_noise = self.noise / float(self.lens.matrix[0, 0])
        rays = self.lens.undistort(pixels / self.lens.size)
        from_median = np.linalg.norm(pixels - median_filter(pixels, (5, 1), mode="mirror"), axis=1)
        is_kept = (from_median < self._longest_steps(pixels)) & np.isfinite(rays[:, 0])
        _require_enough(times[is_kept])
        self.start = float(times[is_kept][0])
        self.times = times[is_kept] - self.start
        self.pixels = pixels[is_kept]
        self.rays = rays[is_kept]
        """Normalised image coordinates, by the lens as it was given."""
        self.frame_seconds = float(np.median(np.diff(self.times)))
        frames = np.diff(self.times) / self.frame_seconds
        steps = np.linalg.norm(np.diff(self.pixels, axis=0), axis=1)
        is_jump = steps > self._longest_steps(self.pixels)[1:] * frames.clip(1)
        self._is_joined = np.pad((frames < MAX_GAP) & ~is_jump, 1)
        self.runs = np.cumsum(~self._is_joined[:-1]) - 1
        """For each point, the number of its unbroken run."""
        self.is_doubtful = self._doubtful_runs(np.pad(is_jump, 1))[self.runs]
        """For each point, whether its run is short and begins or ends with a jump, as when a tracker strays."""
        self._trusted_rays = np.where(self.is_doubtful[:, None], np.nan, self.rays)
        self._measure_motion()

    def pixels_at(self, times: np.ndarray) -> np.ndarray:
        """They are NaN in gaps, and across jumps."""
        return self._interpolated(self.pixels, times)

    def rays_at(self, times: np.ndarray) -> np.ndarray:
        """They are also NaN in doubtful runs."""
        return self._interpolated(self._trusted_rays, times)

    def normalised(self, rays: np.ndarray) -> np.ndarray:
        """Homogeneous points with the track's centre at 0 and its spread as the unit, which conditions linear fits."""
        points = (rays - self.centre) / self.spread
        return np.concatenate([points, np.ones_like(points[..., :1])], axis=-1)

    def spaced_by_travel(self, count: int, first: float = 0.0, last: float = np.inf) -> np.ndarray:
        """The indices of points between these times that lie equally far apart along the track. Hovers get none."""
        low, high = np.interp([first, last], self.times, self.travel)
        return np.unique(np.searchsorted(self.travel, np.linspace(low, high, count + 2)[1:-1]))

    def knot_spacing(self) -> float:
        """The seconds between knots with which a cubic spline can follow this track."""
        for spacing in KNOT_SPACINGS:
            around = self.pixels_at(self.times[self.spaced_by_travel(1000), None] + spacing * np.arange(-2, 3))
            differences = np.linalg.norm(np.diff(around, 4, axis=1)[:, 0], axis=1)
            differences = differences[np.isfinite(differences)]
            is_fine = len(differences) and np.percentile(differences, 90) < MAX_FOURTH_DIFFERENCE * self.noise
            if is_fine or spacing < 1.5 * self.frame_seconds:
                break
        return spacing

    def _interpolated(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        found = np.stack([np.interp(times, self.times, axis) for axis in values.T], axis=-1)
        found[~self._is_joined[np.searchsorted(self.times, times)]] = np.nan
        return found

    def _longest_steps(self, pixels: np.ndarray) -> np.ndarray:
        """For each point, the pixels that the object can have moved in a frame."""
        steps = np.linalg.norm(np.diff(pixels, axis=0, prepend=pixels[:1]), axis=1)
        return np.asarray(JUMP * (median_filter(steps, 15, mode="mirror") + self.noise))

    def _doubtful_runs(self, is_jump: np.ndarray) -> np.ndarray:
        """`is_jump` is for the step before each point, and for one after the last."""
        edges = np.flatnonzero(~self._is_joined)
        seconds = self.times[edges[1:] - 1] - self.times[edges[:-1]]
        is_doubtful = (seconds < DOUBTFUL_SECONDS) & (is_jump[edges[:-1]] | is_jump[edges[1:]])
        # If most of a track is in such runs, it cannot do without them.
        return np.asarray(is_doubtful & (seconds[is_doubtful].sum() < seconds.sum() / 2))

    def _measure_motion(self) -> None:
        seconds = max(SPEED_SECONDS, self.frame_seconds)
        moves = self.pixels_at(self.times + seconds / 2) - self.pixels_at(self.times - seconds / 2)
        speeds = np.nan_to_num(np.linalg.norm(moves, axis=1) / seconds)
        is_moving = (speeds > 3 * self.noise / seconds) & ~self.is_doubtful
        if is_moving.sum() < MIN_POINTS:
            raise UselessTrack("the object hardly moves in it")
        # The limit keeps a run of wrong points from passing for most of the motion.
        speeds = np.minimum(speeds, np.percentile(speeds[is_moving], 80)) * is_moving
        self.travel = np.cumsum(speeds) * self.frame_seconds
        """Pixels along the track, up to each point."""
        spaced = self.spaced_by_travel(1000)
        self.centre = np.median(self.rays[spaced], axis=0)
        self.spread = float(np.median(np.linalg.norm(self.rays[spaced] - self.centre, axis=1)))
        """The median distance of the rays from their `centre`."""
        self.spread_pixels = self.spread * float(self.lens.matrix[0, 0])
        if self.spread_pixels < 5 * self.noise:
            raise UselessTrack("the object hardly moves in it, or its points are mostly noise")
        self.length = float(self.travel[-1]) / self.spread_pixels
        """The whole travel, in spreads."""
        self.time_scale = self.spread_pixels / float(np.median(speeds[spaced]))
        """The seconds in which the object moves by the spread."""


def _guessed_lens(size: Size) -> Intrinsics:
    matrix = np.diag([GUESSED_FOCAL_LENGTH * max(size)] * 2 + [1.0])
    matrix[:2, 2] = np.subtract(size, 1) / 2
    return Intrinsics((int(size[0]), int(size[1])), matrix, np.zeros(5))


def _in_order(times: np.ndarray, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The finite points in rising time, with one for each time."""
    is_finite = np.isfinite(times) & np.isfinite(pixels).all(axis=1)
    times, first = np.unique(times[is_finite], return_index=True)
    return times, pixels[is_finite][first]


def _require_enough(times: np.ndarray) -> None:
    if len(times) < MIN_POINTS:
        raise UselessTrack(f"it saw the object in {len(times)} frames, and {MIN_POINTS} are needed")


def _white_noise(pixels: np.ndarray) -> float:
    """The standard deviation, from the median size of the third differences, which smooth motion hardly enters."""
    return float(np.median(np.abs(np.diff(pixels, 3, axis=0))) / (0.6745 * np.sqrt(20)))

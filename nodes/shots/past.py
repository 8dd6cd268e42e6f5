"""The last few seconds: where the tracker saw balls, how the camera pointed, and small pictures to look again."""

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.kit.compiled import as_input
from nodes.messages import Pan, Track
from nodes.vision.boxes import has_area
from nodes.vision.circle_fit import fit_outline
from nodes.vision.lens import Lens, reproject
from nodes.vision.recent import RecentFrames
from nodes.vision.repeats import are_repeated

MAX_MOMENTS = 1500
"""Six seconds at 240 frames a second."""
MAX_PICTURES = 64
PICTURE_SECONDS = 0.024
"""The least real time between kept pictures, so that they reach back over a whole flight."""
BRIGHTNESS = 110.0
"""Grey levels: the mean brightness that is assumed for fitting outlines."""


@dataclass(eq=False)
class Moment:
    frame: int
    time: float
    pose: np.ndarray
    balls: dict[int, np.ndarray]
    """The circle of each id that the tracker saw."""
    picture: np.ndarray | None


class Fix(NamedTuple):
    """The ball at one moment, as a circle in the pose of the flight that it belongs to."""

    moment: Moment
    circle: np.ndarray
    sigma_scale: float = 1.0
    """Its error, as a multiple of the typical one."""

    @property
    def time(self) -> float:
        return self.moment.time


def table_of(fixes: Sequence[Fix]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The fixes' times, circles and error multiples, as arrays."""
    return (
        np.array([fix.moment.time for fix in fixes]),
        np.array([fix.circle for fix in fixes]),
        np.array([fix.sigma_scale for fix in fixes]),
    )


class Past:
    """`lens` belongs to the small pictures, and `scale` converts a track's pixels to theirs."""

    def __init__(self, lens: Lens, scale: float, pose: np.ndarray) -> None:
        self.lens = lens
        self._scale = scale
        self.moments: deque[Moment] = deque(maxlen=MAX_MOMENTS)
        self.pictured = RecentFrames[Moment](max_count=MAX_PICTURES)
        self.pose = pose
        self._tracks: list[Track] = []

    def add(
        self, frame: int, time: float, picture: np.ndarray, tracks: Sequence[Track], pan: Pan | None, playback: float
    ) -> Moment | None:
        """The new moment, or `None` for a frame that only repeats the last."""
        picture = as_input(picture.copy() if picture.flags.writeable else picture)
        if pan:
            self.pose = self.lens.turned(self.pose, Pan(pan.x * self._scale, pan.y * self._scale, pan.turn, pan.zoom))
        seen = [(track, box) for track in tracks if track.state == "tracking" and (box := track.box) and has_area(box)]
        before = self._tracks
        self._tracks = [track for track, _ in seen]
        if are_repeated(before, self._tracks):
            return None
        balls = {}
        for track, box in seen:
            x, y, radius = (side * self._scale for side in (*box.centre, (box.w + box.h) / 4))
            balls[track.id or 0] = self.refined(picture, np.array([x, y, radius]))
        moment = Moment(frame, time, self.pose, balls, None)
        self.moments.append(moment)
        if not self.pictured or (time - self.pictured[-1].time) * playback >= PICTURE_SECONDS:
            moment.picture = picture
            for evicted in self.pictured.add(time, moment):
                evicted.picture = None
        return moment

    def refined(self, picture: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """The circle that fits the ball's outline, from its rough x, y and radius in a small picture."""
        x, y, radius = pixels.tolist()
        return self.lens.circles(fit_outline(picture, x, y, radius, BRIGHTNESS)[:3])

    def before(self, time: float) -> Iterator[Moment]:
        """The latest first."""
        return (moment for moment in reversed(self.moments) if moment.time < time)

    def after(self, time: float) -> list[Moment]:
        return list(itertools.takewhile(lambda moment: moment.time > time, reversed(self.moments)))[::-1]

    def picture_near(self, time: float) -> Moment:
        return self.pictured[self.pictured.index_near(time)]


def sightings(moment: Moment, pose: np.ndarray) -> list[np.ndarray]:
    """The tracker's circles, in another pose."""
    return [reproject(circle, moment.pose, pose) for circle in moment.balls.values()]

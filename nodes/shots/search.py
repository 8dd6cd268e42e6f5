"""Searching for a known ball near a position: the pixels that have changed from the background to the ball's colour."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from engine.kit.compiled import fast_kernel
from engine.kit.ownership import freeze
from nodes.shots.past import BRIGHTNESS, Fix, Moment
from nodes.vision.circle_fit import fit_outline
from nodes.vision.lens import Lens, reproject

DARKEST = 0.45
"""The ball keeps its hue in shade and in sun, from this share of its brightness up to `BRIGHTEST`."""
BRIGHTEST = 1.3
NOISE = 14.0
"""Levels. A difference of this size may be noise."""
SLIP = 2
"""Pixels. The background may be misaligned by this much."""
FAINT_SCORE = 0.16
"""A disc's score is its share of ball pixels, less part of the share around it. A ball in a net needs this score."""
CLEAR_SCORE = 0.22
"""A ball in the open needs this score."""
OUTLINE_SCORE = 0.55
"""From this score on, its outline is fitted."""
OUTLINE_SIGMA_SCALE = 1.5
"""The error of such a fix, as a multiple of the tracker's."""
FAINT_SIGMA_SCALE = 3.0
"""The same for a fix with no outline."""
CLOSE_RADIUS = 7.0
"""Pixels. The picture is reduced until the ball has this radius, for a search close to a known place."""
WIDE_RADIUS = 4.0
"""The same for a wider search."""


def colour_of(fixes: list[Fix], pose: np.ndarray, lens: Lens) -> np.ndarray | None:
    """The ball's BGR colour in the first few of these fixes that still have their pictures."""
    colours: list[Sequence[float]] = []
    for moment, circle, sigma_scale in fixes:
        if len(colours) == 3:
            break
        if sigma_scale < FAINT_SIGMA_SCALE and moment.picture is not None:
            x, y, radius = lens.pixels(reproject(circle, pose, moment.pose)).tolist()
            side = max(round(min(radius, 64)), 1)
            colours.append(cv2.mean(cv2.getRectSubPix(moment.picture, (side, side), (x - 0.5, y - 0.5)))[:3])
    return np.median(colours, axis=0) if colours else None


class Search:
    """`background` is a moment at which the ball was somewhere else. Circles are in `pose`."""

    def __init__(self, lens: Lens, pose: np.ndarray, colour: np.ndarray, background: Moment) -> None:
        assert background.picture is not None
        self._lens = lens
        self._pose = pose
        self._colour = colour
        self._background = background.picture
        self._background_pose = background.pose

    def find(self, moment: Moment, near: np.ndarray, reach: float) -> Fix | None:
        """The ball within `reach` radii of a circle, with nothing like it around."""
        return next((fix for fix, _ in self.peaks(moment, near, reach, 1, alone=True)), None)

    def peaks(
        self, moment: Moment, near: np.ndarray, reach: float, count: int, alone: bool = False
    ) -> Iterator[tuple[Fix, float]]:
        """The likeliest places within `reach` radii of a circle, with their scores."""
        if moment.picture is None or self._lens.margin(here := reproject(near, self._pose, moment.pose)) < -1:
            return
        x, y, radius = self._lens.pixels(here).tolist()
        step = max(radius / (CLOSE_RADIUS if alone else WIDE_RADIUS), 1.0)
        half = math.ceil((reach + 2) * radius / step)
        window = _window(moment.picture, x, y, step, half)
        then = self._lens.pixels(reproject(near, self._pose, self._background_pose))
        background = _window(self._background, then[0], then[1], step, half + SLIP)
        left, top = (SLIP, SLIP) if moment.pose is self._background_pose else _least_different(window, background)
        votes, scores = self._scores(window, background, left, top, radius / step, alone)
        within = cv2.circle(np.zeros(votes.shape, np.uint8), (half, half), round(reach * radius / step), 1, cv2.FILLED)
        for _ in range(count):
            _, score, _, (column, row) = cv2.minMaxLoc(scores, within)
            if score < (CLEAR_SCORE if alone else FAINT_SCORE):
                return
            cv2.circle(within, (column, row), round(1.5 * radius / step), 0, cv2.FILLED)
            shown = self._lens.circles((then[0] + (column - half) * step, then[1] + (row - half) * step, radius))
            if self._lens.margin(shown) < 0:
                continue  # The background does not reach there.
            across, down = _centroid(votes, column, row, radius / step)
            found = x + (across - half) * step, y + (down - half) * step, radius
            if score > OUTLINE_SCORE:
                found = fit_outline(moment.picture, *found, BRIGHTNESS)[:3]
            circle = reproject(self._lens.circles(found), moment.pose, self._pose)
            yield Fix(moment, circle, OUTLINE_SIGMA_SCALE if score > OUTLINE_SCORE else FAINT_SIGMA_SCALE), score

    def _scores(
        self, window: np.ndarray, background: np.ndarray, left: int, top: int, radius: float, alone: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's vote, and the score of a disc there."""
        votes = np.empty(window.shape[:2], np.float32)
        _vote(window, background, left, top, self._colour, votes)
        inner, outer = (cv2.blur(votes, (2 * round(share * radius) + 1,) * 2) for share in (0.75, 1.7))
        around = 1.5 if alone else 1.0
        return votes, cv2.addWeighted(inner, 1 + around / 2, outer, -around, 0)


def warm_up() -> None:
    picture = np.zeros((4, 4, 3), np.uint8)
    votes = np.empty((4, 4), np.float32)
    _vote(picture, picture, 0, 0, np.ones(3), votes)
    _centroid(votes, 1, 1, 1.0)
    fit_outline(freeze(picture), 1.0, 1.0, 1.0, BRIGHTNESS)


def _window(picture: np.ndarray, x: float, y: float, step: float, half: int) -> np.ndarray:
    """A square round a point, of pixels that lie `step` apart."""
    return _sample(picture, x - half * step, y - half * step, step, (2 * half + 1, 2 * half + 1))


def _sample(picture: np.ndarray, left: float, top: float, step: float, size: tuple[int, int]) -> np.ndarray:
    transform = np.array([[step, 0, left - 0.5], [0, step, top - 0.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, transform, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _least_different(window: np.ndarray, background: np.ndarray) -> tuple[int, int]:
    greys = (cv2.cvtColor(each, cv2.COLOR_BGR2GRAY) for each in (background, window))
    left, top = cv2.minMaxLoc(cv2.matchTemplate(next(greys), next(greys), cv2.TM_SQDIFF))[2]
    return left, top


@fast_kernel
def _vote(
    window: np.ndarray, background: np.ndarray, left: int, top: int, colour: np.ndarray, votes: np.ndarray
) -> None:
    """From 0 to 1 for each pixel: how much better the ball's colour explains it than the background does."""
    strength = colour[0] ** 2 + colour[1] ** 2 + colour[2] ** 2 + 1
    for y in range(len(votes)):
        for x in range(votes.shape[1]):
            pixel = window[y, x]
            behind = background[top + y, left + x]
            light = (pixel[0] * colour[0] + pixel[1] * colour[1] + pixel[2] * colour[2]) / strength
            light = min(max(light, DARKEST), BRIGHTEST)
            from_ball = 0.0
            from_behind = 0.0
            for channel in range(3):
                from_ball += (pixel[channel] - light * colour[channel]) ** 2
                from_behind += (float(pixel[channel]) - float(behind[channel])) ** 2
            votes[y, x] = max(from_behind - 0.5 * from_ball, 0) / (from_behind + 0.5 * from_ball + 3 * NOISE**2)


@fast_kernel
def _centroid(votes: np.ndarray, column: int, row: int, radius: float) -> tuple[float, float]:
    total = 1e-6
    across = 0.0
    down = 0.0
    reach = math.ceil(1.2 * radius)
    for y in range(max(row - reach, 0), min(row + reach + 1, len(votes))):
        for x in range(max(column - reach, 0), min(column + reach + 1, votes.shape[1])):
            if (x - column) ** 2 + (y - row) ** 2 <= reach**2:
                total += votes[y, x]
                across += votes[y, x] * (x - column)
                down += votes[y, x] * (y - row)
    return column + across / total, row + down / total

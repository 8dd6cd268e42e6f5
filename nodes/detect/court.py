"""The court network: a small CenterNet of our own that finds rings and basketballs. `tools/hoops` trains it.

It sees a picture and its difference from an earlier one, so that motion helps wherever there is any.
"""

import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from engine.kit.compiled import as_input, kernel
from engine.kit.picture import Picture
from nodes.vision.inference import OnnxSession

WEIGHTS = Path(__file__).with_name("court.onnx")
STRIDE = 8
"""Pixels for each cell of the output."""
RING = 0
BALL = 6
"""The first output channel of each kind. It holds the logit of a centre, and `X`, `Y` and `WIDTH` count from it."""
X = 1
Y = 2
"""The offset from the cell's centre, in cells."""
WIDTH = 3
"""The logarithm of the width over `UNIT_WIDTH`."""
OPENNESS = 4
HAS_NET = 5
COVERED = 10
CHANNELS = 11
UNIT_WIDTH = 24.0
"""Pixels."""
PADDING = 128
"""The level that the network's input is measured from."""
CROP_RING_WIDTH = 30
"""Pixels. Most of its training was on rings of this width, to which the crops around a known hoop are scaled."""
MAX_PEAKS = 8
"""Of each kind, in one picture."""
MIN_SEPARATION = 0.7
"""Widths. A weaker peak that is nearer to a stronger one is of the same object."""
NEAR_SIDE = 96
"""Pixels. The side of the crop in which a known ball is sought."""
NEAR_RADIUS = 8.0
"""Pixels. The ball's radius in it."""
MIN_NEAR_SCORE = 0.4


class RingPeak(NamedTuple):
    x: float
    y: float
    width: float
    score: float
    openness: float
    """Its height over its width, which is the sine of the angle that it is seen at."""
    has_net: float
    """The probability that it has a net."""


class BallPeak(NamedTuple):
    x: float
    y: float
    width: float
    score: float
    covered: float
    """1 if a ring or a net hides a part of it, -1 if it hides a part of them, and 0 if they do not overlap."""


class CourtMaps:
    """The network's output for one picture. Peaks are in that picture's pixels, best first."""

    def __init__(self, image: np.ndarray, before: np.ndarray | None = None) -> None:
        """`image` is BGR. `before` is the same view a moment earlier."""
        self._maps = _session().run({"input": network_input(image, before)})[0][0]

    def rings(self, min_score: float) -> list[RingPeak]:
        return [
            RingPeak(*peak, min(max(values[OPENNESS], 0.0), 1.0), _sigmoid(values[HAS_NET]))
            for peak, values in self._peaks(RING, min_score)
        ]

    def balls(self, min_score: float) -> list[BallPeak]:
        return [BallPeak(*peak, 2 * _sigmoid(values[COVERED]) - 1) for peak, values in self._peaks(BALL, min_score)]

    def _peaks(self, first: int, min_score: float) -> list[tuple[tuple[float, float, float, float], list[float]]]:
        """Each local maximum's centre, width and score, with all the channels in its cell."""
        logits = self._maps[first]
        min_logit = math.log(min_score / (1 - min_score))
        cells = np.flatnonzero(logits >= np.maximum(cv2.dilate(logits, None), min_logit)).tolist()  # type: ignore[call-overload]
        peaks: list[tuple[tuple[float, float, float, float], list[float]]] = []
        for cell in sorted(cells, key=logits.item, reverse=True)[:MAX_PEAKS]:
            row, column = divmod(cell, logits.shape[1])
            values = self._maps[:, row, column].tolist()
            x = (column + 0.5 + values[first + X]) * STRIDE
            y = (row + 0.5 + values[first + Y]) * STRIDE
            if all(math.dist((x, y), other[:2]) >= MIN_SEPARATION * other[2] for other, _ in peaks):
                peaks.append(((x, y, UNIT_WIDTH * math.exp(values[first + WIDTH]), _sigmoid(values[first])), values))
        return peaks


def ball_near(picture: Picture, circle: Sequence[float], reach: float) -> BallPeak | None:
    """The best ball of about the size of an expected (x, y, radius), within `reach` radii of it."""
    x, y, radius = circle
    step = radius / NEAR_RADIUS
    left = x - step * NEAR_SIDE / 2
    top = y - step * NEAR_SIDE / 2
    for peak in CourtMaps(crop_of(picture, (left, top), step, NEAR_SIDE)).balls(MIN_NEAR_SCORE):
        ball = peak._replace(x=left + step * peak.x, y=top + step * peak.y, width=step * peak.width)
        if math.dist(ball[:2], (x, y)) < reach * radius and 1.2 < ball.width / radius < 3.2:
            return ball
    return None


def network_input(image: np.ndarray, before: np.ndarray | None) -> np.ndarray:
    """(1, 6, height, width): the colours and their change, with the sides padded to a multiple of two strides."""
    height, width = image.shape[:2]
    tensor = np.zeros((1, 6, height + -height % (2 * STRIDE), width + -width % (2 * STRIDE)), np.float32)
    _fill_input(as_input(image), as_input(image if before is None else before), tensor[0])
    return tensor


@kernel
def _fill_input(image: np.ndarray, before: np.ndarray, planes: np.ndarray) -> None:
    for y in range(len(image)):
        now = image[y].reshape(-1)
        then = before[y].reshape(-1)
        for x in range(image.shape[1]):
            for channel in range(3):
                level = np.float32(now[3 * x + channel])
                planes[channel, y, x] = level - np.float32(PADDING)
                planes[3 + channel, y, x] = level - np.float32(then[3 * x + channel])


def crop_of(picture: Picture, corner: tuple[float, float], step: float, side: int) -> np.ndarray:
    """A square of `side` pixels from this `corner` on, each of which spans `step` of the picture's pixels.

    What lies beyond the picture is the grey that the network takes for padding.
    """
    x, y = corner
    left = max(math.floor(x), 0)
    top = max(math.floor(y), 0)
    right = min(math.ceil(x + step * side), picture.size[0])
    bottom = min(math.ceil(y + step * side), picture.size[1])
    if min(right - left, bottom - top) < max(step, 1):
        return np.full((side, side, 3), PADDING, np.uint8)
    part = picture.part(left, top, right, bottom)
    # The warp samples only four pixels for each of its own, so a part that is far larger is reduced first.
    reduction = max(int(step), 1)
    if reduction > 1:
        part = cv2.resize(part, None, fx=1 / reduction, fy=1 / reduction, interpolation=cv2.INTER_AREA)
    across = (x - left + step / 2) / reduction - 0.5
    down = (y - top + step / 2) / reduction - 0.5
    matrix = np.array([[step / reduction, 0, across], [0, step / reduction, down]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(part, matrix, (side, side), flags=flags, borderValue=(PADDING,) * 3)


def warm_up() -> None:
    network_input(np.zeros((1, 1, 3), np.uint8), None)


@functools.cache
def _session() -> OnnxSession:
    return OnnxSession(WEIGHTS)


def _sigmoid(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2

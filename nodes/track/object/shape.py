"""The shape cue: the correlation filter's response, in the windows where the tracker has run it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from engine.kit.compiled import kernel
from nodes.track.cues.cue import Cue, Sighting
from nodes.track.object.features import describe
from nodes.track.object.template import Template
from nodes.track.poses import RADIUS, BoxSighting, X, Y, placed, sides
from nodes.track.view import View
from nodes.vision.pyramid import Pyramid

CELLS = 10
"""The filter has about this many cells along a side."""
CONTEXT = 1.25
"""It covers this many times the box's sides."""
MARGIN = 10
"""Cells. The background is learned this far around the object."""
WEIGHT = 27.0
"""Log odds per unit of response."""
NEUTRAL_RESPONSE = 0.11
"""This response is no evidence either way."""
UPDATE_SECONDS = 0.09
"""A new view is learned this often."""
CHANGING_SCORE = 4.0
"""Log odds. Under this score the object's appearance is changing, so a view is learned in every frame."""
AUGMENTATIONS = ((20, 0.0), (-20, 0.0), (0, 0.12), (8, 0.05), (-8, 0.05))
"""The rotations in degrees, and blurs in radii, with which the first view is augmented."""
_LEARNED = "weights", "views", "duals", "trust", "mean"


class SearchWindow(NamedTuple):
    pose: np.ndarray
    cell: tuple[float, float]
    response: np.ndarray


class ShapeCue(Cue):
    """Favours poses whose edges and colours are laid out like the object's. It scores only where `look` has run."""

    def __init__(self, stretch: float) -> None:
        stretch = min(max(stretch, 0.55), 1.8)
        self._rows = round(CELLS / stretch)
        self._columns = round(CELLS * stretch)
        self._template = Template(self._rows, self._columns, MARGIN)
        self._windows: list[SearchWindow] = []
        self._since_update = math.inf
        self._augmented: Iterator[np.ndarray | None] = iter(())

    def observe(self, view: View, camera: np.ndarray | None) -> None:
        self._pyramid = Pyramid(view.fine, view.coarse)
        self._windows = []
        self._fine = view.fine
        self._since_update += view.step

    def cell(self, pose: np.ndarray) -> tuple[float, float]:
        """A cell's width and height at this pose."""
        width, height = sides(pose)
        return CONTEXT * width / self._columns, CONTEXT * height / self._rows

    def look(self, pose: np.ndarray, reach: int) -> np.ndarray:
        """Run the filter to `reach` cells around a pose. Returns the grid of poses that it tried."""
        cell = self.cell(pose)
        steps = np.arange(-reach, reach + 1)
        self._windows.append(SearchWindow(pose, cell, self._template.respond(self._features(pose, reach))))
        return placed(pose, pose[X] + steps * cell[0], pose[Y] + steps * cell[1])

    def score(self, circles: np.ndarray) -> np.ndarray:
        best = np.zeros(len(circles))
        for pose, cell, response in self._windows:
            _read(response, pose, cell, circles, best)
        return WEIGHT * (best - NEUTRAL_RESPONSE)

    def learn(self, sighting: Sighting | None) -> None:
        # One per frame, so that the frame of a selection is not late.
        augmented = next(self._augmented, None)
        if augmented is not None:
            self._template.add(augmented)
        if not (isinstance(sighting, BoxSighting) and sighting.certain):
            return
        if self._since_update >= UPDATE_SECONDS or self.score(sighting.pose[None])[0] < CHANGING_SCORE:
            first = not self._template.trust.any()
            self._template.add(self._features(sighting.pose, MARGIN))
            self._since_update = 0.0
            if first:
                self._augmented = self._augment(self._fine, sighting.pose)

    def arrays(self) -> dict[str, np.ndarray]:
        """What has been learned, not copied."""
        return {name: getattr(self._template, name) for name in _LEARNED}

    def _augment(self, fine: np.ndarray, pose: np.ndarray) -> Iterator[np.ndarray | None]:
        """The first view rotated and blurred. Without these, the filter would overfit that one frame."""
        yield None  # A selection usually catches up by one frame in the same turn.
        window = np.array([[pose[X], pose[Y], *self.cell(pose)]])
        for degrees, blur in AUGMENTATIONS:
            turning = cv2.getRotationMatrix2D((pose[X] - 0.5, pose[Y] - 0.5), degrees, 1)
            image = cv2.warpAffine(fine, turning, fine.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
            side = 2 * round(blur * pose[RADIUS]) + 1
            image = cv2.blur(image, (side, side))
            yield describe(Pyramid(image), window, self._columns + 2 * MARGIN, self._rows + 2 * MARGIN)[0]

    def _features(self, pose: np.ndarray, reach: int) -> np.ndarray:
        window = np.array([[pose[X], pose[Y], *self.cell(pose)]])
        return describe(self._pyramid, window, self._columns + 2 * reach, self._rows + 2 * reach)[0]


@kernel
def _cubic(distance: float) -> float:
    """The bicubic interpolation kernel."""
    far = abs(distance)
    return (1.25 * far - 2.25) * far * far + 1 if far < 1 else -0.75 * (((far - 5) * far + 8) * far - 4)


@kernel
def _read(
    response: np.ndarray, pose: np.ndarray, cell: tuple[float, float], poses: np.ndarray, best: np.ndarray
) -> None:
    """Raise `best` to the response under each pose that is in the window and of about its size."""
    last = len(response) - 1
    for index in range(len(poses)):
        x = (poses[index, X] - pose[X]) / cell[0] + last / 2
        y = (poses[index, Y] - pose[Y]) / cell[1] + last / 2
        if not (-0.5 < x < last + 0.5 and -0.5 < y < last + 0.5 and 0.85 < poses[index, RADIUS] / pose[RADIUS] < 1.18):
            continue
        left = math.floor(x)
        top = math.floor(y)
        value = 0.0
        for row in range(top - 1, top + 3):
            line = 0.0
            for column in range(left - 1, left + 3):
                line += _cubic(x - column) * response[min(max(row, 0), last), min(max(column, 0), last)]
            value += _cubic(y - row) * line
        best[index] = max(best[index], value)

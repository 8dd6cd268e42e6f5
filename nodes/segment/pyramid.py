"""One segmentation problem at falling resolutions."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from engine.kit.compiled import kernel


@dataclass(frozen=True, eq=False)
class Level:
    """Masks here are `uint8`, 255 or 0. A cell is painted if any of its pixels is, so thin strokes survive."""

    image: np.ndarray
    inside: np.ndarray
    kept: np.ndarray | None
    dropped: np.ndarray | None
    prior: np.ndarray | None

    @property
    def size(self) -> tuple[int, int]:
        return self.inside.shape[1], self.inside.shape[0]

    def shrunk(self, factor: float) -> "Level":
        size = max(round(self.size[0] / factor), 1), max(round(self.size[1] / factor), 1)

        def painted(strokes: np.ndarray | None) -> np.ndarray | None:
            return None if strokes is None else above(cv2.resize(strokes, size, interpolation=cv2.INTER_AREA), 0)

        # Up to a factor of about two, linear interpolation averages as well as INTER_AREA, and is much faster.
        return Level(
            cv2.resize(self.image, size),
            above(cv2.resize(self.inside, size), 127),
            painted(self.kept),
            painted(self.dropped),
            None if self.prior is None else cv2.resize(self.prior, size),
        )

    def undecided(self) -> np.ndarray:
        """The cells that a cut may label."""
        if self.kept is None or self.dropped is None:
            return self.inside
        return self.inside & ~(self.kept ^ self.dropped)

    def obey(self, labels: np.ndarray) -> np.ndarray:
        """`labels`, corrected by the box and the strokes. A cell with both kinds of stroke is left to a finer level."""
        labels = labels & self.undecided()
        return labels if self.kept is None or self.dropped is None else labels | (self.kept & ~self.dropped)

    def colours(self, pixels: np.ndarray) -> np.ndarray:
        """The colours at flat indices, one to a column."""
        return _columns(self.image.reshape(-1, 3), pixels)


@kernel
def _columns(colours: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    points = np.empty((3, len(pixels)), np.float32)
    for i in range(len(pixels)):
        for channel in range(3):
            points[channel, i] = colours[pixels[i], channel]
    return points


def above(values: np.ndarray, threshold: int) -> np.ndarray:
    return cv2.threshold(values, threshold, 255, cv2.THRESH_BINARY)[1]


def pyramid(full: Level, coarse_nodes: int) -> list[Level]:
    """Levels from about `coarse_nodes` cells up to `full`."""
    levels = [full]
    while (factor := math.sqrt(levels[-1].inside.size / coarse_nodes)) > 1.15:
        levels.append(levels[-1].shrunk(factor if factor < 2.4 else 2))
        if levels[-1].size == levels[-2].size:
            break
    return levels[::-1]

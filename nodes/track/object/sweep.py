"""The search of the whole picture, at a fixed cost per frame."""

import math

import numpy as np

from nodes.track.cues.cue import Scorer
from nodes.track.object.candidates import climb, peaks
from nodes.track.object.shape import ShapeCue
from nodes.track.poses import RADIUS, placed

SIZES = (1.0, 0.78, 1.0, 1.28, 1.0, 0.6, 1.0, 1.65)
"""The radii that are tried in turn, as multiples of the last one."""
ANY_SIZES = (1.0, 0.5, 2.0, 0.79, 1.26, 0.63, 1.59, 0.42, 2.4)
"""The same for an object that has not been seen in this run, whose distance is unknown."""
TILE_REACH = 14
"""Cells from a tile's middle to its edge."""
SPOT_REACH = 3
"""Cells that are searched around a promising spot."""
SPOTS = 4
"""The spots that are searched in one frame."""
MAX_POINTS = 3000
"""The grid points at which the quick cues are scored."""


class Sweep:
    """Alternates between the spots that the quick cues favour and the next tile of the picture, in case those cues are
    wrong.
    """

    def __init__(self) -> None:
        self.knows_size = True
        self._frames = 0
        self._tile = 0
        self._rounds = 0

    def search(self, pose: np.ndarray, shape: ShapeCue, quick: Scorer, size: tuple[int, int]) -> list[np.ndarray]:
        """Grids of poses at which `shape` has now looked, in a picture of this width and height."""
        self._frames += 1
        if self._frames % 2:
            spots = self._spots(self._sized(pose, self._frames // 2), quick, size)
            if not self.knows_size:
                spots = np.array([_best_sized(spot, pose, quick) for spot in spots])
            return [shape.look(spot, SPOT_REACH) for spot in spots]
        return [shape.look(self._next_tile(self._sized(pose, self._rounds), shape, size), TILE_REACH)]

    def _spots(self, pose: np.ndarray, quick: Scorer, size: tuple[int, int]) -> np.ndarray:
        stride = max(pose[RADIUS] / 2, math.sqrt(size[0] * size[1] / MAX_POINTS))
        xs, ys = (np.arange(min(stride, side) / 2, side, stride) for side in size)
        grid = placed(pose, xs, ys)
        found = peaks(grid, quick(grid.reshape(-1, 4)), 4 * SPOTS)
        # The best always, and the runners-up in turn.
        return np.concatenate([found[:1], np.roll(found[1:], (1 - SPOTS) * (self._frames // 2), axis=0)[: SPOTS - 1]])

    def _next_tile(self, pose: np.ndarray, shape: ShapeCue, size: tuple[int, int]) -> np.ndarray:
        columns, rows = (
            math.ceil(side / (2 * TILE_REACH * cell)) for side, cell in zip(size, shape.cell(pose), strict=True)
        )
        row, column = divmod(self._tile % (columns * rows), columns)
        self._tile += 1
        if self._tile >= columns * rows:
            self._tile = 0
            self._rounds += 1
        return np.array([(column + 0.5) * size[0] / columns, (row + 0.5) * size[1] / rows, *pose[RADIUS:]])

    def _sized(self, pose: np.ndarray, turn: int) -> np.ndarray:
        sizes = SIZES if self.knows_size else ANY_SIZES
        return pose * np.array([1, 1, sizes[turn % len(sizes)], 1])


def _best_sized(spot: np.ndarray, pose: np.ndarray, quick: Scorer) -> np.ndarray:
    """The pose near a spot, of any size, that the quick cues favour."""
    trials = np.tile(spot, (len(ANY_SIZES), 1))
    trials[:, RADIUS] = np.multiply(ANY_SIZES, pose[RADIUS])
    return np.asarray(climb(trials, quick)[0][0])

"""The flight cue: an isolated moving patch on a smooth, fast path. It finds a ball that is too dark or grey for the
colour cue.
"""

import math

import numpy as np

from engine.kit.compiled import kernel
from nodes.track import rivals
from nodes.track.ball.heads import NO_HEADS, PathHeads
from nodes.track.ball.proposals import blob_seeds
from nodes.track.cues.cue import Sighting
from nodes.track.cues.sampling import contrast
from nodes.track.view import View
from nodes.vision.similarity import Similarity

MIN_ISOLATED_CHANGE = 0.3
"""A patch's mean change, from 0 to 1, after the weighted change around it is subtracted."""
AROUND_WEIGHT = -1.0
"""The weight on the change just outside the patch."""
FURTHER_WEIGHT = -2.0
"""The weight on the change twice as far out, where a limb has the rest of its body."""
MAX_CHROMA = 40
"""Levels between the highest and lowest channel. A more colourful patch is left to the colour cue."""
PATCH_ODDS = 2.0
"""The log odds that each patch has in the path search."""
MAX_LOG_ODDS = 7.0
"""The most that this cue adds."""
POSITION_STD = 0.7
"""Radii: the standard deviation of a circle around a path's head."""
FULL_WEIGHT_RADIUS = 5.0
"""Pixels. A smaller patch counts less, since it may be a bird or a ball on another court."""
PATH_SCALE = 2
"""Paths are searched at twice the view's size, which is the size that the search's pixel constants are set for."""


class FlightCue:
    """Links colourless moving patches into paths. It is switched off while the other cues hold the ball."""

    def __init__(self) -> None:
        self._paths: PathHeads | None = None
        self.heads = NO_HEADS
        self.is_resting = False

    def observe(self, view: View, change: np.ndarray, camera: Similarity | None) -> None:
        patches = np.ascontiguousarray(blob_seeds(change, min_response=MIN_ISOLATED_CHANGE))
        further = contrast(change, patches * (1, 1, 2), 0.0, FURTHER_WEIGHT, 0.0)
        patches = patches[contrast(change, patches, 1.0, AROUND_WEIGHT, 0.0) + further > MIN_ISOLATED_CHANGE]
        self._paths = self._paths or PathHeads()
        movement = camera.scaled(PATH_SCALE) if camera else None
        self.heads = self._paths.after(_colourless(patches, view.coarse), movement, view.step, 1 / PATH_SCALE)

    def learn(self, sighting: Sighting | None) -> None:
        self.is_resting = bool(sighting and sighting.proven)
        if sighting and self.is_resting and len(self.heads):
            self.is_resting = _support(self.heads, sighting.x, sighting.y, sighting.radius) < 1
        if self.is_resting:
            self._paths = None
            self.heads = NO_HEADS


@kernel
def _colourless(patches: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """The patches with little colour, as rows of `rivals` at `PATH_SCALE`."""
    found = np.zeros((len(patches), rivals.COLUMNS))
    count = 0
    for x, y, radius in patches:
        pixel = coarse[int(y / 2), int(x / 2)]
        if max(pixel[0], pixel[1], pixel[2]) - min(pixel[0], pixel[1], pixel[2]) <= MAX_CHROMA:
            row = found[count]
            count += 1
            row[rivals.X] = PATH_SCALE * x
            row[rivals.Y] = PATH_SCALE * y
            row[rivals.W] = PATH_SCALE * 2 * radius
            row[rivals.H] = PATH_SCALE * 2 * radius
            row[rivals.ODDS] = PATCH_ODDS
            row[rivals.TRUST] = rivals.UNTRUSTED
    return found[:count]


@kernel
def add_flight(scores: np.ndarray, circles: np.ndarray, heads: np.ndarray) -> None:
    """Favour circles at the head of a path."""
    for index in range(len(circles) if len(heads) else 0):
        scores[index] += _support(heads, circles[index, 0], circles[index, 1], circles[index, 2])


@kernel
def _support(heads: np.ndarray, x: float, y: float, radius: float) -> float:
    best = 0.0
    for head in heads:
        distance_sq = (x - head[0]) ** 2 + (y - head[1]) ** 2 + (radius - head[2]) ** 2
        weight = min(head[5], MAX_LOG_ODDS) * min((head[2] / FULL_WEIGHT_RADIUS) ** 2, 1.0)
        best = max(best, weight * math.exp(-distance_sq / (POSITION_STD * head[2]) ** 2 / 2))
    return best

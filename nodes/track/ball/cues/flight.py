"""Flight: a lone patch of movement on a smooth, fast path, for a ball too dark or grey for its colour to tell."""

import math

import numpy as np

from engine.kit.compiled import kernel
from nodes.track import rivals
from nodes.track.ball.heads import NO_HEADS, Heads
from nodes.track.ball.proposals import blob_seeds
from nodes.track.cues.cue import Sighting
from nodes.track.cues.sampling import contrast
from nodes.track.view import View
from nodes.vision.similarity import Similarity

# How much movement a patch must hold, after these multiples of that around it and twice as far out.
LONE = 0.3
AROUND = -1.0
FURTHER = -2.0
# A thing whose channels differ by more levels than this has a colour, and is judged by that.
MAX_CHROMA = 40
PATCH_ODDS = 2.0
BEST = 7.0
TOLERANCE = 0.7
# Under this radius, in pixels, a patch is more likely a bird or a ball on another court.
AMPLE = 5.0
PATH_SCALE = 2
"""Paths are searched at twice the view's size, which is the size that the search's pixel constants are set for."""


class FlightCue:
    """Links colourless moving patches. It rests, and is shown nothing, while a ball is seen without it."""

    def __init__(self) -> None:
        self._paths: Heads | None = None
        self.heads = NO_HEADS
        self.is_resting = False

    def observe(self, view: View, change: np.ndarray, camera: Similarity | None) -> None:
        patches = np.ascontiguousarray(blob_seeds(change, least=LONE))
        further = contrast(change, patches * (1, 1, 2), 0.0, FURTHER, 0.0)
        patches = patches[contrast(change, patches, 1.0, AROUND, 0.0) + further > LONE]
        self._paths = self._paths or Heads()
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
    """As rivals, at twice the view's size."""
    found = np.zeros((len(patches), rivals.COLUMNS))
    count = 0
    for x, y, radius in patches:
        pixel = coarse[int(y / 2), int(x / 2)]
        if max(pixel[0], pixel[1], pixel[2]) - min(pixel[0], pixel[1], pixel[2]) <= MAX_CHROMA:
            row = found[count]
            count = count + 1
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
        misfit = (x - head[0]) ** 2 + (y - head[1]) ** 2 + (radius - head[2]) ** 2
        weight = min(head[5], BEST) * min((head[2] / AMPLE) ** 2, 1.0)
        best = max(best, weight * math.exp(-misfit / (TOLERANCE * head[2]) ** 2 / 2))
    return best

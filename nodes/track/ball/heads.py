"""Where the best paths so far end, for the cues that go by how a thing moves."""

import numpy as np

from engine.kit.compiled import kernel
from nodes.track import chains
from nodes.track.ball.proposals import MIN_RADIUS
from nodes.track.rivals import W, X, Y
from nodes.vision.similarity import IDENTITY, Similarity

ROOM = 2048
# The log odds at the head of a path that only just keeps up with the best story so far, and the most.
LEVEL = 5.0
BEST = 9.0
NO_HEADS = np.empty((0, 6))
"""Rows of (x, y, radius, vx, vy, log odds), in the view's pixels and seconds."""


class Heads:
    def __init__(self) -> None:
        self._clock = chains.Clock()
        self._chains = chains.Chains(ROOM)

    def after(self, rivals: np.ndarray, camera: Similarity | None, step: float, scale: float) -> np.ndarray:
        """Take one more frame. `scale` leads from the pixels of the rivals and the camera's map to the view's."""
        self._chains.add(rivals, self._clock.advance(step), camera or IDENTITY)
        return _heads(*self._chains.newest(), scale, self._clock.rate)


@kernel
def _heads(links: np.ndarray, leads: np.ndarray, scale: float, rate: float) -> np.ndarray:
    heads = np.empty((len(links), 6))
    count = 0
    for at, link in enumerate(links):
        if link[chains.SEEN] > 1 and LEVEL + leads[at] > 0:
            head = heads[count]
            count = count + 1
            head[0] = link[X] * scale
            head[1] = link[Y] * scale
            head[2] = max(link[W] / 2 * scale, MIN_RADIUS)
            head[3] = link[chains.VX] * scale * rate
            head[4] = link[chains.VY] * scale * rate
            head[5] = min(LEVEL + leads[at], BEST)
    return heads[:count]

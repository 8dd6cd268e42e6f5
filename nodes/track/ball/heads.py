"""Where the best paths so far end, for the cues that go by how a thing moves."""

import numpy as np

from engine.kit.compiled import kernel
from nodes.track import chains
from nodes.track.ball.proposals import LEAST_RADIUS
from nodes.track.rivals import W, X, Y

ROOM = 2048
# The log odds at the head of a path that only just keeps up with the best story so far, and the most.
LEVEL, BEST = 5.0, 9.0
NO_HEADS = np.empty((0, 6))
"""Rows of (x, y, radius, vx, vy, log odds), in the view's pixels and seconds."""


class Heads:
    def __init__(self) -> None:
        self._clock, self._chains = chains.Clock(), chains.Chains(ROOM)

    def after(self, rivals: np.ndarray, camera: np.ndarray | None, step: float, scale: float) -> np.ndarray:
        """Take one more frame. `scale` leads from the pixels of the rivals and the camera's map to the view's."""
        movement = () if camera is None else (complex(*camera[:, 0]), complex(*camera[:, 2]))
        self._chains.add(rivals, self._clock.advance(step), *movement)
        return _heads(*self._chains.newest(), scale, self._clock.rate)


@kernel
def _heads(links: np.ndarray, leads: np.ndarray, scale: float, rate: float) -> np.ndarray:
    heads, count = np.empty((len(links), 6)), 0
    for at, link in enumerate(links):
        if link[chains.SEEN] > 1 and LEVEL + leads[at] > 0:
            head, count = heads[count], count + 1
            head[0], head[1], head[2] = link[X] * scale, link[Y] * scale, max(link[W] / 2 * scale, LEAST_RADIUS)
            head[3], head[4] = link[chains.VX] * scale * rate, link[chains.VY] * scale * rate
            head[5] = min(LEVEL + leads[at], BEST)
    return heads[:count]

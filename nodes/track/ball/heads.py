"""The heads of the best paths so far, for the cues that judge an object by its motion."""

import numpy as np

from engine.kit.compiled import kernel
from nodes.track import chains
from nodes.track.ball.proposals import MIN_RADIUS
from nodes.track.rivals import W, X, Y
from nodes.vision.similarity import IDENTITY, Similarity

CAPACITY = 2048
"""The links that the path search keeps."""
BASE_LOG_ODDS = 5.0
"""The log odds at the head of a path that only equals the best earlier hypothesis."""
MAX_LOG_ODDS = 9.0
NO_HEADS = np.empty((0, 6))
"""Rows of (x, y, radius, vx, vy, log odds), in the view's pixels and seconds."""


class PathHeads:
    def __init__(self) -> None:
        self._clock = chains.Clock()
        self._chains = chains.PathSearch(CAPACITY)

    def after(self, rivals: np.ndarray, camera: Similarity | None, step: float, scale: float) -> np.ndarray:
        """Add one frame's candidates, and return the heads. `scale` converts the pixels of `rivals` and `camera` to the
        view's.
        """
        self._chains.add(rivals, self._clock.advance(step), camera or IDENTITY)
        return _heads(*self._chains.newest(), scale, self._clock.rate)


@kernel
def _heads(links: np.ndarray, margins: np.ndarray, scale: float, rate: float) -> np.ndarray:
    heads = np.empty((len(links), 6))
    count = 0
    for at, link in enumerate(links):
        if link[chains.SEEN] > 1 and BASE_LOG_ODDS + margins[at] > 0:
            head = heads[count]
            count += 1
            head[0] = link[X] * scale
            head[1] = link[Y] * scale
            head[2] = max(link[W] / 2 * scale, MIN_RADIUS)
            head[3] = link[chains.VX] * scale * rate
            head[4] = link[chains.VY] * scale * rate
            head[5] = min(BASE_LOG_ODDS + margins[at], MAX_LOG_ODDS)
    return heads[:count]

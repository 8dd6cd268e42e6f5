"""Share the candidates among several balls, so that no two follow the same one."""

import math
from collections.abc import Sequence

import numpy as np

from nodes.track.ball.path import KalmanPath

# In radii: how far from its prediction a ball may claim, besides two frames' travel, and the miss that costs one unit.
REACH = 1.5
NEW_REACH = 4.0
MISS = 0.25
# Centres nearer than this share of the larger radius are one ball.
SAME = 0.6


def claim(
    paths: Sequence[KalmanPath | None], candidates: np.ndarray, scores: np.ndarray, step: float
) -> dict[int, int]:
    """The candidate that each followed ball takes for its own, by their numbers. The best fits choose first."""
    bids = []
    for ball, path in enumerate(paths):
        if path:
            x, y, vx, vy = path.state
            misses = np.linalg.norm(candidates - (x, y, path.radius), axis=1) / path.radius
            reach = (REACH if path.settled else NEW_REACH) + 2 * math.hypot(vx, vy) * step / path.radius
            near = np.flatnonzero((misses < reach) & (scores > 0))
            bids += [(misses[at] / MISS - scores[at] / 2, ball, at) for at in near.tolist()]
    claims: dict[int, int] = {}
    for _, ball, at in sorted(bids):
        if ball not in claims and not any(_same(candidates[at], candidates[other]) for other in claims.values()):
            claims[ball] = at
    return claims


def clear_of(candidates: np.ndarray, circles: Sequence[np.ndarray]) -> np.ndarray:
    """Which candidates lie mostly outside all of these circles."""
    clear = np.ones(len(candidates), bool)
    for x, y, radius in circles:
        clear &= np.hypot(candidates[:, 0] - x, candidates[:, 1] - y) > 0.75 * (candidates[:, 2] + radius)
    return clear


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    larger = max(one[2], other[2])
    smaller = min(one[2], other[2])
    return bool(math.dist(one[:2], other[:2]) < SAME * larger + (larger - smaller))

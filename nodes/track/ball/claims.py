"""Data association for several balls: a greedy assignment of candidates, so that no two balls follow the same one."""

import math
from collections.abc import Sequence

import numpy as np

from nodes.track.ball.path import KalmanPath

GATE_RADII = 1.5
"""A ball may claim a candidate this far from its prediction, plus two frames' travel."""
NEW_GATE_RADII = 4.0
"""The same for a ball whose Kalman filter has not settled."""
DISTANCE_UNIT = 0.25
"""Radii. This distance from the prediction costs as much as two units of log odds."""
SAME_BALL_SHARE = 0.6
"""Circles whose centres are nearer than this share of the larger radius are one ball."""


def claim(
    paths: Sequence[KalmanPath | None], candidates: np.ndarray, scores: np.ndarray, step: float
) -> dict[int, int]:
    """The index of the candidate that each tracked ball takes, by the ball's index. The best fits choose first."""
    costs = []
    for ball, path in enumerate(paths):
        if path:
            x, y, vx, vy = path.state
            distances = np.linalg.norm(candidates - (x, y, path.radius), axis=1) / path.radius
            gate = (GATE_RADII if path.settled else NEW_GATE_RADII) + 2 * math.hypot(vx, vy) * step / path.radius
            near = np.flatnonzero((distances < gate) & (scores > 0))
            costs += [(distances[at] / DISTANCE_UNIT - scores[at] / 2, ball, at) for at in near.tolist()]
    claims: dict[int, int] = {}
    for _, ball, at in sorted(costs):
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
    return bool(math.dist(one[:2], other[:2]) < SAME_BALL_SHARE * larger + (larger - smaller))

"""What the court network would report of a simulated attempt, with its errors, gaps and false sightings."""

import math
from typing import NamedTuple

import numpy as np

from nodes.shots.passage import COVERED, SIZE, WINDOW, X, Y
from tools.hoops.physics import STEP, Equipment
from tools.hoops.view import BALL_RADIUS, BOARD_Z, RING_RADIUS, View, circle

NEAR_MISS = 0.55
"""Metres from the ring's centre. A ball that comes this near was put to the ring, even if it touches nothing."""
_RING = circle(np.linspace(0, 2 * math.pi, 20, endpoint=False))
_NET_SHARES = np.repeat([0.25, 0.5, 0.75, 1.0], 10)
_NET_ANGLES = np.arange(len(_NET_SHARES)) * 0.66


class Observed(NamedTuple):
    """The first three are as `passage.features` takes them."""

    sightings: np.ndarray
    openness: float
    has_net: float
    shows_arrival: bool
    """Whether the ball reached the hoop between its first and its last sighting, or just after."""


def observe(path: np.ndarray, view: View, equipment: Equipment, random: np.random.Generator) -> Observed:
    path = _maybe_caught(path, random)
    positions, times, steps = _sampled(path, random)
    projected = view.project(positions)
    overlap = _overlap(projected, view, equipment)
    count = len(times)
    rows = np.column_stack([times, projected, overlap])
    rows[:, X : Y + 1] += random.normal(0, random.uniform(0.008, 0.04), (count, 2)) * (1 + (overlap[:, None] > 0))
    # A box around the ring, whether a user's or the network's, often takes in a part of its bracket.
    bracket = float(view.project(np.array([0, 0, BOARD_Z]))[0])
    overhang = math.copysign(max(abs(bracket) - 0.5, 0), bracket) * min(max(random.uniform(-0.4, 1.2), 0), 1)
    scale = random.normal(0, 0.06) - math.log1p(abs(overhang))
    rows[:, X : Y + 1] += random.normal((-overhang / 2, 0), (0.05, 0.06))
    rows[:, X : Y + 1] *= math.exp(scale)
    size_errors = random.normal(0, random.uniform(0.02, 0.08), count) + random.normal(0, 0.06) * (overlap > 0)
    rows[:, SIZE] *= np.exp(size_errors + scale + random.normal(0.02, 0.08))
    # In a small or blurred picture the cords do not show, and the network then guesses with some bias.
    clarity = min(random.uniform(-0.2, 1.6), 1.0)
    guess = random.normal(0, 0.35) + random.normal(0, 0.35, count)
    rows[:, COVERED] = (max(clarity, 0) * overlap + guess * np.where(overlap, 1.2 - 0.6 * clarity, 0.3)).clip(-1, 1)
    is_false = random.random(count) < random.choice([0, 0, 0.02, 0.06])
    rows[is_false, X : Y + 1] += random.normal(0, 0.25, (is_false.sum(), 2))

    # The picture's edge may cut the window short on any side.
    left, top, right, bottom = np.where(random.random(4) < 0.25, random.uniform(0.3, 1, 4), 1) * WINDOW
    is_seen = (left < rows[:, X]) & (rows[:, X] < right) & (top < rows[:, Y]) & (rows[:, Y] < bottom)
    is_seen &= random.random(count) > np.where(overlap > 0, 0.9 * random.random() ** 2.5, 0.25 * random.random() ** 3)
    if random.random() < 0.6:
        is_seen &= ~_is_behind_board(positions, view, equipment)
    if random.random() < 0.25:
        is_seen[random.integers(count) :] = False
    if random.random() < 0.2:
        is_seen[: random.integers(count)] = False
    seen = path[steps[is_seen][0] : steps[is_seen][-1] + round(0.07 / STEP)] if is_seen.any() else path[:0]
    openness = min(max(abs(math.sin(view.elevation)) + random.normal(0, 0.06), 0), 1)
    has_net = (1 + math.tanh(random.normal(1.6 if equipment.net_length else -1.0, 1.0))) / 2
    return Observed(rows[is_seen], openness, has_net, _reaches_hoop(seen, equipment))


def _reaches_hoop(path: np.ndarray, equipment: Equipment) -> bool:
    """Whether the ball comes near to the ring and turns away again, or touches the ring or the board."""
    if not len(path):
        return False
    distances = np.linalg.norm(path, axis=1)
    x, y, z = path.T
    is_on_board = (
        (np.abs(z - BOARD_Z) < 1.05 * BALL_RADIUS) & (np.abs(x) < equipment.board_half_width) & (np.abs(y - 0.4) < 0.5)
    )
    is_approach_seen = distances[0] > distances.min() + 0.1
    return bool(distances.min() < (NEAR_MISS if is_approach_seen else RING_RADIUS) or is_on_board[1:].any())


def _maybe_caught(path: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Now and then a player takes the ball on its way down, and moves it."""
    above = np.flatnonzero(path[:, 1] > random.uniform(-1.3, -0.6))
    if random.random() > 0.2 or not len(above):
        return path
    caught = path[: above[-1] + 1]
    return np.vstack([caught, caught[-1] + np.arange(240)[:, None] * STEP * random.normal((0, -1, 0), 1.2)])


def _sampled(path: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Positions, their frames' times, and their steps. Converted clips have uneven frames, and slow motion may ramp."""
    interval = 1 / random.choice([12, 15, 15, 24, 30, 30, 30, 40, 60])
    times = np.arange(random.random() * interval, len(path) * STEP, interval)
    true_times = times + random.uniform(-1, 1, len(times)) * interval * random.choice([0, 0, 0.1, 0.35, 0.55])
    if random.random() < 0.1:
        times = np.cumsum(np.exp(np.linspace(0, random.normal(0, 1), len(times))))
    steps = (true_times / STEP).astype(int).clip(0, len(path) - 1)
    return path[steps], times, steps


def _overlap(projected: np.ndarray, view: View, equipment: Equipment) -> np.ndarray:
    """1 where the ring or the net hides a part of the ball, -1 where the ball only hides them, and otherwise 0."""
    radii = equipment.net_mouth + (RING_RADIUS - equipment.net_mouth) * (1 - _NET_SHARES) ** 1.5
    net = circle(_NET_ANGLES, radii, -equipment.net_length * _NET_SHARES)
    hoop = view.project(np.vstack([_RING, net]) if equipment.net_length else _RING)
    distances = np.hypot(projected[:, :1] - hoop[:, 0], projected[:, 1:2] - hoop[:, 1])
    touches = distances < 0.85 * BALL_RADIUS / (2 * RING_RADIUS) * projected[:, 2:]
    return np.where((touches & (hoop[:, 2] > projected[:, 2:])).any(axis=1), 1.0, -1.0 * touches.any(axis=1))


def _is_behind_board(positions: np.ndarray, view: View, equipment: Equipment) -> np.ndarray:
    camera = -view.distance * view.axes[2]
    share = (BOARD_Z - camera[2]) / (positions[:, 2] - camera[2] + 1e-9)
    x, y, _ = (camera + share[:, None] * (positions - camera)).T
    return (share > 0) & (share < 1) & (np.abs(x) < equipment.board_half_width) & (y > -0.15) & (y < 0.9)

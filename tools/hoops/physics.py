"""A simulated attempt: a rigid ball against the ring and the board, and a net that is a spring and a damper."""

import math
from typing import NamedTuple

import numpy as np

from engine.kit.compiled import kernel
from tools.hoops.view import BALL_RADIUS, BOARD_Z, RING_RADIUS, View

GRAVITY = 9.81
STEP = 1 / 480
"""Seconds."""
MAX_STEPS = 2400
STEEL_RADIUS = 0.009
LOWEST = -1.8
"""Metres. The simulation ends when the ball has fallen to this height."""


class Equipment(NamedTuple):
    """Lengths are in metres, stiffness is per second squared, and damping is per second."""

    ring_restitution: float
    board_restitution: float
    tangential_share: float
    """The share of its tangential velocity that the ball keeps in a bounce."""
    board_half_width: float
    net_length: float
    """0 if there is no net."""
    net_mouth: float
    net_stiffness: float
    net_damping: float
    net_drag: float
    """The vertical damping within the net. A chain has little, and a new cord net a lot."""

    @classmethod
    def random(cls, random: np.random.Generator) -> "Equipment":
        stiffness, damping, drag = np.exp(random.uniform(np.log((15, 1.5, 1)), np.log((900, 25, 45))))
        length = random.uniform(0.3, 0.55) * (random.random() > 0.1)
        bounces = random.uniform((0.3, 0.5, 0.65, 0.55), (0.75, 0.85, 1.0, 0.92))
        return cls(*bounces, length, random.uniform(0.08, 0.16), stiffness, damping, drag)


def random_attempt(random: np.random.Generator, equipment: Equipment) -> tuple[np.ndarray, bool]:
    """The ball's position at each step of a jump shot, a lay-up or a dunk, and whether it went in."""
    kind = random.random()
    bearing = math.radians(random.uniform(-100, 100))
    outwards = np.array([math.sin(bearing), 0, math.cos(bearing)])
    target = random.normal(0, random.choice([0.07, 0.13, 0.2, 0.35], p=[0.25, 0.35, 0.3, 0.1]), 3) * (1, 0, 1)
    if random.random() < 0.3:  # A bank shot aims at the ring's mirror image in the board.
        target[2] += random.uniform(1.2, 2.8) * (BOARD_Z + BALL_RADIUS)
    distance = random.uniform(1.5, 7.5) if kind < 0.6 else random.uniform(0.45, 1.8)
    start = distance * outwards + (0, random.uniform(-1.4, -0.3), 0)
    apex = random.uniform(0.15, 0.9) + distance * random.uniform(0.03, 0.2)
    rise = math.sqrt(2 * GRAVITY * (apex - start[1]))
    seconds = (rise + math.sqrt(2 * GRAVITY * apex)) / GRAVITY
    velocity = (target - start) / seconds
    velocity[1] = rise
    carried = np.empty((0, 3))
    if kind > 0.94:
        start = 0.6 * target * (1, 0, 0.5) + 0.1 * outwards + (0, random.uniform(0.18, 0.35), 0)
        velocity = random.uniform(1, 6) * (np.array([0, -1, 0]) - random.uniform(0, 0.5) * outwards)
        left = np.linspace(1, 0, round(random.uniform(0.3, 0.6) / STEP))[:, None]
        carried = start + left * outwards - left**2 * (0, 1.2, 0)
    path, is_made = _simulate(start, velocity, random.normal(0, 0.35, 3), equipment)
    return np.vstack([carried, path]), is_made


def random_bystander(random: np.random.Generator, view: View) -> np.ndarray:
    """The path of a ball that has nothing to do with the hoop, but passes it in the picture.

    It flies or is carried, nearer to the camera or further away. Or it is no ball, but something still.
    """
    magnification = math.exp(random.choice([-1, 1, 1]) * random.uniform(0.1, 0.7))
    offset = random.normal(0, 0.45, 2) / magnification
    passing = np.array([*offset, view.distance * (1 / magnification - 1)]) @ view.axes
    times = np.arange(-0.8, 0.8, STEP)[:, None]
    if random.random() < 0.15:
        return random.normal(0, 0.3, 3) + random.normal(0, 0.05, 3) * np.sin(times * random.uniform(2, 20, 3))
    if random.random() < 0.7:
        velocity = random.normal(0, (2.2, 3.5, 2.2))
        return passing + times * velocity - times**2 * (0, GRAVITY / 2, 0)
    sway = random.normal(0, 0.25, 3) * np.sin(times * random.uniform(2, 9, 3))
    return passing + times * random.normal(0, (1.2, 0.4, 1.2)) + sway


@kernel
def _simulate(start: np.ndarray, velocity: np.ndarray, spin: np.ndarray, equipment: Equipment) -> tuple:
    """`spin` is the velocity that the ball's rotation adds along the surface in a hard bounce."""
    path = np.empty((MAX_STEPS, 3))
    position = start.copy()
    velocity = velocity.copy()
    is_inside = False
    for step in range(MAX_STEPS):
        path[step] = position
        x, y, z = position[0], position[1], position[2]
        if y < LOWEST:
            return path[:step], is_inside
        radial = math.hypot(x, z) + 1e-9
        ring = RING_RADIUS / radial
        _bounce(
            position, velocity, (x * ring, 0.0, z * ring), STEEL_RADIUS, equipment.ring_restitution, spin, equipment
        )
        bracket = min(max(x, -0.07), 0.07), 0.0, min(max(z, BOARD_Z), -RING_RADIUS)
        _bounce(position, velocity, bracket, STEEL_RADIUS, equipment.ring_restitution, spin, equipment)
        half = equipment.board_half_width
        board = min(max(x, -half), half), min(max(y, -0.15), 0.9), BOARD_Z
        _bounce(position, velocity, board, 0.0, equipment.board_restitution, spin, equipment)
        velocity[1] -= GRAVITY * STEP
        if -equipment.net_length - 0.05 < y < -0.06 and equipment.net_length:
            share = min(-y / equipment.net_length, 1.0)
            net_radius = equipment.net_mouth + (RING_RADIUS - equipment.net_mouth) * (1 - share) ** 1.5
            stretch = radial - max(net_radius - BALL_RADIUS, 0.0) if is_inside else net_radius + BALL_RADIUS - radial
            if stretch > 0:
                # From outside, the net swings away and hardly resists.
                firmness = 1.0 if is_inside else 0.15
                pull = firmness * equipment.net_stiffness * (1.1 - share) * stretch * (-1 if is_inside else 1)
                for axis in 0, 2:
                    velocity[axis] += (
                        pull * position[axis] / radial - firmness * equipment.net_damping * velocity[axis]
                    ) * STEP
                velocity[1] -= firmness * equipment.net_drag * velocity[1] * STEP
        for axis in range(3):
            position[axis] += velocity[axis] * STEP
        if (y >= 0) != (position[1] >= 0):
            is_inside = y >= 0 and radial < RING_RADIUS
    return path, is_inside


@kernel
def _bounce(
    position: np.ndarray,
    velocity: np.ndarray,
    nearest: tuple[float, float, float],
    thickness: float,
    restitution: float,
    spin: np.ndarray,
    equipment: Equipment,
) -> None:
    """Reflect the ball off an obstacle, given that obstacle's `nearest` point."""
    distance = math.sqrt(
        (position[0] - nearest[0]) ** 2 + (position[1] - nearest[1]) ** 2 + (position[2] - nearest[2]) ** 2
    )
    if distance >= BALL_RADIUS + thickness:
        return
    normal = (position - np.array(nearest)) / distance
    position += normal * (BALL_RADIUS + thickness - distance)
    approach = -(velocity * normal).sum()
    if approach > 0:
        hardness = min(approach / 2, 1.0)
        tangential = (velocity + approach * normal) * (1 - hardness * (1 - equipment.tangential_share))
        velocity[:] = tangential + hardness * (spin - (spin * normal).sum() * normal) + restitution * approach * normal

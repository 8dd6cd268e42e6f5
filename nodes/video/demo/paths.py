"""Paths: functions from seconds to a point, or to `None` while there is nothing to show."""

import math
from collections.abc import Callable

from nodes.vision.boxes import Point

Path = Callable[[float], Point | None]

_RESTING_SPEED = 1.0


def straight(origin: Point, velocity: Point = (0, 0)) -> Callable[[float], Point]:
    """Steady motion, in pixels per second."""
    return lambda time: (origin[0] + velocity[0] * time, origin[1] + velocity[1] * time)


def bouncing(
    origin: Point, velocity: Point, floor: float, gravity: float = 1800, restitution: float = 0.85
) -> Callable[[float], Point]:
    """A throw that rebounds whenever its `y` reaches `floor`, and rolls on once it is spent."""

    def position(time: float) -> Point:
        x = origin[0] + velocity[0] * time
        y = origin[1]
        fall = velocity[1]
        while (impact := math.sqrt(fall**2 + 2 * gravity * (floor - y))) > _RESTING_SPEED:
            flight = (impact - fall) / gravity
            if time <= flight:
                return x, y + fall * time + gravity * time**2 / 2
            time -= flight
            y = floor
            fall = -impact * restitution
        return x, floor

    return position


def in_turn(*legs: tuple[float, Path | None]) -> Path:
    """Follow each (start, path) from its start until the next; a path's clock begins at its start."""

    def position(time: float) -> Point | None:
        start, path = next((leg for leg in reversed(legs) if leg[0] <= time), (0, None))
        return path(time - start) if path else None

    return position

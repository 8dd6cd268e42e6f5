"""The distance that each object has travelled."""

import math
from typing import Any, NamedTuple

MIN_STEP = 0.15
"""Of an object's size. Shorter moves are added up only once they lead somewhere, so that jitter is no travel."""
MAX_OBJECTS = 10_000
"""Beyond this, those that were seen longest ago are forgotten."""


class _Reading(NamedTuple):
    x: float
    y: float
    distance: float


class Odometer:
    """It works in any unit. `saved` is an earlier `to_json()`."""

    def __init__(self, saved: Any = None) -> None:
        self._readings = {number: _Reading(*reading) for number, reading in saved or ()}

    def advance(self, number: int | None, x: float, y: float, size: float) -> float:
        """The distance so far of the object with this id, which is now here."""
        reading = self._readings.pop(number, None) or _Reading(x, y, 0.0)
        step = math.hypot(x - reading.x, y - reading.y)
        if step >= MIN_STEP * size:
            reading = _Reading(x, y, reading.distance + step)
        self._readings[number] = reading
        if len(self._readings) > MAX_OBJECTS:
            del self._readings[next(iter(self._readings))]
        return reading.distance

    def to_json(self) -> Any:
        return list(self._readings.items())

"""A shot whose physics is known, from the dribble to the floor. Positions are in metres, with y up."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nodes.video.demo.hoop import NET_DEPTH, RING_HEIGHT, RING_RADIUS
from nodes.video.demo.paths import bouncing
from nodes.vision.boxes import Point

GRAVITY = 9.81
RADIUS = 0.119
LIFT = 0.5
"""The seconds in which the ball is lifted from the waist."""
PUSH = 0.18
"""The seconds in which it is then accelerated to its release."""
IN_NET = 0.26
"""The seconds that it takes through the net."""
_HELD = (0.1, 1.0)
_DRIBBLE = 0.6


@dataclass(frozen=True)
class Throw:
    """It is released at (0, `height`) and time 0, so as to reach a ring at `distance`, or to miss it."""

    angle: float = 52.0
    distance: float = 5.0
    height: float = 2.3
    end: Literal["swish", "rim", "air"] = "swish"

    @property
    def speed(self) -> float:
        angle = math.radians(self.angle)
        x, y = self._target
        return x / math.cos(angle) * math.sqrt(GRAVITY / 2 / (x * math.tan(angle) - (y - self.height)))

    @property
    def arrival(self) -> float:
        return self._target[0] / self._velocity[0]

    def position(self, time: float) -> Point:
        across, up = self._velocity
        arrival = self.arrival
        if time < 0:
            return self._in_hand(time)
        if time < arrival or self.end == "air":
            return _loose((0, self.height), (across, up), time)
        if self.end == "rim":
            return _loose(self._target, (-0.45 * across, 2.4), time - arrival)
        if time > arrival + IN_NET:
            return _loose((self.distance + 0.06, RING_HEIGHT - NET_DEPTH), (-0.3, -1.3), time - arrival - IN_NET)
        # The net takes the ball's speed quickly, and then lets it slide out.
        slowed = 1 - math.exp(-(time - arrival) / 0.04)
        share = (time - arrival) / IN_NET
        return self.distance + 0.16 * slowed - 0.1 * share, RING_HEIGHT - 0.14 * slowed - (NET_DEPTH - 0.14) * share

    @property
    def _target(self) -> Point:
        short = {"swish": 0, "rim": RING_RADIUS + 0.05, "air": 0.8}[self.end]
        return self.distance - short, RING_HEIGHT + 0.1 * (self.end == "rim")

    @property
    def _velocity(self) -> Point:
        return self.speed * math.cos(math.radians(self.angle)), self.speed * math.sin(math.radians(self.angle))

    def _in_hand(self, time: float) -> Point:
        pushed = max(time, -PUSH)
        place = np.add((0, self.height), np.multiply(self._velocity, pushed + pushed**2 / (2 * PUSH)))
        lowered = (1 - math.cos(math.pi * min((pushed - time) / LIFT, 1))) / 2
        x, y = place + lowered * (_HELD - place)
        phase = max(-time - PUSH - LIFT, 0) / _DRIBBLE % 1
        return float(x), float(y - (_HELD[1] - RADIUS) * (1 - abs(2 * phase - 1)) ** 2)


def _loose(origin: Point, velocity: Point, time: float) -> Point:
    x, y = bouncing((origin[0], -origin[1]), (velocity[0], -velocity[1]), -RADIUS, GRAVITY, 0.7)(time)
    return x, -y

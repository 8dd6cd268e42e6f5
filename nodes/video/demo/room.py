"""A ball that is waved and tossed in a room, and three cameras that see it. Lengths are in metres, and z is up."""

from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from nodes.video.demo.ball import Ball, ball_sprite
from nodes.video.demo.scene import paint
from nodes.vision.intrinsics import Intrinsics

PERIOD = 24.0
"""Seconds. The path is closed, and then begins again."""
BALL_RADIUS = 0.11
_GRAVITY = np.array([0, 0, -9.81])
_KNOT_SECONDS = 0.8
"""The time between the points through which the ball is waved. A toss lasts as long."""
_TOSS_EVERY = 5
"""Of this many stretches between points, one is a free flight."""
_SHUTTER_SECONDS = 1 / 250
_ROOM = np.array([[-4.0, -4.0, 0.0], [4.0, 4.0, 3.2]])
"""The room's opposite corners."""
_LOOKED_AT = np.array([0.0, 0.0, 1.3])
_SURFACE_COLOURS = np.array([[188, 180, 168], [160, 172, 164], [128, 122, 118]], np.float32)
"""BGR, of the surfaces across x, y and z."""
_NOISE_MARGIN = 64


def ball_position(time: float) -> np.ndarray:
    """The ball's centre, on a cubic Hermite spline."""
    positions, velocities = _knots()
    whole, share = divmod(time % PERIOD / _KNOT_SECONDS, 1)
    start = int(whole) % len(positions)
    end = (start + 1) % len(positions)
    rest = 1 - share
    leaving = (1 + 2 * share) * positions[start] + share * _KNOT_SECONDS * velocities[start]
    arriving = (1 + 2 * rest) * positions[end] - rest * _KNOT_SECONDS * velocities[end]
    return np.asarray(rest**2 * leaving + share**2 * arriving)


@cache
def _knots() -> tuple[np.ndarray, np.ndarray]:
    """The spline's positions and velocities. With a toss's velocities at its ends, a stretch is an exact parabola."""
    count = round(PERIOD / _KNOT_SECONDS)
    positions = np.random.default_rng(3).uniform((-1, -1, 0.8), (1, 1, 1.6), (count, 3))
    velocities = (np.roll(positions, -1, 0) - np.roll(positions, 1, 0)) / (2 * _KNOT_SECONDS)
    for start in range(2, count - 1, _TOSS_EVERY):
        mean = (positions[start + 1] - positions[start]) / _KNOT_SECONDS
        velocities[start] = mean - _GRAVITY * _KNOT_SECONDS / 2
        velocities[start + 1] = mean + _GRAVITY * _KNOT_SECONDS / 2
    return positions, velocities


@dataclass(frozen=True)
class RoomView:
    """A level pinhole camera that looks at the middle of the room."""

    position: tuple[float, float, float]
    rate: float
    focal_length: float
    """Pixels."""
    size: tuple[int, int] = (960, 540)

    @property
    def frames(self) -> int:
        return round(PERIOD * self.rate)

    @cached_property
    def lens(self) -> Intrinsics:
        matrix = np.diag([self.focal_length, self.focal_length, 1.0])
        matrix[:2, 2] = np.subtract(self.size, 1) / 2
        return Intrinsics(self.size, matrix, np.zeros(5))

    @cached_property
    def rotation(self) -> np.ndarray:
        """From the room's axes to the camera's: right, down and forward."""
        forward = _LOOKED_AT - self.position
        right = np.cross(forward, (0, 0, 1))
        axes = np.array([right, np.cross(forward, right), forward])
        return np.asarray(axes / np.linalg.norm(axes, axis=1, keepdims=True))

    def ball_at(self, time: float) -> tuple[float, float, float]:
        """The ball's centre in the picture, and its radius, in pixels."""
        x, y, depth = self.rotation @ (ball_position(time) - self.position)
        scale = self.focal_length / depth
        return self.size[0] / 2 + scale * x, self.size[1] / 2 + scale * y, scale * BALL_RADIUS

    def render(self, index: int) -> np.ndarray:
        """Frame `index`, as a new BGR array."""
        time = index / self.rate
        x, y, radius = self.ball_at(time)
        streak = np.subtract(self.ball_at(time + _SHUTTER_SECONDS / 2), self.ball_at(time - _SHUTTER_SECONDS / 2))
        image = self._empty.copy()
        ball = Ball(lambda _: (x, y), round(radius, 1))
        paint(image, ball_sprite(ball, time % PERIOD, (x, y), (streak[0], streak[1])))
        noise = self._noise[index * 7 % _NOISE_MARGIN :, index * 13 % _NOISE_MARGIN :]
        return cv2.add(image, noise[: self.size[1], : self.size[0]], image)

    @cached_property
    def _empty(self) -> np.ndarray:
        """The tiled walls and floor, found by casting a ray through each pixel."""
        rows, columns = np.mgrid[: self.size[1], : self.size[0]]
        pixels = np.dstack([columns, rows, np.ones_like(rows)]).astype(np.float32)
        rays = cv2.transform(pixels, self.rotation.T @ np.linalg.inv(self.lens.matrix))
        distances = np.where(rays > 0, _ROOM[1] - self.position, self.position - _ROOM[0]) / (np.abs(rays) + 1e-9)
        hits = self.position + rays * distances.min(axis=2, keepdims=True)
        is_dark_tile = np.floor(hits + 0.37).sum(axis=2, keepdims=True) % 2
        image = _SURFACE_COLOURS[distances.argmin(axis=2)] * (1 - 0.12 * is_dark_tile)
        return cv2.GaussianBlur(image.astype(np.uint8), (0, 0), 0.8)

    @cached_property
    def _noise(self) -> np.ndarray:
        shape = self.size[1] + _NOISE_MARGIN, self.size[0] + _NOISE_MARGIN, 3
        return np.random.default_rng(1).integers(0, 7, shape, np.uint8)


ROOM_VIEWS = (
    RoomView((0.4, -3.8, 1.6), rate=30, focal_length=760),
    RoomView((3.6, 1.2, 2.4), rate=25, focal_length=700),
    RoomView((-2.9, 2.6, 1.0), rate=24, focal_length=800),
)

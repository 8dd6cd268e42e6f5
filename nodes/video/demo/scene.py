"""A camera's view of balls and props in the gym, and the truth about each frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from nodes.messages import Box
from nodes.video.demo.ball import Ball, Sprite, ball_sprite, shadow_sprite
from nodes.video.demo.gym import gym
from nodes.video.demo.player import Player
from nodes.video.demo.props import Prop
from nodes.vision.boxes import Point, box_around

_NOISE_MARGIN = 64


class Truth(NamedTuple):
    """A ball's whole box, hidden parts too, and the share of it that shows. No box while it is out of the picture."""

    box: Box | None
    visible: float


@dataclass(frozen=True)
class Scene:
    """A clip in which every frame depends on its number alone.

    Balls and props are placed in pixels of the gym, which are the picture's unless the camera pans.
    """

    balls: Sequence[Ball]
    size: tuple[int, int] = (1280, 720)
    frames: int = 60
    rate: float = 30
    props: Sequence[Prop] = ()
    light: float | Callable[[float], float] = 1.0
    """A gain on the whole picture, fixed or by the second."""
    pan: Callable[[float], Point] = lambda _: (0, 0)
    """Where the picture's top left corner is in the gym, by the second. Never negative."""
    shutter: float = 0.4
    """The share of a frame's interval over which motion blurs."""
    noise: float = 1.3
    """The standard deviation of the sensor's noise, in levels."""
    seed: int = 0
    players: Sequence[Player] = ()

    def render(self, index: int) -> np.ndarray:
        """Frame `index`, as a new BGR array."""
        time = index / self.rate
        left, top = self._corner(index)
        image, cover = (self._view(layer, index) for layer in self._stage)
        image = image.copy()
        present = [(ball, centre) for ball in self.balls if (centre := ball.path(time))]
        for ball, (x, y) in present:
            if ball.ground is not None:
                paint(image, shadow_sprite((x - left, y - top), ball.radius_at(time), ball.ground - top), cover)
        for sprite in filter(None, (player.sprite(time) for player in self.players)):
            paint(image, sprite._replace(left=sprite.left - left, top=sprite.top - top), cover)
        for ball, (x, y) in present:
            paint(image, ball_sprite(ball, time, (x - left, y - top), self._streak(ball, time)), cover)
        gain = self.light(time) if callable(self.light) else self.light
        if gain != 1:
            cv2.convertScaleAbs(image, image, gain)
        self._add_noise(image, index)
        return image

    def truth(self, index: int) -> list[Truth]:
        """Each ball's truth in frame `index`. A later ball hides an earlier one."""
        time = index / self.rate
        left, top = self._corner(index)
        hidden = self._view(self._stage[1], index).copy()
        truths = []
        for ball in reversed(self.balls):
            centre = ball.path(time)
            radius = ball.radius_at(time)
            box = box_around(centre[0] - left, centre[1] - top, 2 * radius, 2 * radius) if centre else None
            truths.append(_claim_disc(hidden, box) if box else Truth(None, 0.0))
        return truths[::-1]

    def _corner(self, index: int) -> tuple[int, int]:
        x, y = self.pan(index / self.rate)
        return round(x), round(y)

    def _view(self, layer: np.ndarray, index: int) -> np.ndarray:
        left, top = self._corner(index)
        return layer[top : top + self.size[1], left : left + self.size[0]]

    def _streak(self, ball: Ball, time: float) -> Point:
        half = self.shutter / self.rate / 2
        before = ball.path(time - half)
        after = ball.path(time + half)
        if before is None or after is None:
            return 0, 0
        x, y = np.subtract(after, before) - np.subtract(self.pan(time + half), self.pan(time - half))
        # A path that jumps is a cut, not a motion.
        return (x, y) if np.hypot(x, y) < 4 * ball.radius_at(time) else (0, 0)

    def _add_noise(self, image: np.ndarray, index: int) -> None:
        left, top = np.random.default_rng([self.seed, index]).integers(_NOISE_MARGIN, size=2)
        lighter, darker = (sheet[top : top + self.size[1], left : left + self.size[0]] for sheet in self._noise_sheets)
        cv2.subtract(cv2.add(image, lighter, image), darker, image)

    @cached_property
    def _noise_sheets(self) -> tuple[np.ndarray, np.ndarray]:
        """The positive and negative parts of a noise image, of which each frame takes another window."""
        shape = (self.size[1] + _NOISE_MARGIN, self.size[0] + _NOISE_MARGIN)
        levels = np.rint(np.random.default_rng(self.seed).standard_normal(shape, np.float32) * self.noise)
        brighter, darker = (cv2.merge([np.clip(part, 0, 255).astype(np.uint8)] * 3) for part in (levels, -levels))
        return brighter, darker

    @cached_property
    def _stage(self) -> tuple[np.ndarray, np.ndarray]:
        """All that stands still, and how much of each pixel belongs to something in front of the balls."""
        corners = np.array([self._corner(index) for index in range(self.frames)])
        if corners.min() < 0:
            raise ValueError("the camera pans to a negative position; start it further right or further down")
        width, height = (corners.max(axis=0) + self.size).tolist()
        image = gym(width, height, np.random.default_rng(self.seed))
        cover = np.zeros((height, width), np.float32)
        for prop in self.props:
            sprite = prop.sprite()
            paint(image, prop.shadow(), cover)
            paint(image, sprite)
            if prop.in_front:
                region, pixels = _clipped(sprite, cover)
                cover[region] = np.maximum(cover[region], pixels[..., 3])
        return image, cover


def _clipped(sprite: Sprite, image: np.ndarray) -> tuple[tuple[slice, slice], np.ndarray]:
    """The region of the image that the sprite overlaps, and the sprite's pixels there."""
    left = max(sprite.left, 0)
    top = max(sprite.top, 0)
    pixels = sprite.pixels[top - sprite.top :, left - sprite.left :]
    pixels = pixels[: max(image.shape[0] - top, 0), : max(image.shape[1] - left, 0)]
    return (slice(top, top + pixels.shape[0]), slice(left, left + pixels.shape[1])), pixels


def paint(image: np.ndarray, sprite: Sprite, cover: np.ndarray | None = None) -> None:
    """`cover` says how much of each pixel belongs to something in front of the sprite."""
    region, pixels = _clipped(sprite, image)
    shown = pixels if cover is None else pixels * (1 - cover[region])[..., None]
    image[region] = np.minimum(image[region] * (1 - shown[..., 3:]) + shown[..., :3] + 0.5, 255)


def _claim_disc(hidden: np.ndarray, box: Box) -> Truth:
    """The truth of the disc in `box`, which is then marked as hiding what lies behind it."""
    left = int(np.floor(box.x))
    top = int(np.floor(box.y))
    steps = np.arange(box.w + 2) + 0.5
    disc = np.hypot(steps + left - box.centre[0], steps[:, None] + top - box.centre[1]) <= box.w / 2
    region, inside = _clipped(Sprite(disc, left, top), hidden)
    if not inside.any():
        return Truth(None, 0.0)
    visible = float((1 - hidden[region][inside]).sum() / disc.sum())
    hidden[region][inside] = 1
    return Truth(box, visible)

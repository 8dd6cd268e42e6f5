"""Training samples for the court network: a small picture, the same view a moment earlier, and the target maps."""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from nodes.detect import court
from tools.hoops.photos import Photo
from tools.hoops.render_hoop import NetLayers, RenderedHoop, render_hoop
from tools.hoops.render_things import cut_ball, draw_clutter, moving_ball, render_backdrop, render_ball, render_person
from tools.hoops.sprites import Sprite

SIDE = 112
CELLS = SIDE // court.STRIDE
MIN_RING = 11
MAX_RING = 80
"""Pixels. The widths of the rings that are learned."""
MIN_BALL = 6
MAX_BALL = 60
MIN_CONTRAST = 16
"""Levels. A ball that differs less from its background is not learned from."""
BALL_SHARE = 0.5
"""A ball's width as a share of a ring's."""
STILL_SHARE = 0.35
"""The share of the samples whose earlier picture is the same, as when a whole frame is searched."""
NEW_SPRITE_SHARE = 0.06
"""The share of the samples that draw a new hoop and a new ball. The others reuse recent ones."""
_NOTHING = Sprite(np.zeros((1, 1, 4), np.uint8), 0, 0)
_ROWS, _COLUMNS = np.mgrid[:CELLS, :CELLS].astype(np.float32)


class Sample(NamedTuple):
    now: np.ndarray
    before: np.ndarray
    targets: np.ndarray
    """The network's output channels. NaN is not learned from."""


class _Placed(NamedTuple):
    """A ring in the sample, with what may be drawn over a ball there."""

    x: float
    y: float
    width: float
    now: NetLayers
    before: NetLayers


class SampleMaker:
    def __init__(self, photos: list[Photo], seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._photos = photos
        self._with_rings = [photo for photo in photos if len(photo.rings)]
        self._with_balls = [photo for photo in photos if len(photo.balls)]
        boxes = [(photo.image, box) for photo in photos for box in photo.balls]
        self._real_balls = [
            cut_ball(image, box) for image, box in boxes if 0.85 < box[2] / box[3] < 1.18 and box[2] > 12
        ]
        self._hoops: deque[RenderedHoop] = deque(maxlen=600)
        self._balls: deque[np.ndarray] = deque(maxlen=600)
        self._noise = self._random.normal(0, 1, (4 * SIDE, 4 * SIDE, 3)).astype(np.float32)

    def sample(self) -> Sample:
        random = self._random
        if len(self._hoops) < 50 or random.random() < NEW_SPRITE_SHARE:
            self._hoops.append(render_hoop(random, self._ring_width()))
            self._balls.append(render_ball(random))
        self._targets = np.full((court.CHANNELS, CELLS, CELLS), np.nan, np.float32)
        self._targets[[court.RING, court.BALL]] = 0
        kind = random.random()
        hoop = None
        if kind < 0.2:
            now, hoop = self._real_hoop()
        elif kind < 0.29:
            now = self._real_ball()
        else:
            now = self._background()
        is_still = random.random() < STILL_SHARE
        before = self._shifted(now, 2.5 if random.random() < 0.2 else 0.0)
        if 0.29 <= kind < 0.78:
            hoop = self._add_hoop(now, before)
        if random.random() < 0.25:
            self._add_person(now, before, hoop.width / 3 if hoop else random.uniform(5, 22))
        self._add_ball(now, before, hoop, random.random() < (0.75 if hoop else 0.4))
        return self._degraded(now, now if is_still else self._shifted(before, random.choice([0, 0.4, 1.2])))

    def _choice(self, items: list | deque):  # noqa: ANN202
        return items[self._random.integers(len(items))]

    def _log_uniform(self, low: float, high: float) -> float:
        return math.exp(self._random.uniform(math.log(low), math.log(high)))

    def _ring_width(self) -> float:
        """Half of all rings are as wide as in the crops around a known hoop."""
        if self._random.random() < 0.5:
            return court.CROP_RING_WIDTH * self._log_uniform(0.8, 1.25)
        return self._log_uniform(MIN_RING, MAX_RING)

    def _position(self) -> np.ndarray:
        return self._random.uniform(0.12 * SIDE, 0.88 * SIDE, 2)

    def _crop(self, photo: Photo, point: np.ndarray, position: np.ndarray, scale: float) -> np.ndarray:
        """The photograph with its `point` at `position`. Its rings and balls are marked."""
        shift = position - scale * point
        # Sampling at twice the size and halving averages enough pixels.
        matrix = np.array([[2 * scale, 0, 2 * shift[0] + scale - 0.5], [0, 2 * scale, 2 * shift[1] + scale - 0.5]])
        large = cv2.warpAffine(photo.image, matrix, (2 * SIDE, 2 * SIDE), borderMode=cv2.BORDER_REPLICATE)
        for x, y, width, openness in photo.rings:
            self._mark_ring(*(scale * np.array([x, y]) + shift), scale * width, openness, np.nan)
        for x, y, w, h in photo.balls:
            width = scale * (w + h) / 2
            centre = scale * np.array([x + w / 2, y + h / 2]) + shift
            self._mark(court.BALL, *centre, width, MIN_BALL <= width <= MAX_BALL, [np.nan])
        return cv2.resize(large, (SIDE, SIDE), interpolation=cv2.INTER_AREA)

    def _background(self) -> np.ndarray:
        random = self._random
        if random.random() < 0.25:
            image = render_backdrop(random, SIDE)
        else:
            photo = self._choice(self._photos)
            point = random.uniform(0.1, 0.9, 2) * photo.image.shape[1::-1]
            image = self._crop(photo, point, np.full(2, SIDE / 2), self._log_uniform(0.4, 2))
        if random.random() < 0.25:
            draw_clutter(image, random)
        return image

    def _real_ball(self) -> np.ndarray:
        photo = self._choice(self._with_balls)
        x, y, w, h = self._choice(photo.balls)
        scale = min(self._log_uniform(MIN_BALL, MAX_BALL) / w, 2)
        return self._crop(photo, np.array([x + w / 2, y + h / 2]), self._position(), scale)

    def _real_hoop(self) -> tuple[np.ndarray, _Placed]:
        """The thin, bright lines below the ring serve as its net, which can then be drawn over a ball."""
        photo = self._choice(self._with_rings)
        ring = self._choice(photo.rings)
        width = min(self._ring_width(), 2.5 * ring[2])
        x, y = self._position()
        image = self._crop(photo, ring[:2], np.array([x, y]), width / ring[2])
        lines = cv2.morphologyEx(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.MORPH_TOPHAT, np.ones((5, 5), np.uint8))
        region = np.zeros_like(lines)
        corners = np.array([(-0.5, 0), (0.5, 0), (0.3, 0.9), (-0.3, 0.9)]) * width + (x, y)
        cv2.fillPoly(region, [corners.astype(np.int32)], 255)
        alpha = cv2.convertScaleAbs(lines & region, alpha=4)
        pixels = np.dstack([cv2.multiply(image, cv2.cvtColor(alpha, cv2.COLOR_GRAY2BGR), scale=1 / 255), alpha])
        layers = NetLayers(_NOTHING, Sprite(pixels, x, y))
        return image, _Placed(x, y, width, layers, layers)

    def _add_hoop(self, now: np.ndarray, before: np.ndarray) -> _Placed:
        """Draw the board. The ring and the net are drawn with the ball."""
        hoop = self._choice(self._hoops)
        x, y = np.rint(self._position())
        self._hide(hoop.board, x, y)
        for image in now, before:
            if hoop.is_backlit:
                cv2.convertScaleAbs(image, image, 0.7, 100)
            hoop.board.paste(image, x, y)
        self._mark_ring(x, y, hoop.width, hoop.openness, float(hoop.has_net))
        nets = (hoop.swung if self._random.random() < 0.3 else hoop.resting for _ in range(2))
        return _Placed(x, y, hoop.width, *nets)

    def _add_person(self, now: np.ndarray, before: np.ndarray, head: float) -> None:
        person = render_person(self._random, head * self._log_uniform(0.8, 1.5))
        position = self._random.uniform((0, 0.3 * SIDE), (SIDE, 1.1 * SIDE))
        self._hide(person, *position)
        person.paste(now, *position)
        person.paste(before, *(position + self._random.normal(0, head / 2, 2)))

    def _add_ball(self, now: np.ndarray, before: np.ndarray, hoop: _Placed | None, is_present: bool) -> None:
        """Draw a ball among the hoop's layers. One that is not present may still have been in the earlier picture."""
        random = self._random
        width = BALL_SHARE * hoop.width * math.exp(random.normal(0, 0.2)) if hoop else self._log_uniform(MIN_BALL, 45)
        position = random.uniform(0, SIDE, 2)
        if hoop and random.random() < 0.65:
            position = (hoop.x, hoop.y) + hoop.width * random.normal((0, 0.2), (0.35, 0.45))
        motion = random.normal(0, width * self._log_uniform(0.2, 4), 2)
        streak = (motion * random.uniform(0, 0.3)).clip(-0.8 * width, 0.8 * width)
        ball = moving_ball(self._choice(self._real_balls if random.random() < 0.35 else self._balls), width, streak)
        position = np.array(ball.snapped(*position))
        depth = int(random.choice(3, p=(0.15, 0.45, 0.4)))  # How many of the hoop's two layers lie behind it.
        empty = now.copy()
        was_present = random.random() < (0.85 if is_present else 0.3)
        views = (
            (now, hoop and hoop.now, position, is_present),
            (before, hoop and hoop.before, position - motion, was_present),
        )
        for image, layers, (x, y), is_drawn in views:
            for layer in layers[:depth] if layers else ():
                layer.paste(image, hoop.x, hoop.y)
            if is_drawn:
                ball.paste(image, x, y)
            for layer in layers[depth:] if layers else ():
                layer.paste(image, hoop.x, hoop.y)
        if is_present:
            covered = 0.5
            if hoop:
                overlaps = [layer.coverage(*(position - (hoop.x, hoop.y)), 0.35 * width) for layer in hoop.now]
                covered = 1.0 if sum(overlaps[depth:]) > 0.04 else 0.0 if sum(overlaps[:depth]) > 0.04 else 0.5
            contrast = cv2.getRectSubPix(cv2.absdiff(now, empty), (max(round(0.7 * width), 1),) * 2, position.tolist())
            is_learned = contrast.mean(axis=(0, 1)).max() > MIN_CONTRAST and width <= MAX_BALL
            self._mark(court.BALL, *position, max(round(width), 3), is_learned, [covered])

    def _hide(self, sprite: Sprite, x: float, y: float) -> None:
        """Nothing is learned from a photograph's objects that the sprite may cover."""
        for channels in slice(court.RING, court.BALL), slice(court.BALL, None):
            targets = self._targets[channels]
            for row, column in zip(*np.nonzero(targets[0] == 1), strict=True):
                if (
                    sprite.coverage((column + 0.5) * court.STRIDE - x, (row + 0.5) * court.STRIDE - y, court.STRIDE)
                    > 0.1
                ):
                    targets[:, max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = np.nan

    def _mark_ring(self, x: float, y: float, width: float, openness: float, has_net: float) -> None:
        is_learned = 0.9 * MIN_RING <= width <= 1.1 * MAX_RING
        self._mark(court.RING, x, y, width, is_learned, [openness, has_net])

    def _mark(self, first: int, x: float, y: float, width: float, is_learned: bool, attributes: list[float]) -> None:
        """Set a Gaussian peak as in CenterNet, and the other values in the cells around it."""
        column = x / court.STRIDE - 0.5
        row = y / court.STRIDE - 0.5
        if not (-1.5 < column < CELLS + 0.5 and -1.5 < row < CELLS + 0.5):
            return
        distance_sq = (_COLUMNS - column) ** 2 + (_ROWS - row) ** 2
        std = max(0.2 * width / court.STRIDE, 0.55)
        heat = self._targets[first]
        if not (is_learned and distance_sq.min() <= 0.5):
            heat[distance_sq < (2 * std + 0.5) ** 2] = np.nan
            return
        np.maximum(heat, 0.99 * np.exp(-distance_sq / (2 * std**2)), out=heat)
        heat.flat[distance_sq.argmin()] = 1
        near = distance_sq < 1.2
        values = [column - _COLUMNS[near], row - _ROWS[near], math.log(width / court.UNIT_WIDTH), *attributes]
        for channel, value in enumerate(values, first + 1):
            self._targets[channel][near] = value

    def _shifted(self, image: np.ndarray, std: float) -> np.ndarray:
        if not std:
            return image.copy()
        matrix = np.column_stack([np.eye(2), self._random.normal(0, std, 2)])
        return cv2.warpAffine(image, matrix, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)

    def _degraded(self, now: np.ndarray, before: np.ndarray) -> Sample:
        """Give both pictures one camera's colours, blur and compression, and each its own noise."""
        random = self._random
        mixing = np.full((3, 3), 1 / 3) + (np.eye(3) - 1 / 3) * self._log_uniform(0.5, 1.3)
        gains = self._log_uniform(0.6, 1.25) * np.exp(random.normal(0, 0.06, (3, 1)))
        colours = np.column_stack([gains * mixing, np.full(3, random.normal(4, 12))])
        blur = random.uniform(0.3, 1.3) if random.random() < 0.6 else 0
        noise = random.uniform(0, 5)
        quality = int(random.integers(25, 95)) if random.random() < 0.6 else 0
        pictures = []
        for image in (now,) if before is now else (now, before):
            image = cv2.transform(cv2.GaussianBlur(image, (5, 5), blur) if blur else image, colours)
            top, left = random.integers(0, 3 * SIDE, 2)
            grain = self._noise[top : top + SIDE, left : left + SIDE]
            image = cv2.addWeighted(image, 1 + random.normal(0, 0.015), grain, noise, 0, dtype=cv2.CV_8U)
            if quality:
                image = cv2.imdecode(
                    cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, quality))[1], cv2.IMREAD_COLOR
                )
            pictures.append(image)
        return Sample(pictures[0], pictures[-1], self._targets)

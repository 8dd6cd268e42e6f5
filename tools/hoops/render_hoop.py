"""Random hoops, drawn in layers so that a ball can be put behind, inside or in front of the net."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from tools.hoops.sprites import Sprite, any_colour, of_hsv
from tools.hoops.view import BOARD_Z, RING_RADIUS, View, circle

DRAWN_WIDTH = 96
"""Pixels. Rings are drawn this wide, and then reduced."""
METRE = DRAWN_WIDTH / (2 * RING_RADIUS)
SHIFT = 4
"""The fractional bits of the coordinates that OpenCV is given."""
NETLESS_SHARE = 0.15


class NetLayers(NamedTuple):
    """The ring and the net, split into the halves that are further from the camera and nearer to it."""

    far: Sprite
    near: Sprite


class RenderedHoop(NamedTuple):
    """Every sprite is anchored at the ring's centre."""

    board: Sprite
    resting: NetLayers
    swung: NetLayers
    width: float
    """The ring's, in pixels."""
    openness: float
    """The ring's height over its width in the picture."""
    has_net: bool
    is_backlit: bool
    """Whether it is so dark that only a bright background shows it."""


class _Layer:
    """A square canvas that reaches so many ring widths from the ring's centre."""

    def __init__(self, view: View, width: float, reach: float, light: float) -> None:
        self._view = view
        self._light = light
        self._half = math.ceil(reach * width)
        self._centre = self._half * DRAWN_WIDTH / width
        self._pixels = np.zeros((round(2 * self._centre),) * 2 + (4,), np.uint8)

    def lines(self, paths: np.ndarray | list, colour: np.ndarray, metres: float, opacity: float = 1.0) -> None:
        thickness = max(round(metres * METRE), 1)
        cv2.polylines(
            self._pixels, list(self._fixed(paths)), False, self._paint(colour, opacity), thickness, cv2.LINE_AA, SHIFT
        )

    def fill(self, corners: np.ndarray | list, colour: np.ndarray, opacity: float = 1.0) -> None:
        cv2.fillPoly(self._pixels, [self._fixed(corners)], self._paint(colour, opacity), cv2.LINE_AA, SHIFT)

    def sprite(self) -> Sprite:
        pixels = cv2.resize(self._pixels, (2 * self._half,) * 2, interpolation=cv2.INTER_AREA)
        left, top, width, height = cv2.boundingRect(pixels[..., 3].copy())
        return Sprite(
            pixels[top : top + max(height, 1), left : left + max(width, 1)].copy(), self._half - left, self._half - top
        )

    def _fixed(self, points: np.ndarray | list) -> np.ndarray:
        pixels = self._view.project(np.asarray(points, float))[..., :2] * DRAWN_WIDTH + self._centre - 0.5
        return np.rint(pixels.clip(-2000, 2000) * 2**SHIFT).astype(np.int32)

    def _paint(self, colour: np.ndarray, opacity: float) -> list[float]:
        return [*(opacity * np.clip(colour * self._light, 0, 255)), opacity * 255]


def render_hoop(random: np.random.Generator, width: float) -> RenderedHoop:
    """A hoop whose ring is `width` pixels wide."""
    view = View.random(random)
    is_backlit = random.random() < 0.15
    light = random.uniform(0.12, 0.55) if is_backlit else random.uniform(0.7, 1.1)
    ring_colour = of_hsv(random.normal(3, 5), random.uniform(110, 250), random.uniform(110, 255))
    if random.random() < 0.15:
        ring_colour = any_colour(random)
    board = _Layer(view, width, 3.2, light)
    _draw_supports(board, random)
    if random.random() < 0.95:
        _draw_board(board, random, ring_colour)
    has_net = bool(random.random() > NETLESS_SHARE)
    style = int(random.integers(1 << 32))
    nets = []
    for swing in np.zeros(3), random.normal(0, (0.08, 0.05, 0.08)):
        layers = [_Layer(view, width, 1.6, light) for _ in range(2)]
        if has_net:
            _draw_net(layers, view, np.random.default_rng(style), swing)
        _draw_ring(layers, view, np.random.default_rng(style), ring_colour)
        nets.append(NetLayers(*(layer.sprite() for layer in layers)))
    return RenderedHoop(board.sprite(), nets[0], nets[1], width, abs(math.sin(view.elevation)), has_net, is_backlit)


def _draw_supports(layer: _Layer, random: np.random.Generator) -> None:
    colour = any_colour(random)
    back = BOARD_Z - random.uniform(0.1, 1.3)
    top = random.uniform(-0.3, 0.6)
    if random.random() < 0.6:
        pole = [
            (0, -3, back),
            (0, top - random.uniform(0, 0.8), back),
            (0, top, (back + BOARD_Z) / 2),
            (0, top, BOARD_Z),
        ]
        layer.lines([pole], colour, random.uniform(0.06, 0.16))
    for _ in range(random.integers(0, 4)):
        start = np.array([random.uniform(0, 0.7), random.uniform(0, 0.8), BOARD_Z])
        end = np.array([random.choice([0, start[0]]), random.uniform(-0.3, 2.5), back])
        layer.lines([[start, end], [start * (-1, 1, 1), end * (-1, 1, 1)]], colour, random.uniform(0.02, 0.06))


def _draw_board(layer: _Layer, random: np.random.Generator, ring_colour: np.ndarray) -> None:
    half = random.uniform(0.5, 0.92)
    bottom = -random.uniform(0.08, 0.3)
    top = bottom + half * random.uniform(1.1, 1.45)
    outline = np.array([(-half, bottom), (-half, top), (half, top), (half, bottom)])
    if random.random() < 0.35:  # Fan-shaped.
        angles = np.linspace(0, math.pi, 14)
        shoulder = random.uniform(0.0, 0.25)
        fan = np.column_stack([-half * np.cos(angles), shoulder + (top - shoulder) * np.sin(angles)])
        outline = np.vstack([(-0.4 * half, bottom), fan, (0.4 * half, bottom)])

    def on_board(points: np.ndarray | list, z: float = BOARD_Z) -> np.ndarray:
        points = np.asarray(points)
        return np.column_stack([points, np.full(len(points), z)])[[*range(len(points)), 0]]

    white = random.uniform(205, 255) + random.normal(0, 7, 3)
    is_glass = random.random() < 0.35
    face = white if random.random() < 0.75 else any_colour(random)
    paints = [ring_colour, np.full(3, 25.0), white if is_glass else ring_colour, any_colour(random)]
    paint = paints[random.integers(len(paints))]
    layer.lines([on_board(outline, BOARD_Z - 0.04)], face * random.uniform(0.5, 1), 0.035)
    layer.fill(on_board(outline), face, random.uniform(0.0, 0.35) if is_glass else 1.0)
    if is_glass or random.random() < 0.6:
        inset = outline.mean(axis=0) + (outline - outline.mean(axis=0)) * random.uniform(0.9, 1)
        layer.lines([on_board(inset)], paint, random.uniform(0.02, 0.06))
    if random.random() < 0.85:
        side = random.uniform(0.2, 0.3)
        target = [(-side, 0.01), (-side, 1.5 * side), (side, 1.5 * side), (side, 0.01)]
        layer.lines([on_board(target)], paint, random.uniform(0.02, 0.06))
    if is_glass and random.random() < 0.6:
        padding = [(-half, bottom + 0.35), (-half, bottom), (half, bottom), (half, bottom + 0.35)]
        layer.lines([on_board(padding)[:-1]], any_colour(random), 0.07)


def _draw_ring(layers: list[_Layer], view: View, random: np.random.Generator, colour: np.ndarray) -> None:
    """The steel, with the bracket that holds it."""
    side = random.uniform(0.05, 0.1)
    drop = random.uniform(0.08, 0.2)
    reach = random.uniform(-0.25, -0.1) if random.random() < 0.6 else random.uniform(-0.1, 0.1)
    spread = math.sqrt(max(RING_RADIUS**2 - reach**2, side**2))
    is_solid = random.random() < 0.5
    plate = [(-side, 0, BOARD_Z), (side, 0, BOARD_Z), (side, -drop, BOARD_Z), (-side, -drop, BOARD_Z)]
    layers[0].fill(plate, 0.8 * colour)
    layers[0].fill([*plate[:2], (side, 0, -RING_RADIUS), (-side, 0, -RING_RADIUS)], 0.7 * colour)
    for sign in -1, 1:
        brace = np.array([(sign * side, 0, BOARD_Z), (sign * side, -drop, BOARD_Z), (sign * spread, 0, reach)])
        layer = layers[int(view.project(brace[2])[2] > 1)]
        layer.lines([brace], 0.85 * colour, 0.014)
        if is_solid:
            layer.fill(brace, 0.85 * colour)
    thickness = random.uniform(0.016, 0.034)
    for height in (0.0, -0.03)[: 1 + (random.random() < 0.2)]:
        points = circle(np.linspace(0, 2 * math.pi, 33), height=height)
        _draw_split(layers, view, np.stack([points[:-1], points[1:]], axis=1), colour, thickness, 1.0)


def _draw_net(layers: list[_Layer], view: View, random: np.random.Generator, swing: np.ndarray) -> None:
    """A diamond mesh of cord or chain. `swing` moves its lower end."""
    loops = int(random.choice([8, 12, 12]))
    rows = int(random.integers(3, 8))
    length = random.uniform(0.25, 0.55)
    mouth = random.uniform(0.06, 0.18)
    taper = random.uniform(1, 2.5)
    is_chain = random.random() < 0.25
    colour = np.full(3, random.uniform(50, 210) if is_chain else random.uniform(170, 290)) + random.normal(0, 6, 3)
    colours = [colour, any_colour(random), any_colour(random)] if random.random() < 0.2 else [colour] * 3
    thickness = random.uniform(0.004, 0.012)
    opacity = random.uniform(0.55, 1)
    knots = []
    for row in range(rows + 1):
        share = row / rows
        angles = 2 * math.pi * (np.arange(loops) + row / 2) / loops
        points = circle(angles, mouth + (RING_RADIUS - mouth) * (1 - share) ** taper, -length * share**0.85)
        knots.append(points + share * (swing + random.normal(0, 0.008, points.shape)))
    for row in range(rows):
        cords = [np.stack([knots[row], np.roll(knots[row + 1], turn, axis=0)], axis=1) for turn in (0, 1)]
        _draw_split(layers, view, np.concatenate(cords), colours[3 * row // rows], thickness, opacity)


def _draw_split(
    layers: list[_Layer], view: View, segments: np.ndarray, colour: np.ndarray, metres: float, opacity: float
) -> None:
    """Draw each segment on the far layer or the near one, by its side of the ring's axis."""
    is_near = segments.mean(axis=1)[:, ::2] @ view.axes[2, ::2] < 0
    layers[0].lines(segments[~is_near], 0.88 * colour, metres, opacity)
    layers[1].lines(segments[is_near], colour, metres, opacity)

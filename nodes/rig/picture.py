"""The picture of a rig: the path and the cameras, from above and from the side, at one scale."""

import math

import cv2
import numpy as np

from nodes.display import style
from nodes.display.plot import time_colours, time_label
from nodes.display.steps import SUBPIXEL_BITS
from nodes.rig.cameras import Rig, RigCamera
from nodes.rig.path import Path3d

PANEL = 800
"""Pixels. The side of each view."""
MARGIN = 70
"""Pixels around what is shown, for the cameras' names."""
LEGEND_HEIGHT = 60
FRUSTUM_LENGTH = 45
"""Pixels."""
MAX_SEGMENTS = 20_000
"""A longer path is drawn with fewer points."""
_GRID = (58, 52, 50)


def rig_picture(rig: Rig, path: Path3d) -> np.ndarray:
    """A BGR image."""
    shown = np.vstack([*np.percentile(path.points, [0.1, 99.9], axis=0), *(each.position for each in rig.cameras)])
    centre = (shown.min(axis=0) + shown.max(axis=0)) / 2
    extent = float(np.ptp(shown, axis=0).max())
    scale = (PANEL - 2 * MARGIN) / extent
    grid = _round_length(extent / 6)
    # The side view looks across the longer level axis, and so hides less.
    level = int(np.ptp(shown[:, :2], axis=0).argmax())
    panels = []
    for title, axes in (("From above", [0, 1]), ("From the side", [level, 2])):
        panel = _Panel(axes, centre, scale)
        panel.draw_grid(grid)
        panel.draw_path(path)
        for camera in rig.cameras:
            panel.draw_camera(camera)
        style.put_text(panel.image, f"{title}: {'xyz'[axes[0]]} to the right, {'xyz'[axes[1]]} up", 20, 22, 13)
        panels.append(cv2.rectangle(panel.image, (0, 0), (PANEL - 1, PANEL - 1), style.GREY))
    return np.vstack([np.hstack(panels), _legend(rig, path, grid)])


class _Panel:
    """An orthographic view, in which two of the world's `axes` point right and up."""

    def __init__(self, axes: list[int], centre: np.ndarray, scale: float) -> None:
        self.image = np.full((PANEL, PANEL, 3), style.INK, np.uint8)
        self._axes = axes
        self._centre = centre
        self._scale = scale

    def draw_grid(self, spacing: float) -> None:
        reach = math.ceil(PANEL / self._scale / spacing)
        crossings = spacing * (np.round(self._centre / spacing) + np.arange(-reach, reach + 1)[:, None])
        for x, y in np.rint(self._pixels(crossings)).astype(int).tolist():
            cv2.line(self.image, (x, 0), (x, PANEL), _GRID)
            cv2.line(self.image, (0, y), (PANEL, y), _GRID)

    def draw_path(self, path: Path3d) -> None:
        stride = 1 + len(path.times) // MAX_SEGMENTS
        times = path.times[::stride]
        pixels = self._pixels(path.points[::stride])
        colours = time_colours((times - times[0]) / (times[-1] - times[0]))
        for row in np.flatnonzero(np.diff(times) < 1.5 * stride * path.step):
            self._line(pixels[row : row + 2], colours[row].tolist())

    def draw_camera(self, camera: RigCamera) -> None:
        half_width, half_height = np.divide(camera.lens.size, 2) / camera.lens.matrix.diagonal()[:2]
        rays = np.array([[x * half_width, y * half_height, 1] for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))])
        rays *= FRUSTUM_LENGTH / self._scale / np.linalg.norm(rays[0])
        apex = self._pixels(camera.position[None])[0]
        corners = self._pixels(camera.position + rays @ camera.rotation)
        for index, corner in enumerate(corners):
            self._line(np.array([apex, corner, corners[index - 1]]), style.WHITE)
        width = style.text_width(camera.name, 12)
        left = min(max(apex[0] - width / 2, 6), PANEL - width - 6)
        is_facing_down = corners[:, 1].mean() > apex[1] + FRUSTUM_LENGTH / 2
        middle = apex[1] - 14 if is_facing_down else max(apex[1], corners[:, 1].max()) + 14
        style.put_text(self.image, camera.name, left, middle, 12)

    def _pixels(self, points: np.ndarray) -> np.ndarray:
        offsets = (points - self._centre)[:, self._axes] * self._scale * (1, -1)
        return np.asarray(PANEL / 2 + offsets.clip(-10 * PANEL, 10 * PANEL))

    def _line(self, pixels: np.ndarray, colour: style.Levels) -> None:
        corners = np.rint(pixels * 2**SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(self.image, [corners], False, colour, 1, cv2.LINE_AA, SUBPIXEL_BITS)


def _round_length(length: float) -> float:
    """The next 1, 2 or 5 times a power of ten, upwards."""
    power = 10 ** math.floor(math.log10(length))
    return next(digit * power for digit in (1, 2, 5, 10) if digit * power >= length)


def _legend(rig: Rig, path: Path3d, grid: float) -> np.ndarray:
    strip = np.full((LEGEND_HEIGHT, 2 * PANEL, 3), style.INK, np.uint8)
    unit = "m" if rig.is_metric else "in arbitrary units"
    up = "from gravity" if rig.is_upright else "guessed from the cameras"
    style.put_text(strip, f"A square is {grid:g} {unit}. Up is {up}.", 20, LEGEND_HEIGHT / 2, 13)
    left = PANEL + 20
    length = PANEL - 40
    strip[14:24, left : left + length] = time_colours(np.linspace(0, 1, length))
    seconds = path.times[-1] - path.times[0]
    for share in (0, 0.5, 1):
        label = time_label(share * seconds, seconds)
        style.put_text(strip, label, left + share * (length - style.text_width(label, 11)), 42, 11, style.GREY)
    return strip

"""A running picture of an object's recent path in 3-D: from above on the left, and from the side on the right."""

import math
from collections import deque

import numpy as np

from nodes.display import style
from nodes.display.canvas import Canvas
from nodes.messages import Position3d

PANEL = 480
"""Pixels on each side of a panel."""
_FILLED_SHARE = 0.8
"""How much of a panel the space that the object has visited may take."""
_MAX_GAP = 0.25
"""Seconds. Positions further apart are not joined."""
_GRID_COLOUR = (62, 56, 54)
_PANELS = (("From above: x, y", [0, 1]), ("From the side: x, z", [0, 2]))
"""Each panel's title, and the axes that point right and up in it."""


class PathView:
    """Both panels have one scale, which widens to hold every position so far."""

    def __init__(self) -> None:
        self._recent: deque[Position3d] = deque()
        self._time = 0.0
        self._lowest = np.full(3, math.inf)
        self._highest = np.full(3, -math.inf)

    def add(self, time: float, position: Position3d | None, trail_seconds: float) -> None:
        self._time = time
        if position:
            self._recent.append(position)
            self._lowest = np.minimum(self._lowest, _point(position))
            self._highest = np.maximum(self._highest, _point(position))
        while self._recent and self._recent[0].time < time - trail_seconds:
            self._recent.popleft()

    def draw(self) -> np.ndarray:
        image = np.tile(np.array(style.INK, np.uint8), (PANEL, 2 * PANEL, 1))
        canvas = Canvas(image)
        last = self._recent[-1] if self._recent else None
        is_seen = last is not None and self._time - last.time <= _MAX_GAP
        for number, (title, axes) in enumerate(_PANELS):
            if last:
                self._draw_panel(canvas, axes, number, is_seen)
            style.put_text(image, title, number * PANEL + 12, 20, 12, style.GREY)
        canvas.lines([PANEL, 0, PANEL, PANEL], style.GREY, 1.5)
        if last and is_seen:
            text = f"x {last.x:+.2f}  y {last.y:+.2f}  z {last.z:+.2f}   {last.cameras} cameras"
            canvas.badge(text, style.STATES["tracking"], 12, PANEL - 36)
        else:
            canvas.badge("No two cameras see it", style.STATES["lost"], 12, PANEL - 36)
        return image

    def _draw_panel(self, canvas: Canvas, axes: list[int], number: int, is_seen: bool) -> None:
        extent = max((self._highest - self._lowest).max(), 20 * self._recent[-1].std) / _FILLED_SHARE
        middle = (self._lowest + self._highest)[axes] / 2
        left = number * PANEL

        def pixels(points: np.ndarray) -> np.ndarray:
            return np.asarray(((points - middle) / extent * (1, -1) + 0.5) * PANEL + (left, 0))

        spacing = 10 ** math.floor(math.log10(extent / 2))
        lines = (np.ceil((middle - extent / 2) / spacing) + np.arange(extent // spacing)[:, None]) * spacing
        for x, y in pixels(lines):
            canvas.lines([[x, 0, x, PANEL], [left, y, left + PANEL, y]], _GRID_COLOUR, 1.5)
        path = pixels(np.array([_point(position) for position in self._recent])[:, axes])
        is_joined = np.diff([position.time for position in self._recent]) <= _MAX_GAP
        opacity = np.linspace(0.1, 1, len(is_joined)) * is_joined
        canvas.lines(np.hstack([path[:-1], path[1:]]), style.CLOUD, 4, opacity, chained=True)
        canvas.dots(path[-1:], style.STATES["tracking" if is_seen else "lost"], 18)


def _point(position: Position3d) -> tuple[float, float, float]:
    return position.x, position.y, position.z

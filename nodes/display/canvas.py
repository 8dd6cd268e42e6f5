"""Shapes on a picture, with sizes that follow the picture's."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from engine.kit.compiled import as_input
from engine.kit.picture import Planes
from nodes.display import kernels, style
from nodes.messages import Mask


class _Plane(NamedTuple):
    """One array of a picture. `scale` converts the picture's pixels to its own, and `levels` converts BGR
    to its own.
    """

    pixels: np.ndarray
    scale: float
    levels: np.ndarray


BANNER = 22
"""The height of a banner's capitals, in units."""
_AS_IS = np.eye(3, 4)
_from_bgr = cache(lambda coding: coding.from_bgr)


class Canvas:
    """A BGR image or planes to draw on. Positions are in pixels, and widths in `unit`s: one pixel at 720p."""

    def __init__(self, pixels: np.ndarray | Planes) -> None:
        if isinstance(pixels, Planes):
            self.width, self.height = pixels.size
            levels = _from_bgr(pixels.coding)
            colours = pixels.whole[self.height :].reshape(2, *pixels.u.shape).transpose(1, 2, 0)
            self._sheets = [_Plane(pixels.y[..., None], 1.0, levels[:1]), _Plane(colours, 0.5, levels[1:])]
        else:
            self.height, self.width = pixels.shape[:2]
            self._sheets = [_Plane(pixels, 1.0, _AS_IS)]
        self.unit = max(math.sqrt(self.width * self.height) / 960, 0.6)
        self._text_height = max(12 * self.unit, 9)

    def lines(
        self, ends: ArrayLike, colour: ArrayLike, width: ArrayLike, opacity: ArrayLike = 1.0, *, chained: bool = False
    ) -> None:
        """Draw rows of x0, y0, x1, y1. The other arguments are one for all or one for each."""
        segments = np.asarray(ends).reshape(-1, 4)
        strokes = np.empty((len(segments), kernels.STROKE_COLUMNS))
        strokes[:, : kernels.WIDTH] = segments
        strokes[:, kernels.WIDTH] = width
        strokes[:, kernels.OPACITY] = opacity
        strokes[:, kernels.BLUE :] = colour
        for pixels, scale, levels in self._sheets:
            kernels.paint_strokes(pixels, scale, levels, strokes, self.unit, chained)

    def dots(self, points: np.ndarray, colour: ArrayLike, width: float, opacity: float = 1.0) -> None:
        self.lines(np.concatenate([points, points], axis=1), colour, width, opacity)

    def edged_lines(self, ends: ArrayLike, colour: style.Colour, width: float) -> None:
        """Lines with a dark edge, which show on any background."""
        self.lines(ends, style.INK, width + 2, 0.4, chained=True)
        self.lines(ends, colour, width)

    def tint(self, mask: Mask, colour: style.Colour) -> None:
        rows, columns = mask.pixels.shape
        x, y, w, h = mask.box
        if rows and columns and math.isfinite(x + y + w + h):
            marks = as_input(np.asarray(mask.pixels, np.uint8))
            for pixels, scale, levels in self._sheets:
                tops = _cell_edges(y * scale, h * scale, rows, pixels.shape[0])
                lefts = _cell_edges(x * scale, w * scale, columns, pixels.shape[1])
                kernels.tint_mask(pixels, marks, tops, lefts, np.rint(levels @ (*colour, 1)).astype(np.int64))

    def badge(self, text: str, colour: style.Colour, x: float, y: float, scale: float = 1.0) -> None:
        """A dark pill with a coloured dot and a text, from its top left corner, moved into the picture."""
        size = scale * self._text_height
        x = max(min(x, self.width - 3 * size - style.text_width(text, size)), 0)
        y = max(min(y, self.height - 2.4 * size), 0)
        start = x + 1.2 * size
        middle = y + 1.2 * size
        end = start + 0.6 * size + style.text_width(text, size)
        self.lines([start, middle, end, middle], style.INK, 2.4 * size / self.unit, 0.75)
        self.lines([start, middle, start, middle], colour, 0.8 * size / self.unit)
        self._write(text, style.WHITE, start + 0.9 * size, middle, size)

    def banner(self, text: str, colour: style.Colour, row: int) -> None:
        """A badge large enough for a phone's screen, in a column of such that rises from the bottom's middle."""
        width = 3 * self._text_height + style.text_width(text, self._text_height)
        usual = BANNER * math.sqrt(self.width * self.height) / 960 / self._text_height
        scale = max(min(usual, 0.94 * self.width / width), 0.5)
        top = self.height - 34 * self.unit - (row + 1) * max(usual, scale) * self.badge_pitch
        self.badge(text, colour, (self.width - scale * width) / 2, top, scale)

    def tag(self, text: str, colour: ArrayLike, x: float, y: float) -> None:
        """A small pill of a light colour with dark text, from its bottom left corner, moved into the picture."""
        size = 0.8 * self._text_height
        length = style.text_width(text, size)
        start = min(max(x, 0), self.width - length - 1.2 * size) + 0.6 * size
        middle = max(y - 0.8 * size, 0.8 * size)
        self.lines(
            [start + 0.2 * size, middle, start + length - 0.2 * size, middle], colour, 1.6 * size / self.unit, 0.9
        )
        self._write(text, style.INK, start, middle, size)

    def _write(self, text: str, colour: style.Colour, x: float, middle: float, size: float) -> None:
        """Text in white or ink reads well without the colour planes."""
        pixels, _, levels = self._sheets[0]
        if abs(x) + abs(middle) < 1e6:
            style.put_text(pixels, text, x, middle, size, tuple((levels @ (*colour, 1)).tolist()))

    @property
    def badge_pitch(self) -> float:
        """The distance from one badge to the next below it."""
        return 2.8 * self._text_height


def _cell_edges(start: float, length: float, cells: int, limit: int) -> np.ndarray:
    return np.rint(start + np.arange(cells + 1) * (length / cells)).clip(0, limit).astype(np.int64)

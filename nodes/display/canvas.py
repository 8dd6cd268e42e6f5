"""Shapes on a picture, with sizes that follow the picture's."""

import math

import numpy as np
from numpy.typing import ArrayLike

from nodes.display import kernels, style
from nodes.messages import Mask


class Canvas:
    """An image to draw on. Positions are in pixels, and widths in `unit`s: one pixel at 720p."""

    def __init__(self, image: np.ndarray) -> None:
        self.image = image
        self.height, self.width = image.shape[:2]
        self.unit = max(math.sqrt(self.width * self.height) / 960, 0.6)
        self._text_height = max(12 * self.unit, 9)

    def lines(
        self, ends: ArrayLike, colour: ArrayLike, width: ArrayLike, opacity: ArrayLike = 1.0, *, chained: bool = False
    ) -> None:
        """Draw rows of x0, y0, x1, y1. The other arguments are one for all or one for each."""
        segments = np.asarray(ends).reshape(-1, 4)
        strokes = np.empty((len(segments), kernels.STROKE_COLUMNS))
        strokes[:, : kernels.RADIUS] = segments
        strokes[:, kernels.RADIUS] = np.multiply(width, self.unit / 2)
        strokes[:, kernels.OPACITY] = opacity
        strokes[:, kernels.BLUE :] = colour
        kernels.paint_strokes(self.image, strokes, chained)

    def dots(self, points: np.ndarray, colour: ArrayLike, width: float, opacity: float = 1.0) -> None:
        self.lines(np.hstack([points, points]), colour, width, opacity)

    def edged_lines(self, ends: ArrayLike, colour: style.Colour, width: float) -> None:
        """Lines with a dark edge, which show on any background."""
        self.lines(ends, style.INK, width + 2, 0.4, chained=True)
        self.lines(ends, colour, width)

    def tint(self, mask: Mask, colour: style.Colour) -> None:
        (rows, columns), (x, y, w, h) = mask.pixels.shape, mask.box
        if rows and columns and math.isfinite(x + y + w + h):
            tops, lefts = _cell_edges(y, h, rows, self.height), _cell_edges(x, w, columns, self.width)
            pixels = np.ascontiguousarray(mask.pixels, np.uint8).view()
            pixels.flags.writeable = False  # One array type, so one compilation.
            kernels.tint_mask(self.image, pixels, tops, lefts, np.array(colour))

    def badge(self, text: str, colour: style.Colour, x: float, y: float) -> None:
        """A dark pill with a coloured dot and a text, from its top left corner."""
        size = self._text_height
        start, middle = x + 1.2 * size, y + 1.2 * size
        end = start + 0.6 * size + style.text_width(text, size)
        self.lines([start, middle, end, middle], style.INK, 2.4 * size / self.unit, 0.75)
        self.lines([start, middle, start, middle], colour, 0.8 * size / self.unit)
        style.put_text(self.image, text, start + 0.9 * size, middle, size)

    @property
    def badge_pitch(self) -> float:
        """The distance from one badge to the next below it."""
        return 2.8 * self._text_height


def _cell_edges(start: float, length: float, cells: int, limit: int) -> np.ndarray:
    return np.rint(start + np.arange(cells + 1) * (length / cells)).clip(0, limit).astype(np.int64)

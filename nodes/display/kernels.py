"""Translucent, smooth-edged painting in bulk, which OpenCV's drawing calls do not offer."""

import math

import numpy as np

from engine.kit.compiled import fast_kernel

X0, Y0, X1, Y1, WIDTH, OPACITY, BLUE = range(7)
STROKE_COLUMNS = 9
LONG_RUN = 16
"""Pixels. A longer horizontal run is filled without computing each pixel's coverage."""


@fast_kernel
def _coverage(x: float, y: float, dx: float, dy: float, inverse_square: float, radius: float) -> float:
    """How much of the pixel at (x, y) lies within `radius` of the segment from (0, 0) to (dx, dy)."""
    along = min(max((x * dx + y * dy) * inverse_square, 0.0), 1.0)
    square = (x - along * dx) ** 2 + (y - along * dy) ** 2
    return 1.0 if radius > 0.5 and square <= (radius - 0.5) ** 2 else min(radius + 0.5 - math.sqrt(square), 1.0)


@fast_kernel
def _tint_run(image: np.ndarray, y: int, start: int, end: int, colour: np.ndarray, alpha: float) -> None:
    kept = np.uint32(round(256 * (1 - alpha)))
    for channel in range(image.shape[2]):
        run = image[y, start:end, channel]
        added = np.uint32(round(colour[channel] * (256 - kept)) + 128)
        for x in range(len(run)):
            run[x] = (run[x] * kept + added) >> 8


@fast_kernel
def paint_strokes(
    image: np.ndarray, scale: float, levels: np.ndarray, strokes: np.ndarray, unit: float, chained: bool
) -> None:
    """Paint round-ended segments, clipped to the image. With `chained`, a joint is not painted twice.

    Positions are multiplied by `scale`, and widths by `unit` too. `levels` has a row for each channel: its shares of
    blue, green and red, and an offset.
    """
    height, width, channels = image.shape
    back_x = 0.0
    back_y = 0.0
    back_inverse = 0.0
    back_radius = 0.0
    colour = np.empty(channels)
    for i in range(len(strokes)):
        # Pixel (0, 0) covers positions 0 to 1.
        x0 = scale * strokes[i, X0] - 0.5
        y0 = scale * strokes[i, Y0] - 0.5
        dx = scale * (strokes[i, X1] - strokes[i, X0])
        dy = scale * (strokes[i, Y1] - strokes[i, Y0])
        if not abs(x0) + abs(y0) + abs(dx) + abs(dy) < 1e9:
            continue
        radius = scale * unit / 2 * strokes[i, WIDTH]
        opacity = strokes[i, OPACITY]
        for channel in range(channels):
            colour[channel] = levels[channel, 3]
            for primary in range(3):
                colour[channel] += levels[channel, primary] * strokes[i, BLUE + primary]
        joined = chained and i > 0 and strokes[i - 1, X1] == strokes[i, X0] and strokes[i - 1, Y1] == strokes[i, Y0]
        reach = radius + 0.5
        inverse = 1 / (dx * dx + dy * dy + 1e-12)
        left = max(x0 + min(dx, 0) - reach, 0)
        right = min(x0 + max(dx, 0) + reach, width - 1)
        top = max(y0 + min(dy, 0) - reach, 0)
        bottom = min(y0 + max(dy, 0) + reach, height - 1)
        slope = dx / dy if abs(dy) > 1 else 0.0
        half_span = reach * math.sqrt(1 + slope * slope) if abs(dy) > 1 else abs(dx) + reach
        for y in range(math.ceil(top), math.floor(bottom) + 1):
            middle = x0 + slope * (y - y0)
            first = math.ceil(max(left, middle - half_span))
            last = math.floor(min(right, middle + half_span))
            # Along a level stroke, such as a badge, a row is covered evenly between the round ends.
            start = max(math.ceil(x0), first)
            end = min(math.floor(x0 + dx), last) + 1
            if dy == 0 and end - start > LONG_RUN and not joined:
                _tint_run(image, y, start, end, colour, opacity * min(max(radius + 0.5 - abs(y - y0), 0.0), 1.0))
            else:
                start = end = last + 1
            for step in range(first, last + 1 - (end - start)):
                x = step if step < start else step + end - start
                alpha = opacity * _coverage(x - x0, y - y0, dx, dy, inverse, radius)
                if joined and alpha > 0:
                    before = _coverage(x - x0, y - y0, back_x, back_y, back_inverse, back_radius)
                    before = min(max(before * strokes[i - 1, OPACITY], 0.0), 0.999)
                    alpha = (alpha - before) / (1 - before)
                row = np.uint64(y)
                column = np.uint64(x)  # Unsigned indices need no check for wrapping round.
                for channel in range(channels if alpha > 0 else 0):
                    image[row, column, channel] += (colour[channel] - image[row, column, channel]) * alpha + 0.5
        back_x = -dx
        back_y = -dy
        back_inverse = inverse
        back_radius = radius


@fast_kernel
def tint_mask(image: np.ndarray, mask: np.ndarray, tops: np.ndarray, lefts: np.ndarray, colour: np.ndarray) -> None:
    """Mix `colour` half and half into the cell of each set mask pixel; `tops` and `lefts` bound the cells."""
    for row in range(mask.shape[0]):
        any_set = np.uint8(0)
        for column in range(mask.shape[1]):
            any_set |= mask[row, column]
        for column in range(mask.shape[1] if any_set else 0):
            if mask[row, column]:
                for y in range(tops[row], tops[row + 1]):
                    for x in range(lefts[column], lefts[column + 1]):
                        for channel in range(len(colour)):
                            image[y, x, channel] = (image[y, x, channel] + colour[channel]) // 2

"""The loops over pixels."""

import numpy as np

from engine.kit.compiled import as_input, kernel

_CELLS = 6
_CELL_POINTS = 5
"""The light is compared in so many cells each way, and at so many points each way in a cell."""
_STRIP_ROWS = 32
_CHUNK = 1024
"""Bytes of each sample that are sorted together, within the CPU's first cache."""


def contrast_of(image: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """How far each pixel of a BGR image lies outside the range from `low` to `high`, in its furthest channel."""
    contrast = np.empty(image.shape[:2], np.uint8)
    _fill_contrast(as_input(image), as_input(low), as_input(high), contrast)
    return contrast


def order_statistics(images: list[np.ndarray], ranks: list[int]) -> np.ndarray:
    """As `np.sort(images, axis=0)[ranks]`, but vectorised across pixels, and a strip at a time."""
    result = np.empty((len(ranks), *images[0].shape), np.uint8)
    for top in range(0, len(images[0]), _STRIP_ROWS):
        strips = np.array([image[top : top + _STRIP_ROWS] for image in images])
        _sort_columns(strips.reshape(len(strips), -1))
        result[:, top : top + _STRIP_ROWS] = strips[ranks]
    return result


def shifted_share(image: np.ndarray, reference: np.ndarray, min_shift: float) -> float:
    """The share of a BGR image's cells that are brighter or darker than the reference's by so many levels."""
    return _shifted_share(as_input(image), as_input(reference), min_shift)


def warm_up() -> None:
    image = np.zeros((1, 1, 3), np.uint8)
    contrast_of(image, image, image)
    order_statistics([image], [0])
    shifted_share(image, image, 1.0)


@kernel
def _fill_contrast(image: np.ndarray, low: np.ndarray, high: np.ndarray, contrast: np.ndarray) -> None:
    width = contrast.shape[1]
    excess = np.empty(3 * width, np.uint8)
    for row in range(len(contrast)):
        values = image[row].reshape(-1)
        lows = low[row].reshape(-1)
        highs = high[row].reshape(-1)
        for at in range(3 * width):
            value = values[at]
            excess[at] = np.uint8(max(value, lows[at]) - min(value, highs[at]))
        result = contrast[row]
        for x in range(width):
            result[x] = max(excess[3 * x], excess[3 * x + 1], excess[3 * x + 2])


@kernel
def _shifted_share(image: np.ndarray, reference: np.ndarray, min_shift: float) -> float:
    points = _CELLS * _CELL_POINTS
    sums = np.zeros((_CELLS * _CELLS, 3))
    for down in range(points):
        row = (2 * down + 1) * image.shape[0] // (2 * points)
        for across in range(points):
            column = (2 * across + 1) * image.shape[1] // (2 * points)
            cell = down // _CELL_POINTS * _CELLS + across // _CELL_POINTS
            for channel in range(3):
                difference = float(image[row, column, channel]) - float(reference[row, column, channel])
                # Clipping keeps an object in the cell from passing for light.
                sums[cell, channel] += min(max(difference, -2 * min_shift), 2 * min_shift)
    shifted = 0
    for blue, green, red in sums:
        shifted += max(abs(blue), abs(green), abs(red)) > min_shift * _CELL_POINTS**2
    return shifted / len(sums)


@kernel
def _sort_columns(rows: np.ndarray) -> None:
    """An insertion sort as a sorting network, which has no branches."""
    for start in range(0, rows.shape[1], _CHUNK):
        for last in range(1, len(rows)):
            for row in range(last, 0, -1):
                lower = rows[row - 1, start : start + _CHUNK]
                upper = rows[row, start : start + _CHUNK]
                for at in range(len(lower)):
                    one = lower[at]
                    other = upper[at]
                    lower[at] = min(one, other)
                    upper[at] = max(one, other)

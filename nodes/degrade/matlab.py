"""MATLAB's antialiased bicubic imresize."""

import numpy as np

from nodes.degrade.draw import check_scale
from nodes.degrade.pixels import to_bytes, to_levels
from nodes.degrade.resample import Taps, resample


def bicubic(image: np.ndarray, scale: int) -> np.ndarray:
    """The 8-bit image that the published benchmarks hold: cropped to a multiple of the scale, then reduced."""
    scale = check_scale(scale)
    levels = to_levels(image)
    height = image.shape[0] // scale
    width = image.shape[1] // scale
    if not height or not width:
        raise ValueError(f"{image.shape[1]}x{image.shape[0]} is too small for scale {scale}.")
    low = resized(levels[: height * scale, : width * scale], (height, width), rounded=True)
    return to_bytes(low).reshape(height, width, *image.shape[2:])


def resized(image: np.ndarray, size: tuple[int, int], rounded: bool = False, border: str = "symmetric") -> np.ndarray:
    return resample(image, _taps(image.shape[0], size[0], border), _taps(image.shape[1], size[1], border), rounded)


def _taps(before: int, after: int, border: str) -> Taps:
    factor = after / before
    shrink = min(factor, 1)
    # Counted from 1, as in MATLAB, so that the weights round the same way.
    centres = np.arange(1, after + 1)[:, None] / factor + 0.5 * (1 - 1 / factor)
    sources = np.floor(centres - 2 / shrink) + np.arange(np.ceil(4 / shrink) + 2)
    x = np.abs(shrink * (centres - sources))
    near = 1.5 * x**3 - 2.5 * x**2 + 1
    far = -0.5 * x**3 + 2.5 * x**2 - 4 * x + 2
    weights = shrink * np.where(x <= 1, near, far * (x <= 2))
    indices = sources.astype(np.int64) - 1
    if border == "symmetric":
        indices = np.minimum(indices % (2 * before), (-1 - indices) % (2 * before))
    return indices.clip(0, before - 1), weights / weights.cumsum(axis=1)[:, -1:]

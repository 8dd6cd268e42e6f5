"""The resize step."""

import cv2
import numpy as np

from nodes.degrade.draw import Step
from nodes.degrade.matlab import resized
from nodes.degrade.pixels import clip
from nodes.degrade.resample import Taps, resample

_METHODS = {
    "nearest": cv2.INTER_NEAREST_EXACT,
    "bilinear": cv2.INTER_LINEAR,
    "bicubic": cv2.INTER_CUBIC,
    "area": cv2.INTER_AREA,
}


def resize(image: np.ndarray, step: Step, high: tuple[int, int], low: tuple[int, int]) -> np.ndarray:
    method = step["method"]
    factor = step["factor"]
    base = {"current": image.shape, "hr": high, "lr": low}[step["of"]]
    # Never one pixel, which would be flat colour.
    height, width = (max(2, int(side * factor + 1e-9)) for side in base[:2])
    if height > 4 * high[0]:
        raise ValueError("the recipe enlarges the image to over 4 times its size.")
    if method == "matlab":
        image = resized(image, (height, width), step["round"], step["border"])
    elif method == "box":
        image = resample(image, _box(image.shape[0], height), _box(image.shape[1], width))
    elif step["exact_step"] and base[:2] == image.shape[:2] and min(height, width) > 2:
        image = cv2.resize(image, None, fx=factor, fy=factor, interpolation=_METHODS[method])
        image = np.ascontiguousarray(image[:height, :width])
    else:
        image = cv2.resize(image, (width, height), interpolation=_METHODS[method])
    image = image.reshape(height, width, -1)
    return clip(image) if step["clip"] else image


def _box(before: int, after: int) -> Taps:
    """PyTorch's 'area': the plain mean of every pixel that the output pixel touches."""
    index = np.arange(after)[:, None]
    first = index * before // after
    end = -(-(index + 1) * before // after)
    sources = first + np.arange((end - first).max())
    return np.minimum(sources, before - 1), (sources < end) / (end - first)

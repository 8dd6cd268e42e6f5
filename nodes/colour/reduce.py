"""Make a picture small enough to analyse quickly."""

import cv2
import numpy as np

from nodes.geometry import scaled_size


def reduce(image: np.ndarray, longest: int) -> np.ndarray:
    """The image with its longer side at most `longest`. A small one is returned as it is."""
    height, width = image.shape[:2]
    scale = longest / max(width, height)
    if scale >= 1:
        return image
    # Area averaging reads every pixel, and costs several times as much at any ratio but 2.
    size = scaled_size((width, height), scale)
    # At a third, as from 1080p, each sample falls on one pixel, and picking it gives the same image for less.
    if (3 * size[0], 3 * size[1]) == (width, height):
        return cv2.resize(image[1:, 1:], None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_NEAREST)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)

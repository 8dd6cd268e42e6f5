"""Make a picture small enough to analyse quickly."""

import cv2
import numpy as np


def reduce(image: np.ndarray, longest: int) -> np.ndarray:
    """The image with its longer side at most `longest`. A small one is returned as it is."""
    height, width = image.shape[:2]
    scale = longest / max(width, height)
    if scale >= 1:
        return image
    # Area averaging reads every pixel, and costs several times as much at any ratio but 2.
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)

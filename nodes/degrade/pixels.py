"""The working format: float32 on 0-255, always height x width x channels."""

import cv2
import numpy as np


def to_levels(image: np.ndarray) -> np.ndarray:
    """A copy in the working format of an 8-bit, 16-bit or 0-1 float image."""
    if not isinstance(image, np.ndarray):
        raise ValueError(f"the image must be a NumPy array, not {type(image).__name__}.")
    if not image.size or not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] <= 4)):
        raise ValueError(f"an image is height x width, with up to 4 channels last, not {image.shape}.")
    levels = np.atleast_3d(image).astype(np.float32, order="C")
    if image.dtype.kind == "f":
        if not (levels.min() > -0.5 and levels.max() < 1.5):
            raise ValueError("a float image must hold values from 0 to 1.")
        return clip(levels * 255)
    if image.dtype.kind != "u" or image.itemsize > 2:
        raise ValueError(f"an image is uint8, uint16 or float, not {image.dtype}.")
    if image.itemsize == 2:
        levels /= 257
    return levels


def to_bytes(image: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(clip(image)).reshape(image.shape)


def clip(image: np.ndarray) -> np.ndarray:
    """Clips in place."""
    return np.clip(image, 0, 255, out=image)

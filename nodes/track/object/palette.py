"""Colour bins that are fine in tint and coarse in brightness, so that shade and exposure move a colour little."""

import cv2
import numpy as np

BRIGHTNESSES = 8
TINTS = 20
BIN_COUNT = BRIGHTNESSES * TINTS * TINTS
_ALONG_BRIGHTNESS = np.array([0.2, 0.6, 0.2])
_ALONG_TINT = np.array([0.08, 0.84, 0.08])


def _bins() -> np.ndarray:
    blue, green, red = np.mgrid[4:256:8, 4:256:8, 4:256:8].reshape(3, -1)
    grey = (blue + green + red) / 3
    # The added constant keeps noise in the dark from looking like a strong tint. Near grey the bins are finest.
    tints = np.array([red - green, blue - (red + green) / 2]) / (grey + 20)
    warm, cool = ((tints / (np.abs(tints) + 0.6) * 1.2 + 1) * TINTS / 2 + 0.5).astype(int).clip(0, TINTS - 1)
    brightness = ((grey / 256) ** 0.75 * BRIGHTNESSES).astype(int)
    return np.asarray((brightness * TINTS + warm) * TINTS + cool, np.uint16)


BINS = _bins()
"""The bin of each colour, by its top five bits of blue, green and red."""


def smoothed(histogram: np.ndarray) -> np.ndarray:
    """The histogram, smoothed over neighbouring bins."""
    tinted = cv2.sepFilter2D(histogram.reshape(-1, TINTS), -1, _ALONG_TINT, _ALONG_TINT)
    return cv2.filter2D(
        tinted.reshape(BRIGHTNESSES, -1), -1, _ALONG_BRIGHTNESS, borderType=cv2.BORDER_REPLICATE
    ).ravel()

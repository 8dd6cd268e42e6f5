"""Select pixels by hue, saturation and value, in OpenCV's units: hue 0 to 179, the others 0 to 255."""

from collections.abc import Iterable

import cv2
import numpy as np

from nodes.colour.ranges import HsvRange


def select(hsv: np.ndarray, ranges: Iterable[HsvRange]) -> np.ndarray:
    """255 where an HSV image lies in any of the ranges, bounds included, and 0 elsewhere."""
    mask = np.zeros(hsv.shape[:2], np.uint8)
    for (first, last), saturation, value in ranges:
        for hue in [(first, last)] if first <= last else [(first, 180), (0, last)]:
            low, high = zip(hue, saturation, value, strict=True)
            cv2.bitwise_or(mask, cv2.inRange(hsv, low, high), mask)
    return mask


def threshold(
    image: np.ndarray, ranges: Iterable[HsvRange], blur: int = 0, opening: int = 0, closing: int = 0
) -> np.ndarray:
    """The mask of a BGR image: blurred, selected, rid of specks, then of holes. Each step's size is a radius."""
    if blur:
        image = cv2.blur(image, (2 * blur + 1, 2 * blur + 1))
    mask = select(cv2.cvtColor(image, cv2.COLOR_BGR2HSV), ranges)
    for operation, radius in ((cv2.MORPH_OPEN, opening), (cv2.MORPH_CLOSE, closing)):
        if radius:
            disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
            mask = cv2.morphologyEx(mask, operation, disc)
    return mask

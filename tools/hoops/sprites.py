"""Sprites: BGRA `uint8` pictures with premultiplied alpha."""

from typing import NamedTuple

import cv2
import numpy as np


class Sprite(NamedTuple):
    pixels: np.ndarray
    x: float
    """Where its anchor lies in it, such as a ring's or a ball's centre."""
    y: float

    def paste(self, image: np.ndarray, x: float, y: float) -> None:
        """Draw it with its anchor at (x, y). Its corner is rounded to a whole pixel."""
        left = round(x - self.x)
        top = round(y - self.y)
        rows = slice(max(top, 0), min(top + self.pixels.shape[0], image.shape[0]))
        columns = slice(max(left, 0), min(left + self.pixels.shape[1], image.shape[1]))
        if rows.start < rows.stop and columns.start < columns.stop:
            part = self.pixels[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
            clear = cv2.cvtColor(255 - part[..., 3], cv2.COLOR_GRAY2BGR)
            behind = cv2.multiply(image[rows, columns], clear, scale=1 / 255)
            image[rows, columns] = cv2.add(behind, cv2.cvtColor(part, cv2.COLOR_BGRA2BGR))

    def snapped(self, x: float, y: float) -> tuple[float, float]:
        """Where `paste` truly puts its anchor."""
        return round(x - self.x) + self.x, round(y - self.y) + self.y

    def coverage(self, x: float, y: float, radius: float) -> float:
        """Its mean opacity in a square around a point that is given relative to its anchor."""
        left, top, right, bottom = (
            max(round(value), 0)
            for value in (self.x + x - radius, self.y + y - radius, self.x + x + radius, self.y + y + radius)
        )
        return float(self.pixels[top:bottom, left:right, 3].sum()) / (255 * 4 * radius**2)


def any_colour(random: np.random.Generator) -> np.ndarray:
    """BGR. Most things are dull."""
    grey = random.uniform(10, 245)
    return grey + (random.uniform(0, 255, 3) - grey) * random.random() ** 1.5


def of_hsv(hue: float, saturation: float, value: float) -> np.ndarray:
    """BGR from OpenCV's units."""
    pixel = np.array([[[hue % 180, saturation, value]]], np.uint8)
    return cv2.cvtColor(pixel, cv2.COLOR_HSV2BGR)[0, 0].astype(float)

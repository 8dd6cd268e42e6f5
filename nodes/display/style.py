"""The colours (BGR) and lettering that the overlay and the plot share."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

import nodes.text

Colour = tuple[int, int, int]
Levels = Sequence[float]

INK = (28, 22, 20)
WHITE = (255, 255, 255)
GREY = (200, 200, 200)
MASK = (255, 80, 220)
CLOUD = (255, 215, 70)
STATES = {"tracking": (130, 240, 80), "coasting": (50, 205, 255), "lost": (105, 100, 255)}
# By label. None is orange, which would vanish on a ball, and the lighter clusters share the last.
CLUSTERS = np.array([CLOUD, (225, 120, 255), (110, 250, 250), (255, 150, 150), (190, 255, 170), GREY], float)
# Far apart in hue from one to the next, and light enough to carry dark text.
_HUES = np.array([[(number * 69 % 180, 190 - 50 * (number % 3), 255) for number in range(60)]], np.uint8)
IDS = cv2.cvtColor(_HUES, cv2.COLOR_HSV2BGR)[0].astype(float)
PLACE = (60, 220, 255)
OUTCOMES = {"made": STATES["tracking"], "missed": STATES["lost"], "unknown": GREY, None: (70, 190, 255)}


@lru_cache(512)
def text_width(text: str, height: float) -> int:
    return nodes.text.text_width(text, *_scale_and_weight(height))


def put_text(image: np.ndarray, text: str, x: float, middle: float, height: float, colour: Levels = WHITE) -> None:
    """Write from `x`, centred on the row `middle`, in capitals about `height` pixels tall."""
    scale, weight = _scale_and_weight(height)
    nodes.text.draw_text(image, text, (round(x), round(middle + height / 2)), scale, colour, weight)


def _scale_and_weight(height: float) -> tuple[float, int]:
    return height / nodes.text.CAPITAL_HEIGHT, max(1, round(height / 16))

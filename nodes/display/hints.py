"""Lines of help on the window's picture. They are drawn there alone, so that recordings stay clean."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from nodes.display import style

TEXT_HEIGHT = 11
LINE_HEIGHT = 24
MARGIN = 8


def draw_hints(image: np.ndarray, hints: Sequence[str]) -> None:
    """Write on darkened strips in the bottom left corner, as far as they fit."""
    for row, hint in enumerate(reversed(hints), 1):
        lettering = _lettering(hint)
        top = image.shape[0] - MARGIN - row * LINE_HEIGHT
        strip = image[top : top + LINE_HEIGHT, MARGIN : MARGIN + lettering.shape[1]]
        if top >= 0 and strip.size:
            strip[:] = cv2.addWeighted(strip, 0.35, lettering[:, : strip.shape[1]], 1, 0)


@lru_cache(maxsize=8)
def _lettering(text: str) -> np.ndarray:
    image = np.zeros((LINE_HEIGHT, style.text_width(text, TEXT_HEIGHT) + 2 * MARGIN, 3), np.uint8)
    style.put_text(image, text, MARGIN, LINE_HEIGHT / 2, TEXT_HEIGHT)
    return image

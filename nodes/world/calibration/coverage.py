"""Which parts of the picture the boards have covered. Elsewhere the lens is only extrapolated."""

import cv2
import numpy as np

from nodes.display import style
from nodes.vision.boxes import scaled_size
from nodes.world.calibration.fit import Fit

LONGER_SIDE = 1000
"""Pixels."""
_CAPTION_HEIGHT = 44
_UNCOVERED = 40, 40, 200


def covered(fit: Fit) -> np.ndarray:
    """A reduced mask of the pixels that lie within any view's corners."""
    scale = LONGER_SIDE / max(fit.lens.size)
    mask = np.zeros(scaled_size(fit.lens.size, scale)[::-1], np.uint8)
    for view in fit.views:
        cv2.fillConvexPoly(mask, cv2.convexHull(np.rint(view.in_picture * scale).astype(np.int32)), (1,))
    return mask


def coverage_picture(fit: Fit, grey: np.ndarray) -> np.ndarray:
    """Every view's corners over one of the pictures, with what none of them covers in red."""
    mask = covered(fit)
    image = cv2.cvtColor(cv2.resize(grey, mask.shape[::-1], interpolation=cv2.INTER_AREA), cv2.COLOR_GRAY2BGR) // 2
    image[mask == 0] = image[mask == 0] // 2 + np.array(_UNCOVERED) // 2
    scale = LONGER_SIDE / max(fit.lens.size)
    for number, view in enumerate(fit.views):
        for x, y in np.rint(view.in_picture * scale).astype(int).tolist():
            cv2.circle(image, (x, y), 3, style.IDS[number % len(style.IDS)].tolist(), cv2.FILLED, cv2.LINE_AA)
    caption = np.full((_CAPTION_HEIGHT, image.shape[1], 3), style.INK, np.uint8)
    text = f"{len(fit.views)} views cover {mask.mean():.0%}. No board was where it is red."
    style.put_text(caption, text, 16, _CAPTION_HEIGHT / 2, 13)
    return np.vstack([image, caption])

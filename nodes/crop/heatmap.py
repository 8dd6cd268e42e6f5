"""Where in a picture the well-scored windows lie."""

import cv2
import numpy as np

from nodes.crop.evaluation import Score, sliding_windows
from nodes.vision.boxes import scaled_size

_GRID = 96
_MAX_SIDE = 1600


def heat(image: np.ndarray, score: Score) -> np.ndarray:
    """A coarse map from 0 to 1: the smoothed mean score of the sliding windows that cover each place."""
    size = image.shape[1], image.shape[0]
    totals, counts = np.zeros((2, _GRID, _GRID))
    for share in (0.3, 0.45, 0.6):
        windows = sliding_windows(size, [(share * size[0], share * size[1])], steps=12)
        scores = score(image, windows)
        # Larger windows score higher everywhere, which says nothing about where to look.
        for (x, y, w, h), value in zip(windows * _GRID / (size * 2), scores - scores.mean(), strict=True):
            covered = np.s_[round(y) : round(y + h), round(x) : round(x + w)]
            totals[covered] += value
            counts[covered] += 1
    smooth = cv2.GaussianBlur(totals / counts, (0, 0), _GRID / 24)
    return (smooth - smooth.min()) / max(float(np.ptp(smooth)), 1e-9)


def heatmap(image: np.ndarray, score: Score) -> np.ndarray:
    """The heat in colour over the picture in grey, red where it is highest."""
    scale = min(1, _MAX_SIDE / max(image.shape))
    size = scaled_size(image.shape[1::-1], scale)
    grey = cv2.cvtColor(cv2.resize(image, size, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2GRAY)
    colours = cv2.applyColorMap((255 * cv2.resize(heat(image, score), size)).astype(np.uint8), cv2.COLORMAP_TURBO)
    return cv2.addWeighted(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), 0.55, colours, 0.45, 0)

"""The connected pieces of a mask."""

import cv2
import numpy as np


def find_blobs(mask: np.ndarray, size: tuple[int, int], min_area: float = 0, limit: int | None = None) -> np.ndarray:
    """Rows of (cx, cy, area, x, y, w, h), largest first, in a picture of `size` that the mask is stretched over."""
    _, _, stats, centroids = cv2.connectedComponentsWithStats(mask)
    across, down = size[0] / mask.shape[1], size[1] / mask.shape[0]
    # A pixel's centre lies half a pixel inside its corner. Row 0 is the background.
    blobs = np.hstack([centroids[1:] + 0.5, stats[1:, 4:], stats[1:, :4]])
    blobs *= (across, down, across * down, across, down, across, down)
    blobs = blobs[np.argsort(-blobs[:, 2], kind="stable")[:limit]]
    return blobs[blobs[:, 2] >= min_area]

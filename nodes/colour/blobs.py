"""The connected pieces of a mask."""

import cv2
import numpy as np

from nodes.messages import Blob, Box


def find_blobs(mask: np.ndarray, box: Box, limit: int | None = None) -> tuple[Blob, ...]:
    """The largest blobs of a mask that is stretched over `box`, largest first, in picture pixels."""
    if limit == 0 or not mask.size:
        return ()
    _, _, stats, centroids = cv2.connectedComponentsWithStats(mask)
    across = box.w / mask.shape[1]
    down = box.h / mask.shape[0]
    # A pixel's centre lies half a pixel inside its corner. Row 0 is the background.
    rows = np.hstack([centroids[1:] + 0.5, stats[1:, 4:], stats[1:, :4]])
    rows = rows[np.argsort(-rows[:, 2], kind="stable")[:limit]]
    rows = rows * (across, down, across * down, across, down, across, down) + (box.x, box.y, 0, box.x, box.y, 0, 0)
    return tuple(Blob(cx, cy, area, Box(*bounds)) for cx, cy, area, *bounds in rows.tolist())


def without_small(mask: np.ndarray, box: Box, min_area: float) -> np.ndarray:
    """The mask without its blobs of under `min_area` picture pixels."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    kept = stats[:, cv2.CC_STAT_AREA] * (box.w * box.h / mask.size) >= min_area
    return np.asarray(mask * kept.take(np.asarray(labels, np.int32)))

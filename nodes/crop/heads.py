"""Where the head is in a detector's box."""

from collections.abc import Callable, Iterable

import cv2
import numpy as np

from nodes.detect.subjects import ANIMALS, coco_name
from nodes.messages import Box, Detection
from nodes.segment.settings import Settings
from nodes.segment.solve import solve
from nodes.vision.boxes import has_area, holds, moved_into, scaled_size

_MAX_SIDE = 320
"""Pixels. The silhouette is found in a picture no larger than this."""
_SETTINGS = Settings(coarse_nodes=2500, fine_nodes=1, centre_weight=2.0)
_CROWN = 0.2
"""The top share of the box's height, in which the head is sought."""
_MIN_WIDTH = 0.2
"""The narrowest head, as a share of the box's width."""
_STRIPS = 5
"""An animal's box is shown to the detector in this many vertical strips."""
_STRIP_WIDTH = 0.4
"""Each strip's share of the box's width."""
_BLANK = 114
"""The grey that hides the rest. Detectors are trained with it as padding."""


def typical_head(box: Box, across: float = 0.5) -> Box:
    """A head of typical size at the top of the box, centred at the share `across` of its width."""
    width = min(0.6 * box.w, 0.5 * box.h)
    return moved_into(Box(box.x + across * box.w - width / 2, box.y, width, min(1.3 * width, box.h)), box)


def find_head(image: np.ndarray, box: Box) -> Box:
    """The head of the person or animal in `box`, found at the top of its GrabCut silhouette."""
    size = image.shape[1], image.shape[0]
    scale = min(_MAX_SIDE / max(size), 1.0)
    within = moved_into(box, Box(0, 0, *size))
    if not has_area(within):
        return typical_head(box)
    small = cv2.resize(image, scaled_size(size, scale), interpolation=cv2.INTER_AREA)
    x, y, w, h = (value * scale for value in within)
    body = _silhouette(small, (x, y, w, h))
    # A head that is unlike the body is easily left out, and the silhouette then begins well below the box's top.
    if not body[: round(y + _CROWN * h)].any():
        body = _silhouette(small, (x, y, w, 2 * _CROWN * h))
    rows = np.flatnonzero(body.any(axis=1))
    if not len(rows):
        return typical_head(box)
    crown = np.count_nonzero(body[rows[0] : rows[0] + max(round(_CROWN * h), 1)], axis=0)
    # Raised arms and a back reach as high, but hold less of the crown than the head does.
    middle = np.convolve(crown, np.hanning(3 + round(_MIN_WIDTH * box.w * scale)), "full")
    place = (int(middle.argmax()) - (len(middle) - len(crown)) / 2 + 0.5) / scale
    return typical_head(box, (place - box.x) / box.w)


def _silhouette(image: np.ndarray, box: tuple[float, float, float, float]) -> np.ndarray:
    count, pieces, stats, _ = cv2.connectedComponentsWithStats(solve(image, box, None, _SETTINGS).view(np.uint8))
    return np.asarray(pieces == (1 + stats[1:, cv2.CC_STAT_AREA].argmax() if count > 1 else -1))


def find_muzzle(image: np.ndarray, box: Box, detect: Callable[[np.ndarray], Iterable[Detection]]) -> Box:
    """An animal's head, found as the strip of its box that the detector scores highest. Its back or tail is often
    higher than its head.
    """
    places = np.linspace(_STRIP_WIDTH / 2, 1 - _STRIP_WIDTH / 2, _STRIPS)
    scores = np.zeros(_STRIPS)
    for number, place in enumerate(places):
        strip = slice(*(max(round(box.x + (place + side * _STRIP_WIDTH / 2) * box.w), 0) for side in (-1, 1)))
        shown = np.full_like(image, _BLANK)
        shown[:, strip] = image[:, strip]
        found = (each for each in detect(shown) if coco_name(each.label) in ANIMALS and holds(box, each.box.centre))
        scores[number] = max((each.score for each in found), default=0)
    return typical_head(box, float(np.average(places, weights=scores**4))) if scores.any() else find_head(image, box)

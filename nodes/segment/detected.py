"""Cutting out the object in a detector's box, which may miss a part of it or take in much besides."""

import math

import cv2
import numpy as np

from nodes.messages import Box
from nodes.segment.inputs import BACKGROUND, box_window
from nodes.segment.settings import Settings
from nodes.segment.solve import sharpen, solve
from nodes.vision.boxes import scaled_size, widened

MARGINS = 0.04, 0.08, 0.12, 0.16, 0.2, 0.25, 0.3
"""Shares of the box on each side. Each gives one cut, which learns the background from another ring."""
MAX_MARGIN = 0.4
"""The share of the box on each side that holds the widest of those rings."""
RAMP = 0.1
"""The share of the box beyond its sides over which the prior falls to its lowest."""
TIGHTNESS = 8.0
"""Log odds against the object from there on."""
MAX_VOTING_PIXELS = 300_000
"""The cuts are made on a picture of this size at most. Only their result is cut again at full size."""
VOTE_WEIGHT = 6.0
"""Log odds of a unanimous vote in that last cut."""


def cut_detected(image: np.ndarray, box: Box, strokes: np.ndarray, settings: Settings) -> np.ndarray:
    """The mask of the object in an 8-bit BGR image, by majority vote among cuts with several margins.

    A single cut depends on what its ring happens to cross: a shoulder in the ring is learnt as background.
    `strokes` marks the pixels that are surely background.
    """
    window = box_window(widened(box, MAX_MARGIN), image.shape)
    part = image[window]
    scale = min(math.sqrt(MAX_VOTING_PIXELS / (part.shape[0] * part.shape[1])), 1.0)
    size = scaled_size(part.shape[1::-1], scale)
    small = cv2.resize(part, size, interpolation=cv2.INTER_AREA)
    marks = cv2.resize(strokes[window], size, interpolation=cv2.INTER_NEAREST)
    within = Box(scale * (box.x - window[1].start), scale * (box.y - window[0].start), scale * box.w, scale * box.h)
    prior = TIGHTNESS * box_prior(within, Box(0, 0, *size), small.shape)
    cuts = [solve(small, widened(within, margin), marks, settings, prior) for margin in MARGINS]
    votes = np.asarray(2 * np.mean(cuts, axis=0) - 1, np.float32)
    mask = np.zeros(image.shape[:2], bool)
    mask[window] = votes > 0 if scale == 1 else sharpen(part, VOTE_WEIGHT * votes, settings)
    return mask & (strokes != BACKGROUND)


def box_prior(box: Box, window: Box, shape: tuple[int, ...]) -> np.ndarray:
    """For a grid of this shape over `window`: 0 within the box, falling to -1 beyond it."""
    across = window.x + (np.arange(shape[1]) + 0.5) * window.w / shape[1] - box.centre[0]
    down = window.y + (np.arange(shape[0]) + 0.5) * window.h / shape[0] - box.centre[1]
    beyond = np.maximum.outer(np.abs(down) / box.h, np.abs(across) / box.w) - 0.5
    return np.asarray(-np.clip(beyond / RAMP, 0, 1), np.float32)

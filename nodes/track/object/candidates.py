"""Candidates for the object: peaks of the cues' scores, refined by hill climbing."""

import cv2
import numpy as np

from nodes.track.cues.cue import Scorer
from nodes.track.poses import MIN_SIDE, RADIUS, STRETCH

LOG_RADIUS_STD = 0.035
"""The expected change of the log radius in one frame."""
LOG_STRETCH_STD = 0.025
"""The same for the log stretch."""
STRETCH_RESTORING_RATE = 0.025
"""The share by which the proportions move back to the first box's in each frame, so that they do not drift."""
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_NUDGES = np.array([(x, y, 0, 0) for x in (0, -1, 1, -2, 2) for y in (0, -1, 1, -2, 2)], np.float64)
_CHANGES = np.linspace(-0.12, 0.12, 49)


def peaks(grid: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The poses of a (rows, columns, 4) grid at the highest local maxima of their scores, best first."""
    heights = scores.reshape(grid.shape[:2]).astype(np.float32)
    tops = np.flatnonzero(heights >= cv2.dilate(heights, _NEIGHBOURS))
    return grid.reshape(-1, 4)[tops[np.argsort(-heights.ravel()[tops], kind="stable")[:count]]]


def climb(poses: np.ndarray, score: Scorer) -> tuple[np.ndarray, np.ndarray]:
    """Move each pose uphill by up to a fifth of its radius. Returns the distinct ones and their scores, best first."""
    every = np.arange(len(poses))
    for stride in (0.07, 0.02):
        trials = poses[:, None] + _NUDGES * (stride * poses[:, RADIUS, None, None])
        scores = score(trials.reshape(-1, 4)).reshape(len(poses), -1)
        best = scores.argmax(axis=1)
        poses = trials[every, best]
        scores = scores[every, best]
    order = np.argsort(-scores, kind="stable")
    poses = poses[order]
    scores = scores[order]
    close = np.abs(poses[:, None, :2] - poses[:, :2]).max(axis=2) < 0.3 * poses[:, RADIUS]
    distinct = close.argmax(axis=1) == every
    return poses[distinct], scores[distinct]


def resize(pose: np.ndarray, score: Scorer, first_stretch: float, max_side: float) -> np.ndarray:
    """The pose with the likeliest radius and stretch, of those with sides from `MIN_SIDE` to `max_side`."""
    trials = np.tile(pose, (2, len(_CHANGES), 1))
    trials[0, :, RADIUS] *= np.exp(_CHANGES)
    trials[1, :, STRETCH] *= np.exp(_CHANGES)
    costs = np.square(_CHANGES / np.array([[LOG_RADIUS_STD], [LOG_STRETCH_STD]])) / 2
    best = (score(trials.reshape(-1, 4)).reshape(2, -1) - costs).argmax(axis=1)
    radius = trials[0, best[0], RADIUS]
    stretch = trials[1, best[1], STRETCH]
    stretch *= (first_stretch / stretch) ** STRETCH_RESTORING_RATE
    width, height = (min(max(2 * radius * ratio, MIN_SIDE), max_side) for ratio in (stretch, 1 / stretch))
    return np.array([pose[0], pose[1], (width * height) ** 0.5 / 2, (width / height) ** 0.5])

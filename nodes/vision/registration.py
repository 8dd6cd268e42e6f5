"""Where a reference view lies in the present picture, for a camera that is meant to stand still.

Each picture is registered against a keyframe, not against the one before, so errors do not add up and a camera that
stands still gives exactly the identity. Corners are followed by pyramidal Lucas-Kanade, and RANSAC fits a similarity.
"""

import math

import cv2
import numpy as np

from engine.kit.picture import Picture
from nodes.vision.block_matching import match_blocks
from nodes.vision.boxes import Size, scaled_size
from nodes.vision.cuts import MIN_SUPPORT

WORKING_SIDE = 320
"""Pixels along the longer side of the pictures that are registered. The distances below are in these pixels."""
CELL_SIDE = 28
"""The keyframe gives its best corner in each square of this side, so that a crowd cannot take them all."""
MIN_CORNER_STRENGTH = 4e-5
"""The smaller eigenvalue of the structure tensor, as OpenCV scales it. Sensor noise stays below."""
HARRIS_K = 0.08
"""This rules out points on straight edges, which would seem to stay put while the camera slides along them."""
MIN_CORNERS = 8
MIN_INLIERS = 0.3
"""The share of the corners that must agree. Staying put wins if that many do, even while a bus fills the rest."""
MIN_SPAN = 0.6
"""The share of all corners' width or height that a movement's inliers must span. Less is one moving object."""
STILL_TOLERANCE = 0.5
RANSAC_THRESHOLD = 0.8
MAX_RESIDUAL = 0.8
"""How much a corner's window may differ from the keyframe's, as a share of its contrast. Flat grey would give 1."""
WINDOW = 11, 11
FRESH_INLIERS = 0.5
"""With fewer inliers the keyframe is out of date, and is replaced."""
KEYFRAME_SECONDS = 2.0
"""A keyframe lasts at least this long, which outlasts most things that pass before the lens."""
TRIAL_SECONDS = 1.0
MAX_TRIAL_DRIFT = 16.0
"""A keyframe shows the scene if it has moved no further than this in that time, as a hand-held camera does."""
SEARCH_SECONDS = 0.2
"""Block matching is slow, so a jump is searched for no more often than this."""
MIN_MOVEMENT = 0.004
"""Of the picture. Less is within the jitter of any box, and is not worth correcting."""
EDGE_CONTRAST = 12
"""Grey levels between neighbouring samples at an edge. An edge's sample that changes by as much has moved."""
MIN_UNCHANGED = 0.7
"""While this share of the edges' samples stay as they were, the camera has not moved and nothing more is done."""
_LUCAS_KANADE = {
    "winSize": WINDOW,
    "maxLevel": 2,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
}


class ViewRegistration:
    """`transform` is a 3x3 matrix from the reference view to the last picture, both in fractions of the picture.

    The first picture is the reference view, unless a `transform` says where that lies in it.
    """

    def __init__(self, transform: np.ndarray | None = None) -> None:
        self.transform = np.eye(3) if transform is None else transform
        self.has_moved = transform is not None
        """Whether the view is noticeably away from the reference."""
        self._size: Size | None = None
        self._searched_at = -math.inf
        self._keyframe_time = -math.inf
        self._keyframe_transform = self.transform
        self._corners = np.empty((0, 2), np.float32)
        self._is_trusted = False
        self._motion = np.eye(3)
        """From the keyframe to the last picture that could be registered."""

    def update(self, picture: Picture, samples: np.ndarray, time: float) -> bool:
        """Whether `transform` has changed. `samples` are those that `CutDetector` took of the picture."""
        if self._size is None:
            self._size = scaled_size(picture.size, min(WORKING_SIDE / max(picture.size), 1.0))
            self._take_keyframe(self._detail(picture), samples, time, is_trusted=True)
            return False
        age = abs(time - self._keyframe_time)
        if len(self._corners) < MIN_CORNERS:
            if age >= KEYFRAME_SECONDS:
                self._take_keyframe(self._detail(picture), samples, time, is_trusted=False)
            return False
        if self._is_trusted and self._is_unchanged(samples):
            return False
        detail = self._detail(picture)
        motion, inliers = self._fit(detail, self._motion)
        if motion is None and self._is_trusted and abs(time - self._searched_at) >= SEARCH_SECONDS:
            self._searched_at = time
            motion, inliers = self._fit_after_jump(detail, samples)
        has_moved = motion is not None and motion is not self._motion
        if motion is not None:
            self._remember(samples)
            self._motion = motion
        if not self._is_trusted:
            if motion is None or self._corner_drift() > MAX_TRIAL_DRIFT:
                self._take_keyframe(detail, samples, time, is_trusted=False)
                return False
            self._is_trusted = age >= TRIAL_SECONDS
            has_moved = self._is_trusted and self._corner_drift() > 0
        if has_moved:
            to_pixels = np.diag([*self._size, 1.0])
            self.transform = np.linalg.inv(to_pixels) @ self._motion @ to_pixels @ self._keyframe_transform
            self.has_moved = bool(np.abs(self.transform - np.eye(3)).max() > MIN_MOVEMENT)
        if inliers < FRESH_INLIERS and age >= KEYFRAME_SECONDS:
            self._take_keyframe(detail, samples, time, is_trusted=has_moved)
        return has_moved

    def _corner_drift(self) -> float:
        moved = self._corners @ self._motion[:2, :2].T + self._motion[:2, 2]
        return float(np.abs(moved - self._corners).max())

    def _detail(self, picture: Picture) -> np.ndarray:
        """Grey, less its local mean, so that a change of light leaves the corners as they were."""
        grey = cv2.cvtColor(picture.reduced(2 * WORKING_SIDE), cv2.COLOR_BGR2GRAY)
        grey = cv2.resize(grey, self._size, interpolation=cv2.INTER_AREA)
        return cv2.addWeighted(grey, 1.0, cv2.blur(grey, (15, 15)), -1.0, 128.0)

    def _take_keyframe(self, detail: np.ndarray, samples: np.ndarray, time: float, is_trusted: bool) -> None:
        """One that is not trusted may show a passing bus, not the scene. It moves nothing until it passes a trial."""
        self._keyframe = detail
        self._is_trusted = is_trusted
        self._keyframe_time = time
        self._keyframe_transform = self.transform
        self._corners = _corners_of(detail)
        contrast = cv2.blur(np.abs(detail - np.float32(128)), WINDOW)
        self._contrasts = contrast[self._corners[:, 1].astype(int), self._corners[:, 0].astype(int)]
        self._motion = np.eye(3)
        self._remember(samples)

    def _remember(self, samples: np.ndarray) -> None:
        self._samples = samples
        green = samples[..., 1]
        contrast = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
        self._edges = np.flatnonzero(contrast >= EDGE_CONTRAST)
        self._edge_levels = green.ravel()[self._edges].astype(np.int16)

    def _is_unchanged(self, samples: np.ndarray) -> bool:
        if samples.shape != self._samples.shape or len(self._edges) < MIN_CORNERS:
            return False
        change = np.abs(samples[..., 1].ravel()[self._edges] - self._edge_levels)
        return bool(np.count_nonzero(change < EDGE_CONTRAST) >= MIN_UNCHANGED * len(self._edges))

    def _fit_after_jump(self, detail: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray | None, float]:
        if samples.shape != self._samples.shape:
            return None, 0.0
        shift = match_blocks(self._samples, samples)
        if shift.support < MIN_SUPPORT or not (shift.x or shift.y):
            return None, 0.0
        scale = detail.shape[1] / samples.shape[1]
        jump = np.array([[1, 0, scale * shift.x], [0, 1, scale * shift.y], [0, 0, 1]])
        return self._fit(detail, jump @ self._motion)

    def _fit(self, detail: np.ndarray, guess: np.ndarray) -> tuple[np.ndarray | None, float]:
        """The motion from the keyframe, which is `guess` itself if that fits, and the share of its inliers."""
        size = np.array(detail.shape[::-1])
        expected = (self._corners @ guess[:2, :2].T + guess[:2, 2]).astype(np.float32)
        is_in_view = ((expected >= 0) & (expected < size)).all(axis=1)
        corners = self._corners[is_in_view]
        expected = expected[is_in_view]
        if len(corners) < MIN_CORNERS:
            return None, 0.0
        found, status, residuals = cv2.calcOpticalFlowPyrLK(  # type: ignore[call-overload]
            self._keyframe, detail, corners, expected.copy(), flags=cv2.OPTFLOW_USE_INITIAL_FLOW, **_LUCAS_KANADE
        )
        is_found = (status.ravel() > 0) & (residuals.ravel() < MAX_RESIDUAL * self._contrasts[is_in_view])
        needed = max(MIN_INLIERS * len(corners), MIN_CORNERS)
        staying = np.count_nonzero(is_found & (np.abs(found - expected).max(axis=1) < STILL_TOLERANCE))
        if staying >= needed:
            return guess, staying / len(self._corners)
        if np.count_nonzero(is_found) < needed:
            return None, 0.0
        corners = corners[is_found]
        similarity, mask = cv2.estimateAffinePartial2D(corners, found[is_found], ransacReprojThreshold=RANSAC_THRESHOLD)
        if similarity is None or np.count_nonzero(mask) < needed:
            return None, 0.0
        inliers = corners[mask.ravel() > 0]
        if (np.ptp(inliers, axis=0) < MIN_SPAN * np.ptp(expected, axis=0)).all():
            return None, 0.0
        return np.vstack([similarity, (0, 0, 1)]), len(inliers) / len(self._corners)


def _corners_of(detail: np.ndarray) -> np.ndarray:
    """Shi-Tomasi corners, at most one in each cell."""
    strength = cv2.cornerMinEigenVal(detail, 5)
    strength[cv2.cornerHarris(detail, 5, 3, HARRIS_K) <= 0] = 0
    border = CELL_SIDE // 4
    corners = []
    for top in range(border, detail.shape[0] - 2 * border, CELL_SIDE):
        for left in range(border, detail.shape[1] - 2 * border, CELL_SIDE):
            cell = strength[:-border, :-border][top : top + CELL_SIDE, left : left + CELL_SIDE]
            _, best, _, (x, y) = cv2.minMaxLoc(cell)
            if best >= MIN_CORNER_STRENGTH:
                corners.append((left + x, top + y))
    return np.array(corners, np.float32).reshape(-1, 2)

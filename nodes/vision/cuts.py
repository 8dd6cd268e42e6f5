"""Shot boundary detection: finding the frames at which the view is suddenly another one.

A cheap test of thumbnails runs on every frame. Only a sudden, widespread change goes on to block matching, which
tells a cut from a knock, a whip pan, a flash or something that passes close to the lens. Fades are not cuts.
"""

import math

import cv2
import numpy as np

from engine.kit.picture import Picture
from nodes.vision.block_matching import BLOCK_SIDE, match_blocks
from nodes.vision.boxes import Size
from nodes.vision.pyramid import quarter

SAMPLE_SIDE = 128
"""Pixels along the longer side of the point samples that stand for a picture."""
THUMBNAIL_FACTOR = 4
"""The samples are averaged in squares of this side for the cheap test."""
MIN_CHANGE = 0.12
"""One minus the correlation of two thumbnails. Cuts between similar views begin here."""
CHANGE_RATIO = 3.0
"""A cut changes the thumbnail this many times as much as the last frames did. Fast motion changes every frame."""
NOISE_LEVEL = 4.0
"""Grey levels. Below this contrast a picture is flat, and its correlation says nothing."""
CELL_CHANGE = 10
"""Grey levels by which a thumbnail's cell must differ to count as changed."""
MIN_CHANGED_AREA = 0.25
"""The share of the cells that a cut changes. Less is an object that moves before a plain background."""
MIN_SUPPORT = 0.25
"""Two pictures show one view if this share of their textured blocks agree on a shift."""
MIN_JUMP = 4
"""Samples. Optical flow measures a smaller shift better."""
RECHECK_FRAMES = 30
"""Away from the first view, it is looked for again this often, since a light may come back on gradually."""


class CutDetector:
    """Show it every frame in turn. A change of resolution alone is no cut."""

    def __init__(self) -> None:
        self.samples = np.empty((0, 0, 3), np.uint8)
        """The last picture's, in BGR."""
        self.is_first_view = True
        """Whether the last picture continues the first shot, or has come back to its view."""
        self.jump: tuple[float, float] | None = None
        """The pixels by which the whole view shifted into the last picture, if that was abrupt and no cut."""
        self._size: Size | None = None
        self._first_view = self.samples
        self._usual_change = 0.0
        self._frames_since_check = 0

    def is_cut(self, picture: Picture) -> bool:
        """Whether this frame begins another shot. The very first does not."""
        if picture.size != self._size:
            self._size = picture.size
            self._sample_counts = _sample_counts(picture.size)
        before = self.samples
        self.samples = picture.sampled(*self._sample_counts)
        thumbnail = _Thumbnail(self.samples)
        self.jump = None
        is_cut = False
        if before.shape != self.samples.shape:
            is_cut = bool(before.size) and not _is_same_view(before, self.samples)
        elif self._is_sudden(thumbnail) and min(before.shape[:2]) >= BLOCK_SIDE:
            shift = match_blocks(before, self.samples)
            is_cut = shift.support < MIN_SUPPORT
            if not is_cut and math.hypot(shift.x, shift.y) >= MIN_JUMP:
                self.jump = shift.x * picture.size[0] / before.shape[1], shift.y * picture.size[1] / before.shape[0]
        self._thumbnail = thumbnail
        self._note_view(is_cut, before)
        return is_cut

    def begins_shot(self, picture: Picture) -> bool:
        """Call it in place of `is_cut`, if the first frame and a change of resolution mean a fresh start too."""
        is_resized = picture.size != self._size
        return self.is_cut(picture) or is_resized

    def _is_sudden(self, thumbnail: "_Thumbnail") -> bool:
        change = 1 - thumbnail.correlation(self._thumbnail)
        threshold = max(MIN_CHANGE, CHANGE_RATIO * self._usual_change)
        self._usual_change = (self._usual_change + change) / 2
        return change > threshold and thumbnail.changed_area(self._thumbnail) >= MIN_CHANGED_AREA

    def _note_view(self, is_cut: bool, before: np.ndarray) -> None:
        if is_cut and self.is_first_view:
            self._first_view = before
        self._frames_since_check += 1
        if is_cut or (not self.is_first_view and self._frames_since_check >= RECHECK_FRAMES):
            self._frames_since_check = 0
            self.is_first_view = _is_same_view(self._first_view, self.samples)


def _is_same_view(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether two pictures' samples show one view, which may have shifted."""
    if min(*before.shape[:2], *after.shape[:2]) < BLOCK_SIDE:
        return True  # They are too small to tell.
    if before.shape != after.shape:
        before = cv2.resize(before, after.shape[1::-1])
    return match_blocks(before, after).support >= MIN_SUPPORT


class _Thumbnail:
    def __init__(self, samples: np.ndarray) -> None:
        self._cells = quarter(samples)
        means, stds = cv2.meanStdDev(self._cells)
        self._means: list[float] = means.ravel().tolist()
        self._variance = sum(std**2 for std in stds.ravel().tolist()) / 3

    def correlation(self, other: "_Thumbnail") -> float:
        """A change of brightness leaves it near 1, and so do two flat pictures."""
        noise = NOISE_LEVEL**2
        mean_square_difference = cv2.norm(self._cells, other._cells, cv2.NORM_L2SQR) / self._cells.size
        mean_offset_sq = sum((own - theirs) ** 2 for own, theirs in zip(self._means, other._means, strict=True)) / 3
        covariance = (self._variance + other._variance + mean_offset_sq - mean_square_difference) / 2
        return (covariance + noise) / math.sqrt((self._variance + noise) * (other._variance + noise))

    def changed_area(self, other: "_Thumbnail") -> float:
        return float((cv2.absdiff(self._cells, other._cells).max(axis=2) > CELL_CHANGE).mean())


def _sample_counts(size: Size) -> list[int]:
    """Across and down. They are whole thumbnail cells."""
    scale = min(SAMPLE_SIDE / max(size), 1.0)
    return [THUMBNAIL_FACTOR * max(round(side * scale / THUMBNAIL_FACTOR), 1) for side in size]

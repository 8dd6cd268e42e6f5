"""Learning which colours a mask marks, so that a late mask can be applied to the current picture."""

import cv2
import numpy as np

from engine.kit.picture import Picture
from nodes.messages import Box, Mask
from nodes.track.view import lay_over

BINS = HUES, SATURATIONS, VALUES = 90, 16, 16
EARLIER_WEIGHT = 0.5
"""The weight of the votes from earlier masks, against the newest."""
NEIGHBOUR_WEIGHT = 0.01
"""The weight of neighbouring colour bins. It only decides bins that have no votes of their own."""


class MaskColours:
    """Learns which colours masks mark in their own pictures, and marks those in others."""

    def __init__(self) -> None:
        self._votes = np.zeros(BINS)
        self._marked = np.zeros(self._votes.size, np.uint8)
        self._longest = 0

    def learn(self, picture: Picture, mask: Mask, whole: tuple[int, int], size: int) -> None:
        """Learn from a mask and its own picture.

        Args:
            whole: The size of the picture that the mask refers to. `picture` may be a reduced copy.
            size: The analysis size.
        """
        self._longest = min(max(*mask.pixels.shape, size // 2), size)
        bins = self._bins(picture)
        ballots = np.where(lay_over(mask, whole[::-1], bins.shape) > 127, 1.0, -1.0)
        votes = np.bincount(bins.ravel(), ballots.ravel(), self._votes.size).reshape(BINS)
        # A colour that is out of the picture keeps its verdict.
        self._votes = np.where(votes != 0, votes + EARLIER_WEIGHT * self._votes, self._votes)
        verdicts = np.sign(self._votes)
        edged = np.pad(verdicts, ((0, 0), (1, 1), (1, 1)))
        around = edged[:, 2:, 1:-1] + edged[:, :-2, 1:-1] + edged[:, 1:-1, 2:] + edged[:, 1:-1, :-2]
        around += np.roll(verdicts, 1, 0) + np.roll(verdicts, -1, 0)
        self._marked = np.where(verdicts + NEIGHBOUR_WEIGHT * around > 0, 255, 0).astype(np.uint8).ravel()

    def mask_of(self, picture: Picture) -> Mask | None:
        """`None` until something has been learned."""
        return Mask(self._marked.take(self._bins(picture)), Box(0, 0, *picture.size)) if self._longest else None

    def _bins(self, picture: Picture) -> np.ndarray:
        hsv = cv2.cvtColor(picture.reduced(self._longest), cv2.COLOR_BGR2HSV)
        hue, saturation, value = (plane.astype(np.uint16) for plane in cv2.split(hsv))
        return np.asarray(((hue >> 1) % HUES * SATURATIONS + (saturation >> 4)) * VALUES + (value >> 4))

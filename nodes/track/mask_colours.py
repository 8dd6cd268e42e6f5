"""The colours that a mask stands for, which stay true when its pixels have gone out of date."""

import cv2
import numpy as np

from engine.kit.picture import Picture
from nodes.messages import Box, Mask
from nodes.track.view import lay_over

BINS = HUES, SATURATIONS, VALUES = 90, 16, 16
# What earlier masks, and neighbouring colours, count beside a pixel of the colour itself.
EARLIER = 0.5
NEIGHBOURING = 0.01


class MaskColours:
    """Learns which colours masks mark in their own pictures, and marks those in others."""

    def __init__(self) -> None:
        self._votes = np.zeros(BINS)
        self._marked = np.zeros(self._votes.size, np.uint8)
        self._longest = 0

    def learn(self, picture: Picture, mask: Mask, whole: tuple[int, int], size: int) -> None:
        """The mask lies on a picture of size `whole`, of which this may be a reduction. `size` is the analysis size."""
        self._longest = min(max(*mask.pixels.shape, size // 2), size)
        bins = self._bins(picture)
        ballots = np.where(lay_over(mask, whole[::-1], bins.shape) > 127, 1.0, -1.0)
        votes = np.bincount(bins.ravel(), ballots.ravel(), self._votes.size).reshape(BINS)
        # A colour that is out of the picture keeps its verdict.
        self._votes = np.where(votes != 0, votes + EARLIER * self._votes, self._votes)
        verdicts = np.sign(self._votes)
        edged = np.pad(verdicts, ((0, 0), (1, 1), (1, 1)))
        around = edged[:, 2:, 1:-1] + edged[:, :-2, 1:-1] + edged[:, 1:-1, 2:] + edged[:, 1:-1, :-2]
        around += np.roll(verdicts, 1, 0) + np.roll(verdicts, -1, 0)
        self._marked = np.where(verdicts + NEIGHBOURING * around > 0, 255, 0).astype(np.uint8).ravel()

    def mask_of(self, picture: Picture) -> Mask | None:
        """`None` until something has been learned."""
        return Mask(self._marked.take(self._bins(picture)), Box(0, 0, *picture.size)) if self._longest else None

    def _bins(self, picture: Picture) -> np.ndarray:
        hsv = cv2.cvtColor(picture.reduced(self._longest), cv2.COLOR_BGR2HSV)
        hue, saturation, value = (plane.astype(np.uint16) for plane in cv2.split(hsv))
        return np.asarray(((hue >> 1) % HUES * SATURATIONS + (saturation >> 4)) * VALUES + (value >> 4))

"""Whether a target is still in its box, when its tracker only predicts it or has carried it over a scene cut."""

import numpy as np

from nodes.messages import Box, Track
from nodes.segment.video import Refiner
from nodes.vision.colour_signature import similarity

MIN_SIMILARITY = 0.7
"""The Bhattacharyya coefficient from which a mask has the target's colours."""
MAX_JUMP_IOU = 0.3
"""A box that overlaps the one before by no more has been placed anew by a tracker that noticed the cut."""


class Presence:
    """For one target. It costs nothing while the tracker sees the target within one shot."""

    def __init__(self) -> None:
        self._expected: np.ndarray | None = None
        """The colour signature of the last trusted mask, while the target is unconfirmed."""
        self._was_carried_over = False
        self._box: Box | None = None

    def before_frame(self, track: Track, refiner: Refiner, is_cut: bool) -> None:
        """`refiner` has not yet seen this frame."""
        if self._expected is None and (is_cut or track.state != "tracking"):
            self._expected = refiner.signature()
        has_jumped = bool(self._box and track.box and self._box.iou(track.box) <= MAX_JUMP_IOU)
        self._was_carried_over = (self._was_carried_over or is_cut) and not has_jumped
        if track.state == "tracking" and not self._was_carried_over:
            self._expected = None

    def is_present(self, track: Track, refiner: Refiner) -> bool:
        """`refiner` has just cut this frame."""
        self._box = track.box
        if self._expected is None:
            return True
        found = refiner.signature()
        if found is None or similarity(found, self._expected) < MIN_SIMILARITY:
            return False
        self._was_carried_over = False
        return True

"""Scene cuts for a node that looks ahead, and must not take the next shot's frames for this one's."""

import math
from collections.abc import Iterable

from engine.kit.picture import Picture
from nodes.vision.cuts import CutDetector


class CutsAhead:
    """Each frame is examined once, when it first comes into view."""

    def __init__(self) -> None:
        self.next_cut = math.inf
        """The number of the first frame ahead that begins another shot, or infinity if none is in view."""
        self._detector = CutDetector()
        self._begins_shot: dict[int, bool] = {}

    def begins_shot(self, number: int, picture: Picture, later: Iterable[tuple[int, Picture]]) -> bool:
        """Whether this frame begins a shot, as `CutDetector` has it. `later` holds the frames ahead, with numbers."""
        known = self._begins_shot
        is_first = known[number] if number in known else self._detector.begins_shot(picture)
        self._begins_shot = {
            index: known[index] if index in known else self._detector.begins_shot(each) for index, each in later
        }
        self.next_cut = min((index for index, is_cut in self._begins_shot.items() if is_cut), default=math.inf)
        return is_first

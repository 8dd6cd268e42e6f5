"""How far two tracks of one scene differ."""

import math
from collections import Counter
from dataclasses import dataclass

from nodes.messages import State, Track

AGREEING_IOU = 0.5


@dataclass(frozen=True)
class Difference:
    """The overlap and the distance between the centres are empty unless both tracks have a box."""

    reference: State
    other: State
    iou: float | None = None
    distance: float | None = None


def difference(reference: Track, other: Track) -> Difference:
    if not ((a := reference.box) and (b := other.box)):
        return Difference(reference.state, other.state)
    return Difference(reference.state, other.state, a.iou(b), math.dist(a.centre, b.centre))


class Totals:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter(frames=0, tracked=0, agreed=0, missed=0, extra=0)
        self._both, self._iou, self._distance = 0, 0.0, 0.0

    def add(self, found: Difference) -> None:
        tracked = found.reference == "tracking"
        self._counts.update(
            frames=1,
            tracked=int(tracked),
            agreed=int(tracked and (found.iou or 0) >= AGREEING_IOU),
            missed=int(tracked and found.other == "lost"),
            extra=int(found.reference == "lost" and found.other == "tracking"),
        )
        if found.iou is not None and found.distance is not None:
            self._both += 1
            self._iou += found.iou
            self._distance += found.distance

    def report(self) -> dict[str, float | None]:
        totals = {"mean_iou": self._iou, "mean_distance": self._distance}
        means = {name: round(total / self._both, 3) for name, total in totals.items() if self._both}
        return {**self._counts, **dict.fromkeys(totals), **means}

"""How far two tracks of one scene differ."""

import math
from collections import Counter
from dataclasses import dataclass

from nodes.messages import State, Track

AGREEING_IOU = 0.5
COUNTED = ("frames", "tracked", "agreed", "missed", "extra")


@dataclass(frozen=True)
class Difference:
    """The overlap and the distance between the centres are empty unless both tracks have a box."""

    reference: State
    other: State
    iou: float | None = None
    distance: float | None = None


def difference(reference: Track, other: Track) -> Difference:
    a = reference.box
    if not (a and (b := other.box)):
        return Difference(reference.state, other.state)
    return Difference(reference.state, other.state, a.iou(b), math.dist(a.centre, b.centre))


class Totals:
    """`sums` holds all its state, and may come from before a restart."""

    def __init__(self, sums: Counter[str]) -> None:
        self._sums = sums

    def add(self, found: Difference) -> None:
        tracked = found.reference == "tracking"
        self._sums.update(
            frames=1,
            tracked=int(tracked),
            agreed=int(tracked and (found.iou or 0) >= AGREEING_IOU),
            missed=int(tracked and found.other == "lost"),
            extra=int(found.reference == "lost" and found.other == "tracking"),
        )
        if found.iou is not None and found.distance is not None:
            self._sums.update({"both": 1, "iou": found.iou, "distance": found.distance})

    def report(self) -> dict[str, float | None]:
        sums = self._sums
        report: dict[str, float | None] = {name: sums[name] for name in COUNTED}
        for name in "iou", "distance":
            report[f"mean_{name}"] = round(sums[name] / sums["both"], 3) if sums["both"] else None
        return report

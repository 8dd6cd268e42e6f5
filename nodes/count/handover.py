"""Recognising an object that comes back under a new track id, so that it is not counted again."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from nodes.count.places import Change, Standing
from nodes.geometry import Size
from nodes.messages import Box, Track

HANDOVER_SECONDS = 1.0
"""A new id can continue an object that was last seen this recently."""
HANDOVER_REACH = 1.0
"""How far from the object's predicted place the new id may appear, in lengths of its box's longer side."""
OUTAGE_DRIFT = 0.5
"""The lengths by which the reach grows for each second of an outage."""
MAX_PREDICTION = 5.0
"""Seconds. After a longer outage, only an object that has stayed where it was can be recognised."""
RESTING_REACH = 0.5
"""The reach for such an object."""
MAX_OUTAGE = 60.0
"""Seconds. After a longer outage, what is in the same place may well be another object."""


@dataclass(slots=True)
class CountedObject:
    """`track`, `box` and `time` are those of its last sighting."""

    track: Track
    box: Box
    time: float
    standings: list[Standing]
    label: str | None
    listed: float = 0.0
    """When the tracker last named it, seen or not."""
    expires: float = 0.0
    """When it counts as gone, unless the tracker names it again."""
    was_in_outage: bool = False
    """Whether the frames have been interrupted since its last sighting."""

    @classmethod
    def from_fields(cls, track: list[Any], box: list[float], time: float, standings: list[Any], *rest: Any) -> Self:
        """The reverse of `dataclasses.astuple` and a trip through JSON."""
        restored = [Standing(*fields) for fields in standings]
        for standing in restored:
            standing.due = tuple(Change(*change) for change in standing.due)
        return cls(Track(*track), Box(*box), time, restored, *rest)

    def list_at(self, time: float) -> None:
        self.listed = time
        self.expires = time + HANDOVER_SECONDS

    def see(self, track: Track, box: Box, time: float) -> None:
        self.track = track
        self.box = box
        self.time = time
        self.was_in_outage = False
        self.list_at(time)


def match_new_ids(
    new: Mapping[int, tuple[Track, Box]], unseen: Mapping[int, CountedObject], time: float, size: Size
) -> Iterator[tuple[int, int, bool]]:
    """Greedy nearest-neighbour matching of new ids to objects that are not seen in this frame.

    Gives the new id, the earlier one, and whether the match is within the usual reach. `size` is the picture's.
    """
    pairs = []
    for earlier, each in unseen.items():
        reach = _reach(each, time)
        if not reach or _was_leaving(each, size):
            continue
        for number, (track, box) in new.items():
            area_ratio = (box.w * box.h) / (each.box.w * each.box.h)
            if track.label == each.track.label and 0.5 < area_ratio < 2:
                distance = _distance(each, box, time)
                if distance < reach:
                    pairs.append((distance, number, earlier))
    matched: set[int] = set()
    for distance, number, earlier in sorted(pairs):
        if number not in matched and earlier not in matched:
            matched |= {number, earlier}
            yield number, earlier, distance < HANDOVER_REACH


def _reach(each: CountedObject, time: float) -> float:
    gap = time - each.time
    if not each.was_in_outage:
        return HANDOVER_REACH if gap <= HANDOVER_SECONDS else 0.0
    return HANDOVER_REACH + OUTAGE_DRIFT * gap if gap <= MAX_PREDICTION else RESTING_REACH


def _distance(each: CountedObject, box: Box, time: float) -> float:
    """From where the object is expected, in lengths of the box. During an outage it may also have stopped."""
    gap = time - each.time
    x, y = each.box.centre
    expected = [(x, y)] if each.was_in_outage else []
    if gap <= MAX_PREDICTION:
        expected.append((x + (each.track.vx or 0) * gap, y + (each.track.vy or 0) * gap))
    return min(math.dist(point, box.centre) for point in expected) / max(box.w, box.h)


def _was_leaving(each: CountedObject, size: Size) -> bool:
    """What comes in where this went out of the picture is another object."""
    box = each.box
    vx = each.track.vx or 0
    vy = each.track.vy or 0
    start, length, speed, room = (box.x, box.w, vx, size[0]) if abs(vx) > abs(vy) else (box.y, box.h, vy, size[1])
    if each.was_in_outage and abs(speed) * HANDOVER_SECONDS < 0.1 * length:
        return False  # It stood at the edge, and the outage is why it is no longer seen.
    return (speed < 0 and start < 0.1 * length) or (speed > 0 and start + 1.1 * length > room)

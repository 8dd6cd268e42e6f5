"""Recognising an object that comes back under a new track id, so that it is not counted again."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from engine.kit.annotations import written_fields
from nodes.count.places import Change, PlaceState
from nodes.count.totals import Contribution, PlaceKey
from nodes.messages import Box, Track
from nodes.vision.boxes import Size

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
MAX_HIDDEN = 4.0
"""Seconds for which a moving object may be hidden, as behind a pillar, and still be known by where it comes out."""
HIDDEN_REACH = 0.25
"""Lengths. The reach for such an object starts at this."""
HIDDEN_DRIFT = 0.3
"""It grows by this share of the distance that the object is predicted to have moved."""
SIZE_TOLERANCE = 1.33
"""The factor by which its width, or else its height, may have changed."""
CHECKPOINT_SECONDS = 0.7
"""An object that slides out of sight seems to shrink and slow down, so its velocity is taken from sightings this far
apart.
"""


@dataclass(slots=True)
class CountedObject:
    """`track`, `box` and `time` are those of its last sighting."""

    track: Track
    box: Box
    time: float
    states: list[PlaceState]
    checkpoints: list[tuple[float, Track]]
    """Up to two earlier sightings with their times, the older first."""
    label: str | None
    """The one that its events are counted under."""
    contributions: dict[PlaceKey, Contribution] = field(default_factory=dict)
    listed: float = 0.0
    """When the tracker last reported it, seen or predicted."""
    expires: float = 0.0
    """When it counts as gone, unless the tracker reports it again."""
    was_in_outage: bool = False
    """Whether the frames have been interrupted since its last sighting."""

    def to_json(self) -> dict[str, Any]:
        return {
            "track": _fields_of(self.track),
            "time": self.time,
            "standings": list(map(_values_of, self.states)),
            "checkpoints": [(time, _fields_of(track)) for time, track in self.checkpoints],
            "label": self.label,
            "shares": [(key, _values_of(contribution)) for key, contribution in self.contributions.items()],
            "timing": (self.listed, self.expires, self.was_in_outage),
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        track = Track(**saved["track"])
        assert track.box
        states = [PlaceState(*fields) for fields in saved["standings"]]
        for state in states:
            state.pending = tuple(Change(*change) for change in state.pending)
        checkpoints = [(time, Track(**fields)) for time, fields in saved["checkpoints"]]
        contributions = {
            (is_zone, name): Contribution(*contribution) for (is_zone, name), contribution in saved["shares"]
        }
        return cls(
            track, track.box, saved["time"], states, checkpoints, saved["label"], contributions, *saved["timing"]
        )

    def list_at(self, time: float) -> None:
        self.listed = time
        self.expires = time + HANDOVER_SECONDS

    def see(self, track: Track, box: Box, time: float) -> None:
        self.track = track
        self.box = box
        self.time = time
        self.was_in_outage = False
        self.list_at(time)
        if time - self.checkpoints[-1][0] >= CHECKPOINT_SECONDS:
            self.checkpoints = [self.checkpoints[-1], (time, track)]


def match_new_ids(
    new: Mapping[int, tuple[Track, Box]], unseen: Mapping[int, CountedObject], time: float, size: Size
) -> Iterator[tuple[int, int, bool]]:
    """Greedy nearest-neighbour matching of new ids to objects that are not seen in this frame.

    Gives the new id, the earlier one, and whether the match is within the usual reach. `size` is the picture's.
    """
    pairs = []
    for earlier, each in unseen.items():
        if not _was_leaving(each, size):
            for number, (track, box) in new.items():
                if track.label == each.track.label and (match := _match(each, track, box, time)):
                    pairs.append((*match, number, earlier))
    matched: set[int] = set()
    for _, is_close, number, earlier in sorted(pairs):
        if number not in matched and earlier not in matched:
            matched |= {number, earlier}
            yield number, earlier, is_close


def _match(each: CountedObject, track: Track, box: Box, time: float) -> tuple[float, bool] | None:
    """If the box may be this object: how far it is from where that is expected, and whether that is close."""
    area_ratio = (box.w * box.h) / (each.box.w * each.box.h)
    reach = _reach(each, time)
    if reach and 0.5 < area_ratio < 2 and (distance := _distance(each, box, time)) < reach:
        return distance, distance < HANDOVER_REACH
    if time - each.time > MAX_HIDDEN:
        return None
    matches = (_match_hidden(seen_at, seen, track, time) for seen_at, seen in each.checkpoints)
    return next(filter(None, matches), None)


def _match_hidden(seen_at: float, seen: Track, track: Track, time: float) -> tuple[float, bool] | None:
    """As `_match`, for an object that has kept its velocity while hidden, and may be only partly back in sight."""
    box = track.box
    assert seen.box and box
    if (seen.vx or 0) * (track.vx or 0) + (seen.vy or 0) * (track.vy or 0) < 0:
        return None
    if not 1 / SIZE_TOLERANCE < max(box.w / seen.box.w, box.h / seen.box.h) < SIZE_TOLERANCE:
        return None
    length = max(seen.box.w, seen.box.h)
    right = (seen.vx or 0) * (time - seen_at)
    down = (seen.vy or 0) * (time - seen_at)
    x, y = seen.box.centre
    distance = math.dist((x + right, y + down), box.centre) / length
    travel = math.hypot(right, down) / length
    is_match = travel > HIDDEN_REACH and distance < HIDDEN_REACH + HIDDEN_DRIFT * travel
    return (distance, True) if is_match else None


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


def _values_of(record: PlaceState | Contribution) -> list[Any]:
    """As `dataclasses.astuple` without its deep copies, since this runs in every frame."""
    return [getattr(record, name) for name in record.__slots__]


def _fields_of(track: Track) -> dict[str, Any]:
    return {name: getattr(track, name) for name in written_fields(Track)}

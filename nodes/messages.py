"""The messages that the shipped nodes exchange. Positions are in pixels of the upright picture, unless stated."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np

from nodes.detection_arrays import read_rows

State = Literal["tracking", "coasting", "lost"]
Verdict = Literal["made", "missed", "unknown"]
ShotKind = Literal["jump", "layup", "unknown"]
DIRECTIONS = {"left": "leftwards", "right": "rightwards", "up": "upwards", "down": "downwards"}
"""How a line's events are worded for people, who would read "22 left" as "22 departed"."""


@dataclass(frozen=True)
class Box:
    """A rectangle from its top left corner. It unpacks as `x, y, w, h`."""

    x: float
    y: float
    w: float
    h: float

    def __iter__(self) -> Iterator[float]:
        return iter((self.x, self.y, self.w, self.h))

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2

    def iou(self, other: "Box") -> float:
        """The intersection over the union, from 0 to 1."""
        across = min(self.x + self.w, other.x + other.w) - max(self.x, other.x)
        down = min(self.y + self.h, other.y + other.h) - max(self.y, other.y)
        shared = max(across, 0) * max(down, 0)
        return shared / (self.w * self.h + other.w * other.h - shared or 1)


@dataclass(frozen=True)
class Blob:
    """One connected piece of a mask: its centroid, its area and its box."""

    cx: float
    cy: float
    area: float
    box: Box


@dataclass(frozen=True, eq=False)
class Mask:
    """Which pixels belong to something: `pixels` is `uint8`, 255 inside and 0 outside.

    It is stretched over `box`, so it may be coarser than the picture or cover only a part of it.
    """

    pixels: np.ndarray
    box: Box
    blobs: tuple[Blob, ...] = ()
    """Largest first."""
    _is_default: bool = field(default=False, repr=False)
    _layers: tuple[tuple[str | None, np.ndarray], ...] = field(default=(), repr=False)

    @property
    def layers(self) -> tuple[tuple[str | None, np.ndarray], ...]:
        """If it marks several named colours: each name, with that colour's part of `pixels`."""
        return self._layers

    @property
    def is_default(self) -> bool:
        """Whether it has a basketball's colours only because the user chose none."""
        return self._is_default

    def preview(self, width: int, height: int) -> np.ndarray:
        """The mask in a picture of this size: 255 inside and 0 outside."""
        return self.paint_on(np.zeros((height, width), np.uint8))

    def paint_on(self, picture: np.ndarray) -> np.ndarray:
        x, y, w, h = self.box
        if self.pixels.size and w > 0 and h > 0 and math.isfinite(x + y + w + h):
            ys, rows = _cells_under(y, h, self.pixels.shape[0], picture.shape[0])
            xs, columns = _cells_under(x, w, self.pixels.shape[1], picture.shape[1])
            picture[ys, xs] |= (self.pixels[rows][:, columns] > 0) * np.uint8(255)
        return picture


def _cells_under(start: float, length: float, cells: int, limit: int) -> tuple[slice, np.ndarray]:
    """The pixels that a mask covers along one axis, and the cell under each."""
    first, end = (min(max(round(edge), 0), limit) for edge in (start, start + length))
    under = (np.arange(first, end) + 0.5 - start) * (cells / length)
    return slice(first, end), under.astype(np.intp).clip(0, cells - 1)


@dataclass(frozen=True, eq=False)
class Foreground(Mask):
    """The mask of what differs from the background. It lists no blobs."""

    contrast: np.ndarray = field(kw_only=True)
    """`uint8`, of the shape of `pixels`: by how many levels each pixel differs."""


@dataclass(frozen=True, eq=False)
class Segment:
    """One target's shape in one frame. `id` is its track's, and `mask` covers only the tight `box`."""

    id: int | None
    mask: Mask
    outline: tuple[np.ndarray, ...]
    """A closed polygon of (n, 2) points around each piece, largest first. Holes are only in the mask."""
    area: float
    box: Box


@dataclass(frozen=True)
class FirstSighting:
    """Where and when an object was first detected, which may be some frames before its track got an id."""

    time: float
    box: Box
    follows_cut: bool = False
    """Whether it is among the first objects after a scene cut, so that no earlier track continues."""


@dataclass(frozen=True)
class Track:
    """Where one target is in one frame; a row of `track.csv`. A lost target has no box, velocity or id."""

    frame: int
    time: float
    state: State
    x: float | None = None
    y: float | None = None
    w: float | None = None
    h: float | None = None
    confidence: float = 0.0
    vx: float | None = None
    """Pixels per second."""
    vy: float | None = None
    id: int | None = None
    """New after each loss."""
    label: str | None = None
    """What kind of thing it is, if a detector said."""
    _first: FirstSighting | None = field(default=None, repr=False, compare=False)

    @property
    def first(self) -> FirstSighting | None:
        """From `multi_tracker`, in the first frame of each id. It is no column, and is not published."""
        return self._first

    @property
    def box(self) -> Box | None:
        if self.x is None or self.y is None or self.w is None or self.h is None:
            return None
        return Box(self.x, self.y, self.w, self.h)


@dataclass(frozen=True, eq=False)
class Cloud:
    """A particle cloud: (n, 2) centres and (n,) weights that sum to 1."""

    points: np.ndarray
    weights: np.ndarray
    measured: Box | None = None
    """What the image alone said in this frame, before filtering."""


@dataclass(frozen=True)
class Pan:
    """How the whole scene moved in the picture since the frame before, as the camera did.

    It is shifted by `x` and `y`, turned clockwise by `turn` radians and enlarged by `zoom`, all about the middle.
    """

    x: float
    y: float
    turn: float = 0.0
    zoom: float = 1.0
    is_cut: bool = False
    """Whether the video has cut to another view, so that nothing of the frame before continues."""


@dataclass(frozen=True, eq=False)
class Rivals:
    """A tracker's choice in one frame, and the other candidates that it could not rule out.

    `nodes.track.rivals` names the columns of `table`.
    """

    tracks: tuple[Track, ...]
    table: np.ndarray
    step: float
    """The seconds since the last new picture, or 0 if this one only repeats it."""
    pan: Pan | None = None
    is_first_view: bool = True
    """False after a cut to another view than the video began with, where lengths in the first frame do not hold."""


@dataclass(frozen=True)
class Hit:
    """A sudden turn in a ball's path; a row of `hits.csv`. Speeds are in pixels, and in metres, per second."""

    is_event: ClassVar = True

    frame: int
    time: float
    kind: Literal["hit", "bounce"]
    id: int
    x: float
    y: float
    speed_before: float
    speed_after: float
    metres_before: float | None = None
    metres_after: float | None = None


@dataclass(frozen=True)
class Motion:
    """A ball in metres and seconds; a row of `motion.csv`. From the picture's middle, x runs right and y up."""

    frame: int
    time: float
    id: int
    x: float
    y: float
    vx: float
    vy: float
    speed: float


@dataclass(frozen=True)
class Position:
    """Where an object is on the floor, in metres and seconds; a row of `world.csv`."""

    frame: int
    time: float
    id: int | None
    label: str | None
    x: float
    y: float
    vx: float
    vy: float
    speed: float
    distance: float
    """How far it has travelled under this id."""


@dataclass(frozen=True)
class Position3d:
    """Where an object is in a rig's space, in the rig's units and seconds; a row of a pipeline's `path3d.csv`."""

    frame: int
    time: float
    x: float
    y: float
    z: float
    vx: float
    vy: float
    vz: float
    speed: float
    std: float
    """How far off the position may be, as a standard deviation. It leaves out the rig's own errors."""
    cameras: int
    """How many cameras have just seen the object there."""


@dataclass(frozen=True)
class Cluster:
    """One cluster of a cloud: its share of the weight, its weighted centre and its extent."""

    label: int
    particles: int
    weight: float
    cx: float
    cy: float
    box: Box


@dataclass(frozen=True, eq=False)
class Tree:
    """A cloud's minimum spanning tree: (n, 2) points, their (n,) cluster labels and (m, 2) edges as point numbers.

    An edge whose ends have different labels was cut.
    """

    points: np.ndarray
    labels: np.ndarray
    edges: np.ndarray


@dataclass(frozen=True)
class Detection:
    """A detector's box, with its score from 0 to 1 and the name of its class."""

    box: Box
    score: float = 1.0
    label: str | None = None

    @classmethod
    def sequence_from(
        cls, found: Any, names: Sequence[str] | Mapping[int, str] | None = None
    ) -> tuple["Detection", ...]:
        """Convert another library's detections. A node that is called does this by itself.

        Args:
            found: supervision's `Detections`, or rows of x1, y1, x2, y2, score and class. The last two are optional.
            names: Each class's name, by its number. Without them, a class is labelled with its number.
        """
        if isinstance(found, list | tuple) and all(isinstance(each, cls) for each in found):
            return tuple(found)
        return tuple(cls(Box(*box), score, label) for box, score, label in read_rows(found, names))


@dataclass(frozen=True)
class Event:
    """An object crossed a line, or entered or left a zone; a row of `events.csv`.

    `relabel` says that the object turned out to be of this label, under which its earlier events there now count.
    """

    is_event: ClassVar = True

    frame: int
    time: float
    place: str
    event: Literal["left", "right", "up", "down", "enter", "exit", "relabel"]
    id: int
    label: str | None = None
    seconds: float | None = None
    """For `exit`: the time that it spent in the zone."""
    clock: str | None = None
    """In a live run: when the frame was captured, as local time in ISO 8601 with its offset."""


@dataclass(frozen=True)
class Total:
    """How often one kind of event has happened at a place, to objects of one label."""

    event: str
    label: str | None
    count: int


@dataclass(frozen=True)
class Occupancy:
    """How many objects of one label are in a zone now, and the seconds that all of them have spent there so far."""

    label: str | None
    count: int
    seconds: float


@dataclass(frozen=True)
class Place:
    """A line or a zone, and what has been counted there."""

    name: str
    is_zone: bool
    points: tuple[tuple[float, float], ...]
    totals: tuple[Total, ...] = ()
    occupancy: tuple[Occupancy, ...] = ()
    kinds: tuple[str, ...] = ()
    """The events that can happen there, such as `left` and `right`."""

    def is_whole(self, size: tuple[int, int]) -> bool:
        """Whether it is the zone of a whole picture of this width and height."""
        return self.is_zone and set(self.points) == {(x, y) for x in (0, size[0]) for y in (0, size[1])}


@dataclass(frozen=True)
class Shot:
    """One shot; a row of `shots.csv`. Angles are in degrees from the horizontal, the rest in metres and seconds.

    A value that the clip cannot give is `None`. Each `_error` is one standard deviation.
    """

    is_event: ClassVar = True

    shot: int
    release_frame: int
    release_time: float
    angle: float | None
    speed: float | None
    rise: float | None
    """From the release to the apex."""
    entry_angle: float | None
    outcome: Verdict
    distance: float | None = None
    """Along the floor, from the release to where the ball reached the hoop."""
    angle_error: float | None = None
    speed_error: float | None = None
    rise_error: float | None = None
    entry_angle_error: float | None = None
    distance_error: float | None = None
    playback: float | None = None
    """How many times as fast as real time the clip plays."""
    end_frame: int = 0
    end_time: float = 0.0
    reason: str = ""
    """What the outcome rests on."""
    release_height: float | None = None
    """Above the floor."""
    depth: float | None = None
    """How far beyond the ring's centre the ball came down to the ring's level. It is negative if it fell short."""
    side: float | None = None
    """How far to the shooter's right of that centre."""
    kind: ShotKind = "unknown"


@dataclass(frozen=True, eq=False)
class Scoreboard:
    """The score so far, and what there is to show of the latest shot."""

    made: int = 0
    missed: int = 0
    unknown: int = 0
    arc: np.ndarray | None = None
    """(n, 2) points of its flight so far."""
    shot: Shot | None = None
    """Once its flight is over."""
    is_decided: bool = False
    """Whether that shot's outcome is in."""
    hoop: Box | None = None


@dataclass(frozen=True, eq=False)
class Views:
    """Windows of the frame at `time`, scored for composition: (n, 4) `boxes` and (n,) `scores`, higher is better."""

    time: float
    boxes: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class Framing:
    """What a camera is to keep in its picture, the most needed first. `cut` marks the first frame of a shot."""

    boxes: tuple[Box, ...]
    is_seen: bool = True
    """Otherwise the first is only predicted."""
    cut: bool = False


@dataclass(frozen=True)
class Window:
    """The part of one frame that the virtual camera shows; a row of `crops.csv`. `cut` marks a jump."""

    x: float
    y: float
    w: float
    h: float
    cut: bool = False


@dataclass(frozen=True)
class Select:
    """Control: follow what is in this box. `frame` is the frame that the user was looking at, if known."""

    box: Box
    frame: int | None = None


@dataclass(frozen=True)
class Click:
    """Control: follow the object at this point. `frame` is the frame that the user was looking at, if known."""

    x: float
    y: float
    frame: int | None = None


@dataclass(frozen=True)
class Hold:
    """Control: the user has begun a selection on this frame, which is to be kept until it comes."""

    frame: int


@dataclass(frozen=True)
class MarkHoop:
    """Control: the hoop's ring is in this box. `frame` is the frame that the user was looking at, if known."""

    box: Box
    frame: int | None = None


@dataclass(frozen=True)
class PickColour:
    """The colour that the user has clicked on in the console, from 0 to 255."""

    red: float
    green: float
    blue: float


@dataclass(frozen=True)
class ToggleDetails:
    """Control: show or hide the tracker's particles and candidates."""


@dataclass(frozen=True)
class Key:
    """Control: a key was pressed. `key` is its character."""

    key: str

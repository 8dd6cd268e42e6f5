"""Multi-object tracking by detection, as in SORT and ByteTrack, with optical flow between detections."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.kit.compiled import kernel
from engine.kit.errors import EngineError
from engine.kit.picture import Picture
from nodes.messages import Box, Detection, FirstSighting, State, Track
from nodes.track.estimate import COASTING_CONFIDENCE
from nodes.track.history import Origin
from nodes.track.multi.appearance import describe
from nodes.track.multi.flow_tracker import FlowTracker
from nodes.track.multi.life import apply_matches, delete_stale
from nodes.track.multi.matching import compensate_camera, match
from nodes.track.multi.table import (
    AGE,
    COLUMNS,
    DETECTION_COLUMNS,
    FIRST,
    ID,
    IS_SEEN,
    LABEL,
    REST_X,
    REST_Y,
    RESTED,
    SCORE,
    UNSEEN,
    VH,
    VW,
    VX,
    VY,
    H,
    W,
    X,
    Y,
    advance,
)
from nodes.track.settings import MultiSettings
from nodes.vision.boxes import Size
from nodes.vision.cuts import CutDetector
from nodes.vision.similarity import IDENTITY

_log = logging.getLogger(__name__)

MAX_DETECTIONS = 5_000
"""In one frame. Matching takes time and memory by the product of detections and objects."""
MAX_UNCHECKED_SECONDS = 10.0
"""How long a track lasts if the detector stops running."""
MIN_STEP = 1e-4
"""Seconds."""
MAX_STEP = 1.0
"""Seconds. A longer wait between two frames is an outage."""
MIN_SCORE_SHARE = 0.2
"""Detections that score under this share of the threshold are ignored."""
VEHICLES = frozenset({"car", "truck", "bus", "van", "pickup", "suv"})
"""Detectors often give one vehicle a box under two of these labels."""
_STATES: dict[float, State] = {0: "coasting", 1: "tracking"}


class MultiObjectTracker:
    def __init__(self, settings: MultiSettings, expects_late: bool = False, last_id: int = 0) -> None:
        """With `expects_late`, detections may belong to earlier pictures. New ids are above `last_id`."""
        self._settings = settings
        self._expects_late = expects_late
        self._table = np.zeros((0, COLUMNS))
        self._count = 0
        self._numbers: dict[str | None, int] = {}
        self._labels: list[str | None] = []
        self._families = np.empty(0, np.int64)
        self._cuts = CutDetector()
        self._follows_cut = False
        self._time: float | None = None
        self._resumed_at = -math.inf
        """The time of the last outage or cut. Detections from before it are dropped without blaming the model."""
        self._flow: FlowTracker | None = None
        self._size = (0, 0)
        self._has_warned = False
        self._id_at_start = self.last_id = last_id

    def update(
        self,
        now: Origin,
        picture: Picture | None,
        detections: Sequence[Detection] | None,
        taken: float | None = None,
        size: Size = (0, 0),
    ) -> tuple[Track, ...]:
        """Process one frame, and return the confirmed tracks.

        Args:
            picture: Gives optical flow, camera motion and appearance. It may be `None`.
            detections: `None` if the detector did not run on this frame.
            taken: For late detections, the time of the picture that they were found in.
            size: Without a picture, its width and height, which tell which boxes its edge cuts.
        """
        is_fixed = self._settings.is_camera_fixed
        if picture and not is_fixed and self._cuts.is_cut(picture):
            self._begin_shot(now.time)
        last_id = self.last_id
        step = MIN_STEP if self._time is None else max(now.time - self._time, MIN_STEP)
        if step > MAX_STEP:
            self._resumed_at = now.time
        self._time = now.time
        table = self._table[: self._count]
        flow_tracker = self._flow_for(None if is_fixed else picture)
        if flow_tracker and picture:
            camera, moves = flow_tracker.update(picture, now.time, table, step, self._cuts.jump)
        else:
            camera = IDENTITY
            moves = np.full((len(table), 2), np.nan)
        advance(table, step, camera, moves, self._settings.motion)
        if detections is not None:
            rows = self._as_rows(detections)
            if not flow_tracker or taken is None or flow_tracker.bring_forward(rows, taken):
                described = describe(rows, picture, self._settings.size) if picture else rows
                self._take(described, not (flow_tracker or is_fixed), picture.size if picture else size)
            elif not self._has_warned and taken >= self._resumed_at:
                self._has_warned = True
                _log.warning("Detections that come %.1f s late are not used. Choose a quicker model.", now.time - taken)
        self._count = delete_stale(
            self._table[: self._count], float(self._settings.coast), MAX_UNCHECKED_SECONDS, self._settings.management
        )
        tracks = self._tracks(now)
        return self._with_first_sightings(tracks, last_id) if self.last_id > last_id else tracks

    def _begin_shot(self, time: float) -> None:
        """After a scene cut no track continues, and no detection from before it is used."""
        self._count = 0
        self._id_at_start = self.last_id
        self._flow = None
        self._resumed_at = time
        self._follows_cut = True

    def _flow_for(self, picture: Picture | None) -> FlowTracker | None:
        if picture is None:
            self._flow = None
        elif self._flow is None or picture.size != self._size:
            if self._size[0]:  # The same view, at another resolution.
                self._table[:, [X, W, VX, VW, REST_X, FIRST + X, FIRST + W]] *= picture.size[0] / self._size[0]
                self._table[:, [Y, H, VY, VH, REST_Y, FIRST + Y, FIRST + H]] *= picture.size[1] / self._size[1]
            self._flow = FlowTracker(self._settings.size, self._expects_late)
            self._size = picture.size
        return self._flow

    def _as_rows(self, detections: Sequence[Detection]) -> np.ndarray:
        if len(detections) > MAX_DETECTIONS:
            raise EngineError(f"a frame has over {MAX_DETECTIONS:,} detections. Raise the detector's threshold.")
        values: list[float] = []
        numbers = self._numbers
        min_score = MIN_SCORE_SHARE * self._settings.threshold
        for found in detections:
            if found.score < min_score:
                continue
            box = found.box
            label = found.label
            if label not in numbers:
                numbers[label] = len(self._labels)
                self._labels.append(label)
                is_vehicle = label is not None and label.casefold() in VEHICLES
                self._families = np.append(self._families, -1 if is_vehicle else numbers[label])
            values += box.x, box.y, box.w, box.h, found.score, numbers[label]
        return _usable(np.array(values, float).reshape(-1, DETECTION_COLUMNS))

    def _take(self, rows: np.ndarray, guesses_camera: bool, size: Size) -> None:
        if self._count + len(rows) > len(self._table):
            self._table = np.resize(self._table[: self._count], (2 * (self._count + len(rows)), COLUMNS))
        table = self._table[: self._count]
        settings = self._settings
        bounds = np.array(size, float)
        chosen = match(table, rows, bounds, settings)
        if guesses_camera and compensate_camera(table, rows, chosen, settings.association):
            chosen = match(table, rows, bounds, settings)
        is_first = settings.trusts_first_round and self._count == 0 and self.last_id == self._id_at_start
        self._count, self.last_id = apply_matches(
            self._table,
            self._count,
            rows,
            chosen,
            float(settings.threshold),
            self.last_id,
            is_first,
            bounds,
            self._families,
            settings.management,
            settings.motion,
        )

    def _with_first_sightings(self, tracks: tuple[Track, ...], last_id: int) -> tuple[Track, ...]:
        """Add them to the tracks whose ids are above `last_id`."""
        assert self._time is not None
        sightings = {}
        for row in self._table[: self._count]:
            if row[ID] > last_id:
                x, y, w, h = row[FIRST : FIRST + 4].tolist()
                box = Box(x - w / 2, y - h / 2, w, h)
                sightings[int(row[ID])] = FirstSighting(self._time - float(row[AGE]), box, self._follows_cut)
        self._follows_cut = False
        return tuple(replace(track, _first=sightings[track.id]) if track.id in sightings else track for track in tracks)

    def _tracks(self, now: Origin) -> tuple[Track, ...]:
        frame = now.frame
        time = round(now.time, 6)
        labels = self._labels
        shown = _shown(self._table[: self._count], float(self._settings.coast), *self._size).tolist()
        return tuple(
            [
                Track(frame, time, _STATES[is_seen], x, y, w, h, score, vx, vy, int(number), labels[int(label)])
                for x, y, w, h, vx, vy, score, number, label, is_seen in shown
            ]
        )


def warm_up() -> None:
    """Follow a square with pictures and without, which takes every compiled loop through its first call."""
    picture = Picture(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8))
    for shown in picture, None:
        tracker = MultiObjectTracker(MultiSettings())
        for number in range(2):
            tracker.update(Origin(number, number / 30), shown, [Detection(Box(10, 10, 30, 30))])


@kernel
def _usable(rows: np.ndarray) -> np.ndarray:
    """The rows that have an area and a score, converted from corners to centres."""
    count = 0
    for row in rows:
        if math.isfinite(row.sum()) and min(row[W], row[H], row[SCORE]) > 0:
            row[X] += row[W] / 2
            row[Y] += row[H] / 2
            row[SCORE] = min(row[SCORE], 1.0)
            rows[count] = row
            count += 1
    return rows[:count]


@kernel
def _shown(table: np.ndarray, coast: float, width: int, height: int) -> np.ndarray:
    """The rounded values of the confirmed tracks that are seen, or are predicted to be within the picture."""
    shown = np.empty((len(table), 10))
    count = 0
    for row in table:
        is_inside = not width or (0 <= row[X] <= width and 0 <= row[Y] <= height)
        if row[ID] and (row[IS_SEEN] or (is_inside and row[UNSEEN] <= max(coast, row[RESTED]))):
            values = row[X] - row[W] / 2, row[Y] - row[H] / 2, row[W], row[H], row[VX], row[VY]
            for column in range(6):
                shown[count, column] = np.rint(10 * values[column]) / 10 + 0.0  # Adding zero turns -0.0 into 0.0.
            left = max(1 - row[UNSEEN] / max(coast, MIN_STEP), 0.0)
            shown[count, 6] = np.rint(1000 * row[SCORE] * (1.0 if row[IS_SEEN] else COASTING_CONFIDENCE * left)) / 1000
            shown[count, 7] = row[ID]
            shown[count, 8] = row[LABEL]
            shown[count, 9] = row[IS_SEEN]
            count += 1
    return shown[:count]

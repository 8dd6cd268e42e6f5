"""Many objects with ids: detections begin and correct them, and the pictures carry them in between."""

import logging
import math
from collections.abc import Sequence

import numpy as np

from engine.kit.compiled import kernel
from engine.kit.errors import EngineError
from engine.kit.picture import Picture
from nodes.messages import Box, Detection, State, Track
from nodes.track.estimate import COASTING_CONFIDENCE
from nodes.track.history import Origin
from nodes.track.multi.life import settle, sweep
from nodes.track.multi.matching import match, shift_by_common_miss
from nodes.track.multi.sight import STILL, Sight
from nodes.track.multi.table import (
    COLUMNS,
    DETECTION_COLUMNS,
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

_log = logging.getLogger(__name__)

MOST_DETECTIONS = 5_000
"""In one frame. Matching takes time and memory by the product of detections and objects."""
# The seconds for which an object lasts if the detector stops looking.
PATIENCE = 10.0
SHORTEST_STEP = 1e-4
MAX_STEP = 1.0
"""Seconds. A longer wait between two frames is an outage."""
# Of the threshold. A detection that scores less says nothing.
LEAST_SHARE = 0.2
_STATES: dict[float, State] = {0: "coasting", 1: "tracking"}


class ObjectsTracker:
    def __init__(self, settings: MultiSettings, expects_late: bool = False, last_id: int = 0) -> None:
        """New ids are above `last_id`."""
        self._settings, self._expects_late = settings, expects_late
        self._table, self._count = np.zeros((0, COLUMNS)), 0
        self._numbers: dict[str | None, int] = {}
        self._labels: list[str | None] = []
        self._time: float | None = None
        self._resumed_at = -math.inf
        """When frames came again after an outage. Detections from before it are late through no fault of the model."""
        self._sight: Sight | None = None
        self._size = (0, 0)
        self._has_warned = False
        self._id_at_start = self.last_id = last_id

    def update(
        self, now: Origin, picture: Picture | None, detections: Sequence[Detection] | None, taken: float | None = None
    ) -> tuple[Track, ...]:
        """`detections` is `None` if nothing was looked for. Late ones say at what time their picture was `taken`."""
        step = SHORTEST_STEP if self._time is None else max(now.time - self._time, SHORTEST_STEP)
        if step > MAX_STEP:
            self._resumed_at = now.time
        self._time, table, sight = now.time, self._table[: self._count], self._sight_of(picture)
        if sight and picture:
            advance(table, step, *sight.look(picture, now.time, table, step))
        else:
            advance(table, step, STILL, np.full((len(table), 2), np.nan))
        if detections is not None:
            rows = self._as_rows(detections)
            if not sight or taken is None or sight.bring_forward(rows, taken):
                self._take(sight.describe(rows) if sight else rows, sight is None)
            elif not self._has_warned and taken >= self._resumed_at:
                self._has_warned = True
                _log.warning("Detections that come %.1f s late are not used. Choose a quicker model.", now.time - taken)
        self._count = sweep(self._table[: self._count], float(self._settings.coast), PATIENCE)
        return self._tracks(now)

    def _sight_of(self, picture: Picture | None) -> Sight | None:
        if picture is None:
            self._sight = None
        elif self._sight is None or picture.size != self._size:
            if self._size[0]:  # The same view, at another resolution.
                self._table[:, [X, W, VX, VW, REST_X]] *= picture.size[0] / self._size[0]
                self._table[:, [Y, H, VY, VH, REST_Y]] *= picture.size[1] / self._size[1]
            self._sight, self._size = Sight(self._settings.size, self._expects_late), picture.size
        return self._sight

    def _as_rows(self, detections: Sequence[Detection]) -> np.ndarray:
        if len(detections) > MOST_DETECTIONS:
            raise EngineError(f"a frame has over {MOST_DETECTIONS:,} detections. Raise the detector's threshold.")
        values: list[float] = []
        numbers, least = self._numbers, LEAST_SHARE * self._settings.threshold
        for found in detections:
            if found.score < least:
                continue
            box, label = found.box, found.label
            if label not in numbers:
                numbers[label] = len(self._labels)
                self._labels.append(label)
            values += box.x, box.y, box.w, box.h, found.score, numbers[label]
        return _usable(np.array(values, float).reshape(-1, DETECTION_COLUMNS))

    def _take(self, rows: np.ndarray, is_blind: bool) -> None:
        if self._count + len(rows) > len(self._table):
            self._table = np.resize(self._table[: self._count], (2 * (self._count + len(rows)), COLUMNS))
        table, threshold = self._table[: self._count], float(self._settings.threshold)
        chosen = match(table, rows, threshold)
        if is_blind and shift_by_common_miss(table, rows, chosen):
            chosen = match(table, rows, threshold)
        is_first = self._count == 0 and self.last_id == self._id_at_start
        self._count, self.last_id = settle(self._table, self._count, rows, chosen, threshold, self.last_id, is_first)

    def _tracks(self, now: Origin) -> tuple[Track, ...]:
        frame, time, labels = now.frame, round(now.time, 6), self._labels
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
        tracker = ObjectsTracker(MultiSettings())
        for number in range(2):
            tracker.update(Origin(number, number / 30), shown, [Detection(Box(10, 10, 30, 30))])


@kernel
def _usable(rows: np.ndarray) -> np.ndarray:
    """From corners to centres, without boxes that have no area or no score."""
    count = 0
    for row in rows:
        if math.isfinite(row.sum()) and min(row[W], row[H], row[SCORE]) > 0:
            row[X], row[Y], row[SCORE] = row[X] + row[W] / 2, row[Y] + row[H] / 2, min(row[SCORE], 1.0)
            rows[count] = row
            count += 1
    return rows[:count]


@kernel
def _shown(table: np.ndarray, coast: float, width: int, height: int) -> np.ndarray:
    """What goes into the tracks of the confirmed objects that are seen, or predicted within the picture."""
    shown, count = np.empty((len(table), 10)), 0
    for row in table:
        is_inside = not width or (0 <= row[X] <= width and 0 <= row[Y] <= height)
        if row[ID] and (row[IS_SEEN] or (is_inside and row[UNSEEN] <= max(coast, row[RESTED]))):
            values = row[X] - row[W] / 2, row[Y] - row[H] / 2, row[W], row[H], row[VX], row[VY]
            for column in range(6):
                shown[count, column] = np.rint(10 * values[column]) / 10 + 0.0  # Adding zero turns -0.0 into 0.0.
            left = max(1 - row[UNSEEN] / max(coast, SHORTEST_STEP), 0.0)
            shown[count, 6] = np.rint(1000 * row[SCORE] * (1.0 if row[IS_SEEN] else COASTING_CONFIDENCE * left)) / 1000
            shown[count, 7], shown[count, 8], shown[count, 9] = row[ID], row[LABEL], row[IS_SEEN]
            count += 1
    return shown[:count]

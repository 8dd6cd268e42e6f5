"""The two trackers of a mask's blobs: for any number of objects, and for a known number."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from engine.kit.picture import Picture
from nodes.messages import Box, Detection, Foreground, Mask, State, Track
from nodes.track.estimate import COASTING_CONFIDENCE, rounded_track
from nodes.track.history import Origin
from nodes.track.masked.bodies import COLUMNS, PIXEL_VARIANCE, SIDE_STDS, XX, YY, Blobs, boxes, find_blobs
from nodes.track.masked.population import Population
from nodes.track.masked.separation import Separator
from nodes.track.multi import tracker as multi
from nodes.track.settings import MultiSettings
from nodes.track.settings.masked import BLOB_SCORE, PopulationSettings, SeparationSettings

TOUCHING_CONFIDENCE = 0.5
"""That of an animal whose place comes from splitting a blob."""
_NEIGHBOURS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


class OpenTracker:
    """Objects come and go. Their blobs become detections for the multi-object tracker."""

    def __init__(self, settings: MultiSettings, separation: SeparationSettings, last_id: int = 0) -> None:
        self._tracker = multi.MultiObjectTracker(settings, last_id=last_id)
        self._separation = separation
        self._separators: dict[str | None, Separator] = {}
        self._tracks: tuple[Track, ...] = ()
        self._clock = _Clock()

    @property
    def last_id(self) -> int:
        return self._tracker.last_id

    def update(
        self, now: Origin, mask: Mask, size: tuple[int, int], picture: Picture | None = None
    ) -> tuple[Track, ...]:
        """`size` is the picture's width and height, or zeros if unknown. The `picture` gives their colours."""
        step = self._clock.step_to(now.time)
        scale, origin = _placement(mask)
        detections = []
        for label, blobs in _blobs_by_label(mask):
            known = [track for track in self._tracks if track.label == label]
            values = np.array([(each.x, each.y, each.w, each.h, each.vx, each.vy) for each in known]).reshape(-1, 3, 2)
            corners, sides, velocities = values.swapaxes(0, 1)
            expected = np.zeros((len(known), COLUMNS))
            expected[:, :2] = (corners + sides / 2 + velocities * step - origin) / scale
            expected[:, [XX, YY]] = (sides / scale / SIDE_STDS) ** 2 + PIXEL_VARIANCE
            separator = self._separators.setdefault(label, Separator(self._separation))
            bodies = separator.separate(blobs, [track.id or 0 for track in known], expected, step)
            detections += [Detection(Box(*box), BLOB_SCORE, label) for box in _picture_boxes(bodies, mask).tolist()]
        self._tracks = self._tracker.update(now, picture, detections, size=size)
        return self._tracks


class ClosedTracker:
    """There are always `count` objects, of each label if the mask has several. They keep the ids from 1 on."""

    def __init__(self, count: int, settings: PopulationSettings) -> None:
        self.count = count
        self._settings = settings
        self._populations: dict[str | None, Population] = {}
        self._shape: tuple[int, ...] = ()
        self._clock = _Clock()

    def update(self, now: Origin, mask: Mask) -> tuple[Track, ...]:
        """A track for each object that has been found. One that is hidden is `coasting` where it was last seen."""
        step = self._clock.step_to(now.time)
        rows, columns = np.maximum(mask.pixels.shape, 1).tolist()
        if self._shape and (rows, columns) != self._shape:
            for population in self._populations.values():
                population.rescale(columns / self._shape[1], rows / self._shape[0])
        self._shape = rows, columns
        scale, _ = _placement(mask)
        tracks = []
        for label, blobs in _blobs_by_label(mask):
            population = self._population_of(label)
            population.update(blobs, step)
            first_id = 1 + self.count * list(self._populations).index(label)
            values = np.hstack([_picture_boxes(population.bodies, mask), population.velocities * scale]).tolist()
            for number in np.flatnonzero(population.masses).tolist():
                state: State = "coasting" if population.unseen[number] else "tracking"
                seen = TOUCHING_CONFIDENCE if population.is_touching[number] else 1.0
                confidence = seen if state == "tracking" else COASTING_CONFIDENCE
                tracks.append(
                    rounded_track(
                        now.frame, round(now.time, 6), state, values[number], confidence, first_id + number, label
                    )
                )
        return tuple(tracks)

    def to_json(self) -> dict[str, Any]:
        """Who is where, for a restart."""
        populations = [(label, each.bodies.tolist(), each.masses.tolist()) for label, each in self._populations.items()]
        return {"count": self.count, "shape": self._shape, "populations": populations}

    def restore(self, saved: dict[str, Any]) -> None:
        if saved["count"] == self.count:
            self._shape = tuple(saved["shape"])
            for label, bodies, masses in saved["populations"]:
                self._population_of(label).restore(np.array(bodies), np.array(masses))

    def _population_of(self, label: str | None) -> Population:
        if label not in self._populations:
            self._populations[label] = Population(self.count, self._settings)
        return self._populations[label]


class _Clock:
    def __init__(self) -> None:
        self._time = 0.0

    def step_to(self, time: float) -> float:
        """The seconds to predict over, which are within the multi-object tracker's limits."""
        step = min(max(time - self._time, multi.MIN_STEP), multi.MAX_STEP)
        self._time = time
        return step


def _blobs_by_label(mask: Mask) -> Iterator[tuple[str | None, Blobs]]:
    weights = mask.contrast if isinstance(mask, Foreground) else None
    for label, pixels in mask.layers or [(None, mask.pixels)]:
        # Closing joins what a thin line of the floor's colour parts.
        closed = cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, _NEIGHBOURS) if pixels.size else np.zeros((1, 1), np.uint8)
        yield label, find_blobs(closed, weights)


def _placement(mask: Mask) -> tuple[np.ndarray, np.ndarray]:
    """The size of the mask's pixels, and its corner, in the picture."""
    x, y, w, h = mask.box
    return np.maximum([w, h], 1e-9) / np.maximum(mask.pixels.shape[::-1], 1), np.array([x, y])


def _picture_boxes(bodies: np.ndarray, mask: Mask) -> np.ndarray:
    scale, origin = _placement(mask)
    return np.asarray(boxes(bodies) * np.tile(scale, 2) + (*origin, 0, 0))


def warm_up() -> None:
    """Follow two squares that meet, which takes every compiled loop through its first call."""
    multi.warm_up()
    open_tracker = OpenTracker(MultiSettings(), SeparationSettings())
    closed_tracker = ClosedTracker(2, PopulationSettings())
    for number, gap in enumerate((4, 0)):
        pixels = np.full((8, 20), 255, np.uint8)
        pixels[:, 8 : 8 + gap] = 0
        mask = Mask(pixels, Box(0, 0, 20, 8))
        open_tracker.update(Origin(number, number / 30), mask, (0, 0))
        closed_tracker.update(Origin(number, number / 30), mask)

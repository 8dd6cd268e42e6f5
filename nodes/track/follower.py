"""Runs the right tracker for each frame, and turns its estimates into numbered tracks."""

import itertools
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from nodes.messages import Box, Click, Cloud, Mask, Select, Track
from nodes.track.boxes import fault_of
from nodes.track.carrying import carry
from nodes.track.cues.cue import Cue
from nodes.track.estimate import Estimate, Settings, Tracker
from nodes.track.history import History, Shot
from nodes.track.masks import marks
from nodes.track.repeats import Cadence, RepeatDetector

if TYPE_CHECKING:
    from nodes.track.target.tracker import ObjectTracker

_log = logging.getLogger(__name__)

# Catching up happens within one frame's turn, so a longer way is taken in strides.
MOST_CATCHING_UP = 8
# Seconds. Motion is not predicted over a longer gap, and a shorter step is a fault of the timestamps.
LONGEST_STEP, SHORTEST_STEP = 1.0, 1e-4


class Choices(Settings, Protocol):
    @property
    def method(self) -> str: ...


class Follower:
    """Finds balls until something is selected, and follows that from then on. Making one compiles its loops."""

    def __init__(
        self, settings: Choices, random: np.random.Generator, cues: Sequence[Callable[[], Cue]], selectable: bool
    ) -> None:
        self._settings, self._random, self._cues = settings, random, cues
        self._history = History() if selectable else None
        self._selection: Select | Click | None = None
        self._object: ObjectTracker | None = None
        self._setup: object = None
        self._new_ids = itertools.count(1)
        self._has_had_mask = False
        self._start(None)
        if selectable:
            from nodes.track.target import growing, tracker

            tracker.warm_up()
            growing.warm_up()
        if finder := self._finder(np.random.default_rng(0), []):
            _warm_up(finder)

    @property
    def has_selection(self) -> bool:
        return self._object is not None

    def select(self, selection: Select | Click) -> None:
        """Follow this from the next call of `follow` on."""
        self._selection = selection

    def reset(self) -> None:
        """Forget the target, and start again as the method does."""
        self._selection = self._object = self._setup = None

    def recall(self, model: Mapping[str, np.ndarray]) -> None:
        """Search for an object that was learned before. Raises `ValueError` for an unfit model."""
        from nodes.track.target.tracker import ObjectTracker

        self._object = ObjectTracker.from_model(self._settings, self._random, model, [make() for make in self._cues])
        self._start(self._object)

    def model(self) -> dict[str, np.ndarray] | None:
        """What has been learned of the selected object, if there is one."""
        return self._object.model() if self._object else None

    def mask(self, shot: Shot) -> Mask | None:
        """What is taken for the target's colours in the shot that was just followed."""
        return Mask(self._object.mask(), Box(0, 0, *shot.size)) if self._object else shot.mask

    def follow(self, shot: Shot, rate: float) -> tuple[tuple[Track, ...], Cloud]:
        """One track per target, and all particles. `rate` stands in where the timestamps are of no use."""
        if selection := self._selection:
            self._selection = None
            self._take_up(selection, shot, rate)
        if not self._object:
            settings = self._settings
            # Only the colour tracker can carry on in a picture of another size.
            setup = settings.method == "colour" or shot.size, settings.size, settings.method, settings.targets
            interrupted = self._time is not None and shot.time - self._time > LONGEST_STEP
            if self._first_mask_objects(shot) or setup != self._setup or interrupted:
                self._start(self._finder(self._random, [make() for make in self._cues]))
                self._setup = setup
        if self._history:
            self._history.add(shot)
        estimates = self._update(shot, rate)
        tracks = [_row(shot, estimate, self._identify(slot, estimate)) for slot, estimate in enumerate(estimates)]
        # A selection is one target, but a table keeps its number of rows per frame.
        tracks += [Track(shot.frame, round(shot.time, 6), "lost")] * (self._settings.targets - len(tracks))
        return tuple(tracks), _merge([estimate.cloud for estimate in estimates])

    def _take_up(self, selection: Select | Click, shot: Shot, rate: float) -> None:
        """Start on the frame that the user saw, and catch up to just before `shot`."""
        from nodes.track.target.growing import grow_box
        from nodes.track.target.tracker import ObjectTracker

        earlier = self._history.since(selection.frame) if self._history and selection.frame is not None else []
        seen = earlier[0] if earlier else shot
        if fault := fault_of(selection if isinstance(selection, Click) else selection.box, seen.size):
            _log.warning("The selection is ignored: %s", fault)
            return
        box = grow_box(seen.image, selection.x, selection.y) if isinstance(selection, Click) else selection.box
        self._object = ObjectTracker(self._settings, self._random, box, [make() for make in self._cues])
        self._start(self._object)
        for past in earlier[:: math.ceil(len(earlier) / MOST_CATCHING_UP) or 1]:
            self._update(past, rate)

    def _start(self, tracker: Tracker | None) -> None:
        self._tracker = tracker
        self._time: float | None = None
        self._ids: dict[int, int] = {}
        self._estimates: Sequence[Estimate] = ()
        self._repeats, self._cadence = RepeatDetector(), Cadence()
        self._skipped: list[Shot] = []

    def _first_mask_objects(self, shot: Shot) -> bool:
        """Until a late mask comes, a basketball's colours stand in. What they found may be the wrong thing."""
        if self._has_had_mask or not shot.mask:
            return False
        self._has_had_mask = True
        return any(found.box and not marks(shot.mask, found.box) for found in self._estimates)

    def _update(self, shot: Shot, rate: float) -> Sequence[Estimate]:
        """The tracker sees each picture once. A repeat of it has the same estimates."""
        if not self._tracker:
            return ()
        seen = [found.box for found in self._estimates if found.box and found.state == "tracking"]
        # A prediction goes on by the clock, whatever the picture does.
        only_predicts = not seen and any(found.box for found in self._estimates)
        if not only_predicts and self._repeats.is_repeat(shot, seen):
            self._skipped.append(shot)
            return [replace(found, jumped=False) for found in self._estimates]
        self._repeats.add(shot)
        skipped, self._skipped = self._skipped, []
        detections = shot.detections
        if not detections and (unused := [past for past in skipped if past.detections]):
            detections = carry(unused[-1].detections, [unused[-1], shot], shot.size)
        step, self._time = 0.0 if self._time is None else shot.time - self._time, shot.time
        step = 1 / rate if step < SHORTEST_STEP else self._cadence.step(step, len(skipped) + 1)
        self._estimates = self._tracker.update(shot.image, shot.mask, float(step), detections)
        return self._estimates

    def _identify(self, slot: int, estimate: Estimate) -> int | None:
        if estimate.box is None:
            self._ids.pop(slot, None)
        elif estimate.jumped or slot not in self._ids:
            self._ids[slot] = next(self._new_ids)
        return self._ids.get(slot)

    def _finder(self, random: np.random.Generator, cues: list[Cue]) -> Tracker | None:
        if self._settings.method == "object":
            return None
        if self._settings.method == "colour":
            from nodes.track.patch import PatchTracker

            return PatchTracker(self._settings, random)
        if self._settings.method == "centroid":
            from nodes.track.centroid import CentroidTracker

            return CentroidTracker(self._settings, random)
        from nodes.track.tracker import BallTracker, ball_cues

        return BallTracker(self._settings, random, ball_cues() + cues)


def _warm_up(tracker: Tracker) -> None:
    """Follow a disc for a few frames, which takes every compiled loop through its first call."""
    y, x = np.mgrid[:96, :128]
    for centre in range(20, 90, 12):
        disc = np.hypot(x - centre, y - 48) < 8
        tracker.update(np.where(disc[..., None], (20, 70, 200), (120, 120, 120)).astype(np.uint8), None, 1 / 30)


def _row(shot: Shot, estimate: Estimate, identity: int | None) -> Track:
    time = round(shot.time, 6)
    if estimate.box is None:
        return Track(shot.frame, time, estimate.state)
    # Adding zero turns -0.0 into 0.0.
    x, y, w, h, vx, vy = (round(float(value), 1) + 0.0 for value in (*estimate.box, *estimate.velocity))
    return Track(shot.frame, time, estimate.state, x, y, w, h, round(estimate.confidence, 3), vx, vy, identity)


def _merge(clouds: list[Cloud]) -> Cloud:
    """All particles as one cloud, in which each target that has any weighs the same."""
    filled = [cloud for cloud in clouds if len(cloud.weights)]
    if len(filled) < 2:
        return next(iter(filled + clouds), None) or Cloud(np.empty((0, 2)), np.empty(0))
    weights = np.concatenate([cloud.weights for cloud in filled]) / len(filled)
    return Cloud(np.concatenate([cloud.points for cloud in filled]), weights, filled[0].measured)

"""Runs the right tracker for each frame, and turns its estimates into numbered tracks."""

import functools
import logging
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.kit.picture import Picture
from nodes.messages import Box, Click, Cloud, Mask, Pan, Rivals, Select, Track
from nodes.track import particles, rivals
from nodes.track.carrying import carry
from nodes.track.cues.cue import Cue
from nodes.track.estimate import NO_CLOUD, Estimate, Tracker, rounded_track
from nodes.track.history import MAX_BYTES, MAX_SECONDS, History, Observation
from nodes.track.masks import marks
from nodes.track.settings import BallSettings, BlobSettings, CentroidSettings, ObjectSettings
from nodes.vision.boxes import fault_of
from nodes.vision.cuts import CutDetector
from nodes.vision.repeats import Cadence, RepeatDetector

if TYPE_CHECKING:
    from nodes.track.ball.appearance import BallAppearance
    from nodes.track.object.network import EmbedderLoader
    from nodes.track.object.tracker import ObjectTracker

_log = logging.getLogger(__name__)

MAX_CATCHING_UP = 8
"""The most past frames that a new selection is tracked through. They are all processed within one frame's time."""
MAX_AFTER_HOLD = 24
"""The same after a drag, which may have lasted seconds."""
MAX_STEP = 1.0
"""Seconds. Motion is not predicted over a longer gap."""
MIN_STEP = 1e-4
"""Seconds. A shorter step between frames is a fault in the timestamps."""
AHEAD_BYTES = 256 << 20
"""The extra history when a later node looks ahead. Most of those frames are held in memory for that anyway."""
_CUT = Pan(0.0, 0.0, is_cut=True)


def _new_settings() -> tuple[BallSettings, BlobSettings, CentroidSettings, ObjectSettings]:
    return BallSettings(), BlobSettings(), CentroidSettings(), ObjectSettings()


def _parameters_of(settings: object) -> list[str]:
    """The names of the fields that are the node's parameters. The tuples hold tuning."""
    return [name for name, value in vars(settings).items() if not isinstance(value, tuple)]


_CHOSEN = operator.attrgetter(*{name for settings in _new_settings() for name in _parameters_of(settings)})


class Follower:
    """Finds balls until something is selected, and follows that from then on. Making one compiles its loops."""

    def __init__(
        self,
        choices: Any,
        random: np.random.Generator,
        cues: Sequence[Callable[[], Cue]],
        last_id: int = 0,
        is_live: bool = False,
    ) -> None:
        """`choices` has `method` and every tracker's settings, which may change between frames."""
        self._choices = choices
        self._random = random
        self._cues = cues
        self._is_live = is_live
        self._settings = _new_settings()
        self._chosen: object = None
        self._read_choices()
        self._history: History | None = None
        self._selection: Select | Click | None = None
        self._object: ObjectTracker | None = None
        self._setup: object = None
        self._has_chosen_ball = False
        self._recalled: BallAppearance | None = None
        self.last_id = last_id
        self._has_had_mask = False
        self._cuts = CutDetector()
        self._start(None)
        Picture.warm_up()
        RepeatDetector.warm_up()
        particles.warm_up()
        if tracker := self._new_tracker(np.random.default_rng(0), []):
            _warm_up(tracker)

    def expect_selections(self, warm_up: bool, lead: float = 0.0) -> None:
        """Keep recent frames, so that a selection can start on the frame that the user saw.

        Args:
            warm_up: Also load the object tracker's kernels now.
            lead: The seconds by which the tracker runs ahead of what the user sees.
        """
        self._history = History(MAX_BYTES + (AHEAD_BYTES if lead else 0), MAX_SECONDS + lead)
        if warm_up:
            from nodes.track.object import growing, tracker

            tracker.warm_up()
            growing.warm_up()

    def expect_object(self) -> None:
        """Get the network that recognises objects now, and not at the first selection."""
        self._loader.request()

    @functools.cached_property
    def _loader(self) -> "EmbedderLoader":
        from nodes.track.object.network import EmbedderLoader

        return EmbedderLoader(self._is_live)

    @property
    def follows_object(self) -> bool:
        return self._object is not None

    @property
    def has_selection(self) -> bool:
        return self._object is not None or self._has_chosen_ball

    @property
    def is_selecting(self) -> bool:
        """Whether a selection is followed, or will be from the next frame on."""
        return self.has_selection or self._selection is not None

    def select(self, selection: Select | Click) -> None:
        """Follow this from the next call of `follow` on."""
        self._selection = selection

    def hold(self, frame: int) -> None:
        """Keep this frame, since the user has begun a selection on it."""
        if self._history is not None:
            self._history.held = frame

    def reset(self) -> None:
        """Forget the target, and start again as the method does."""
        self.learn()
        self._selection = None
        self._object = None
        self._setup = None
        self._recalled = None
        self._has_chosen_ball = False

    def recall(self, model: Mapping[str, np.ndarray]) -> None:
        """Search for an object that was learned before. Raises `ValueError` for an unfit model."""
        if "ball_colours" in model:
            from nodes.track.ball.appearance import BallAppearance

            if self._choices.method != "ball":
                raise ValueError("it is a ball, which only the method ball can find")
            self._recalled = BallAppearance.of(model)
            self._setup = None
            return
        from nodes.track.object.tracker import ObjectTracker

        self._loader.request()
        cues = [make() for make in self._cues]
        self._object = ObjectTracker.from_model(self._settings[-1], self._random, model, cues, self._loader.embedder)
        self._start(self._object)

    def model(self) -> dict[str, np.ndarray] | None:
        """What has been learned of the selected object, if there is one."""
        chosen: Any = self._tracker if self._has_chosen_ball and self._time is not None else self._object
        return chosen.model() if chosen else None

    def learn(self) -> None:
        """Do the learning that the last frame deferred.

        Learning draws random numbers. It must therefore happen before any change of target, whether or not there was
        idle time.
        """
        if self._object:
            self._object.learn()

    def mask(self, observation: Observation) -> Mask | None:
        """The pixels that have the target's colours, in the observation that was just processed."""
        return Mask(self._object.mask(), Box(0, 0, *observation.size)) if self._object else observation.mask

    def follow(self, observation: Observation, rate: float) -> tuple[Rivals, Cloud]:
        """Process one frame. Returns a track for each target with its candidates, and all particles.

        `rate` gives the step between frames if their timestamps are unusable.
        """
        self.learn()
        self._read_choices()
        is_cut = self._cuts.is_cut(observation.picture)
        if is_cut:
            self._begin_shot()
        if selection := self._selection:
            self._selection = None
            self._start_selection(selection, observation, rate)
        if self._object:
            self._object.use_embedder(self._loader.embedder)
        else:
            setup = self._setup_for(observation)
            interrupted = self._time is not None and observation.time - self._time > MAX_STEP
            if setup != self._setup or (
                not self._has_chosen_ball and (self._first_mask_disagrees(observation) or interrupted)
            ):
                self._start(self._new_tracker(self._random, [make() for make in self._cues], self._recalled))
                self._setup = setup
                self._has_chosen_ball = self._recalled is not None
                self._recalled = None
        if self._history is not None:
            self._history.record(observation)
        estimates = self._update(observation, rate)
        tracks = [
            _row(observation, estimate, self._identify(slot, estimate)) for slot, estimate in enumerate(estimates)
        ]
        # A selection is one target, but a table keeps its number of rows per frame.
        tracks += [Track(observation.frame, round(observation.time, 6), "lost")] * (self._choices.targets - len(tracks))
        pan = _CUT if is_cut else estimates[0].pan if estimates else None
        found = Rivals(tuple(tracks), _rivals(estimates), self._step, pan, self._cuts.is_first_view)
        return found, _merge([each.cloud for each in estimates])

    def _begin_shot(self) -> None:
        """After a cut, earlier positions are meaningless. A chosen target is searched for by its appearance alone."""
        if self._object:
            self._object.forget_position()
            self._start(self._object)
            return
        if self._has_chosen_ball and (model := self.model()):
            self.recall(model)
        self._setup = None

    def _setup_for(self, observation: Observation) -> object:
        """A key that changes when a new tracker is needed. Only the colour tracker can continue at another picture
        size.
        """
        settings = self._choices
        return (
            settings.method == "colour" or observation.size,
            settings.size,
            settings.method,
            settings.targets,
            settings.network,
        )

    def _read_choices(self) -> None:
        chosen = _CHOSEN(self._choices)
        if chosen != self._chosen:
            self._chosen = chosen
            for settings in self._settings:
                vars(settings).update({name: getattr(self._choices, name) for name in _parameters_of(settings)})

    def _start_selection(self, selection: Select | Click, observation: Observation, rate: float) -> None:
        """Start on the frame that the user saw, and catch up to just before `observation`."""
        from nodes.track.object.growing import grow_box
        from nodes.track.object.tracker import ObjectTracker

        earlier = self._history.from_frame(selection.frame) if self._history and selection.frame is not None else []
        strides = MAX_CATCHING_UP
        if self._history is not None and self._history.held is not None:
            self._history.held = None
            strides = MAX_AFTER_HOLD
        seen = earlier[0] if earlier else observation
        if fault := fault_of(selection if isinstance(selection, Click) else selection.box, seen.size):
            _log.warning("The selection is ignored: %s", fault)
            return
        box = grow_box(seen.picture.image, selection.x, selection.y) if isinstance(selection, Click) else selection.box
        cues = [make() for make in self._cues]
        self._has_chosen_ball = self._choices.method == "ball"
        if self._has_chosen_ball:
            self._object = None
            self._recalled = None
            self._setup = self._setup_for(observation)
            self._start(self._new_tracker(self._random, cues, box))
        else:
            self._loader.request()
            self._object = ObjectTracker(self._settings[-1], self._random, box, cues, self._loader.embedder)
            self._start(self._object)
        for past in earlier[:: math.ceil(len(earlier) / strides) or 1]:
            self._update(past, rate)

    def _start(self, tracker: Tracker | None) -> None:
        self._tracker = tracker
        self._time: float | None = None
        self._ids: dict[int, int] = {}
        self._estimates: Sequence[Estimate] = ()
        self._repeats = RepeatDetector()
        self._cadence = Cadence()
        self._skipped: list[Observation] = []

    def _first_mask_disagrees(self, observation: Observation) -> bool:
        """Whether the first late mask contradicts the target, which was found with a basketball's default colours."""
        if self._has_had_mask or not observation.mask:
            return False
        self._has_had_mask = True
        return any(found.box and not marks(observation.mask, found.box) for found in self._estimates)

    def _update(self, observation: Observation, rate: float) -> Sequence[Estimate]:
        """Run the tracker on a new picture. A repeated picture gets the last estimates again."""
        self._step = 1 / rate
        if not self._tracker:
            return ()
        seen = [found.box for found in self._estimates if found.box and found.state == "tracking"]
        # A prediction goes on by the clock, whatever the picture does.
        only_predicts = not seen and any(found.box for found in self._estimates)
        if not only_predicts and self._repeats.is_repeat(observation.picture, observation.time, seen):
            self._skipped.append(observation)
            self._step = 0.0
            return [replace(found, jumped=False, pan=None) for found in self._estimates]
        self._repeats.add(observation.picture, observation.time)
        skipped = self._skipped
        self._skipped = []
        detections = observation.detections
        if not detections and (unused := [past for past in skipped if past.detections]):
            detections = carry(unused[-1].detections, [unused[-1], observation], observation.size)
        step = 0.0 if self._time is None else observation.time - self._time
        self._time = observation.time
        step = 1 / rate if step < MIN_STEP else self._cadence.step(step, len(skipped) + 1)
        self._step = float(step)
        self._estimates = self._tracker.update(observation.picture, observation.mask, self._step, detections)
        return self._estimates

    def _identify(self, slot: int, estimate: Estimate) -> int | None:
        if estimate.box is None:
            self._ids.pop(slot, None)
        elif estimate.jumped or slot not in self._ids:
            self._ids[slot] = self.last_id = self.last_id + 1
        return self._ids.get(slot)

    def _new_tracker(
        self, random: np.random.Generator, cues: list[Cue], chosen: "Box | BallAppearance | None" = None
    ) -> Tracker | None:
        ball, blob, centroid, _ = self._settings
        if self._choices.method == "object":
            return None
        if self._choices.method == "colour":
            from nodes.track.blob.tracker import BlobTracker

            return BlobTracker(blob, random)
        if self._choices.method == "centroid":
            from nodes.track.blob.centroid import CentroidTracker

            return CentroidTracker(centroid, random)
        from nodes.track.ball.tracker import BallTracker

        return BallTracker(ball, random, cues, self._choices.method == "ball", chosen)


def _warm_up(tracker: Tracker) -> None:
    """Follow a disc for a few frames, which takes every compiled loop through its first call."""
    y, x = np.mgrid[:96, :128]
    for centre in range(20, 90, 12):
        disc = np.hypot(x - centre, y - 48) < 8
        tracker.update(np.where(disc[..., None], (20, 70, 200), (120, 120, 120)).astype(np.uint8), None, 1 / 30)


def _row(observation: Observation, estimate: Estimate, track_id: int | None) -> Track:
    time = round(observation.time, 6)
    if estimate.box is None:
        return Track(observation.frame, time, estimate.state)
    values = *estimate.box, *estimate.velocity
    return rounded_track(observation.frame, time, estimate.state, values, estimate.confidence, track_id)


def _rivals(estimates: Sequence[Estimate]) -> np.ndarray:
    tables = []
    for number, found in enumerate(estimates):
        table = found.rivals
        if table is None and found.box and found.state == "tracking":
            table = np.array([rivals.rival(found.box, rivals.UNLIKELY, rivals.FULL_TRUST, found.confidence)])
        if table is not None:
            tables.append(table + number * (np.arange(rivals.COLUMNS) == rivals.TARGET) if number else table)
    return tables[0] if len(tables) == 1 else np.concatenate([rivals.NO_RIVALS, *tables])


def _merge(clouds: list[Cloud]) -> Cloud:
    """All particles as one cloud, in which each target that has any weighs the same."""
    filled = [cloud for cloud in clouds if len(cloud.weights)]
    if len(filled) < 2:
        return next(iter(filled + clouds), None) or NO_CLOUD
    weights = np.concatenate([cloud.weights for cloud in filled]) / len(filled)
    return Cloud(np.concatenate([cloud.points for cloud in filled]), weights, filled[0].measured)

"""The `particle_filter`, `multi_tracker` and `track_difference` nodes."""

import json
import logging
import math
import shlex
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field, FiniteFloat

from engine import Context, EngineError, Frame, Node, PictureMark, Refused
from engine.kit.files import write_whole
from engine.kit.picture import Picture
from engine.kit.plugins import load_class
from engine.kit.timing import DEFAULT_RATE
from engine.kit.words import counted
from nodes.keepsakes import Keepsake, RunCounts, lasting_path
from nodes.messages import Box, Click, Cloud, Detection, Hold, Key, Mask, Pan, Rivals, Select, Track
from nodes.saved import load_arrays, save_arrays
from nodes.track.boxes import Detections, as_detections
from nodes.track.difference import Difference, Totals, difference
from nodes.track.estimate import NO_CLOUD
from nodes.track.history import Observation, Origin
from nodes.track.keepsakes import TARGET_VERSION, IdRecord, keep_target, kept_target
from nodes.track.methods import IgnoredParameters
from nodes.track.outcome import TrackingRecord
from nodes.track.rivals import NO_RIVALS
from nodes.track.settings import BallSettings, CentroidSettings, MultiSettings
from nodes.vision.boxes import fault_of

if TYPE_CHECKING:
    from nodes.track.masked.colours import ColourTargets
    from nodes.track.masked.follower import MaskFollower

_log = logging.getLogger(__name__)

TARGET_FILE = "target.npz"
KEEPING_SECONDS = 5.0
"""How often a chosen target is saved for the case of a restart."""


class Tracked(NamedTuple):
    track: Track
    """The best target."""
    tracks: tuple[Track, ...]
    """One for each target, also while it is lost."""
    cloud: Cloud
    """The particles of all targets."""
    mask: Mask | None
    """What is taken for the target's colours, while the key m has it shown."""
    pan: Pan | None
    """A scene cut; or how the camera moved, if it did, which only the ball and object trackers know."""
    rivals: Rivals
    """What else each target may be, for `hindsight` to choose from."""
    selected: Track | None
    """The best target, if someone chose it."""
    followed: Track | tuple[Track, ...]
    """`track` if there is one target, and otherwise `tracks`."""


class ParticleFilter(Node):
    """Find balls or a patch of colour unaided, or follow a selected object.

    The mask says which colours a ball may have; without one, a basketball's. `detections` are further evidence.
    It takes the controls `Select`, `Click` and `Key`: r resets, m toggles the `mask` output, s saves the target.
    """

    is_quick = True
    kernel_modules = ("nodes.track.particles", "nodes.track.ball.particles", "nodes.track.ball.path")
    # A box that is given for one run takes the place of a selection in the pipeline's file.
    supersedes: ClassVar[dict[str, tuple[str, ...]]] = {"box": ("point", "box_frame")}

    method: Literal["evidence", "ball", "object", "colour", "centroid"] = "evidence"
    """Find balls by colour, or any by how it moves; follow a selection; hold a blob of the mask, or its centroid."""
    box: Annotated[tuple[float, float, float, float], "box"] | None = None
    """Follow the object, or for `ball` the ball, in this box of the first frame: x, y, w, h in pixels."""
    point: tuple[FiniteFloat, FiniteFloat] | None = None
    """In place of `box`: follow the object at this x, y in pixels, as a click does."""
    box_frame: Annotated[int, Field(ge=0)] | None = None
    """The number of the frame that `box` or `point` refers to, if not the first. The object is followed from there."""
    target: Path | None = None
    """Search for the object in this `target.npz`, which the key s saved in an earlier run."""
    targets: Annotated[int, Field(ge=1, le=16)] = BallSettings.targets
    """For `evidence`, `ball` and `colour`: how many to follow at most, of each colour if the mask has several."""
    cues: Path | tuple[Path, ...] = ()
    """Your own `Cue` class, or a list of them: `./file.py:Class` or `package.module:Class`."""
    network: bool = BallSettings.network
    """For `evidence`: let a small network find basketballs of other colours too, unless the mask names a colour."""
    particles: Annotated[int, Field(ge=8, le=20_000)] = BallSettings.particles
    """How many particles for each target."""
    coast: Annotated[float, Field(ge=0, le=10)] = BallSettings.coast
    """Seconds for which an unseen ball is predicted before it is lost."""
    size: Annotated[int, Field(ge=64, le=4096)] = BallSettings.size
    """The longer side of the analysed picture at most; the ball should be 8 pixels across there."""
    gravity: Annotated[float, Field(ge=0, le=2000)] = BallSettings.gravity
    """For balls: the strongest gravity, in radii per second squared. 82 for a basketball, 0 when seen from above."""
    show_mask: bool = False
    """Give the target's colours as the output `mask`, which the overlay tints. The key m toggles it."""
    resample_below: Annotated[float, Field(ge=0, le=1)] = BallSettings.resample_below
    """Resample when the effective sample size falls under this share of the particles."""
    min_speed: Annotated[float, Field(ge=0, le=10_000)] = CentroidSettings.min_speed
    """For `centroid`: the least random speed of a particle, in pixels per frame."""
    max_speed: Annotated[float, Field(ge=0, le=10_000)] = CentroidSettings.max_speed
    """For `centroid`: the greatest random speed of a particle, in pixels per frame."""
    spread: Annotated[float, Field(ge=0.1, le=10_000)] = CentroidSettings.spread
    """For `centroid`: the standard deviation of a particle's distance from the centroid, in pixels."""

    def check(self) -> None:
        if self.min_speed > self.max_speed:
            raise ValueError(f"min_speed ({self.min_speed:g}) is above max_speed ({self.max_speed:g})")
        if self.box and (fault := fault_of(Box(*self.box))):
            raise ValueError(fault)
        if len(given := [name for name in ("box", "point", "target") if getattr(self, name)]) > 1:
            raise ValueError(f"{given[0]} and {given[1]} both say what to follow. Give only one.")
        if self.targets > 1 and (self.method not in ("evidence", "ball", "colour") or given):
            raise ValueError(
                "several targets need method evidence, ball or colour, and no box or saved target. Set targets to 1."
            )

    def check_picture(self, size: tuple[int, int]) -> None:
        if self.box and (fault := fault_of(Box(*self.box), size)):
            raise ValueError(fault)

    def awaits_selection(self) -> bool:
        return self.method == "object" and not (self._given_selection() or self.target)

    def params_for(self, message: Select | Click | Key) -> dict[str, Any] | None:
        unset: dict[str, Any] = {"box": None, "point": None, "box_frame": None}
        if isinstance(message, Select):
            return unset | {"box": [round(side, 1) for side in message.box], "box_frame": message.frame}
        if isinstance(message, Click):
            return unset | {"point": [round(message.x, 1), round(message.y, 1)], "box_frame": message.frame}
        return {"r": unset, "m": {"show_mask": not self.show_mask}}.get(message.key.lower())

    def marks(self) -> list[PictureMark]:
        box = self.box or (self.point and (*self.point, 0, 0))
        return [PictureMark("target", box, self.box_frame)] if box else []

    def open(self) -> None:
        from nodes.track.aligner import Aligner
        from nodes.track.cues.cue import Cue
        from nodes.track.follower import Follower

        names = [self.cues] if isinstance(self.cues, Path) else self.cues
        cues = [load_class(each.name, each.parent, Cue) for each in names]
        self._ids = IdRecord(self.context.keepsake("ids"))
        self._keepsake = self.context.keepsake(TARGET_FILE)
        self._follower = Follower(self, self.context.random, cues, self._ids.start, self.context.live)
        kept = kept_target(self._keepsake)
        selection = self._given_selection()
        is_for_objects = self.method == "object" or bool(self.method != "ball" and (selection or self.target or kept))
        self._ignored = IgnoredParameters(self.context.name)
        self._ignored.check(self, is_for_objects)
        if is_for_objects:
            self._follower.expect_object()
        if is_for_objects or self.context.interactive:
            # A file can wait while the first selection loads its kernels. A camera cannot, so load them now.
            lead = self.context.lead if self.context.interactive else 0.0
            self._follower.expect_selections(is_for_objects or self.context.live, lead)
        self._aligner = Aligner(not all(each.is_aligned for each in self.context.inputs.values()))
        self._outcome = TrackingRecord(RunCounts(self.context.keepsake("frames")))
        self._taken_selection: Select | Click | None = None
        self._has_begun = False
        self._target_path: Path | None = None
        # A slow disk must not hold up the positions.
        self._saver = ThreadPoolExecutor(1)
        self._kept: tuple[int | None, float] = None, -math.inf
        self._latest: Track | None = None
        self._colours: ColourTargets | None = None
        if kept is not None:
            # After a restart, the box parameter refers to a frame that is long past.
            self._taken_selection = selection
            self._has_begun = True
            if kept:
                self._follower.recall(kept)
        elif self.target:
            self._recall(self.target)

    def close(self) -> None:
        self.idle()
        # In the console a file is over before anyone could press Save target.
        if self.context.has_console and not self.context.live and (model := self._follower.model()):
            self._save_target(model)
        self._saver.shutdown()
        self._outcome.counts.save(has_news=True)
        if self._outcome.counts["frames"]:
            self.context.conclude(self._outcome.describe(self._ids.given, self._remedy()))

    def idle(self) -> None:
        self._follower.learn()
        if self._keepsake and (track := self._latest) and track.state == "tracking":
            is_due = track.id != self._kept[0] or abs(track.time - self._kept[1]) >= KEEPING_SECONDS
            if is_due and (model := self._follower.model()):
                self._kept = track.id, track.time
                self._saver.submit(keep_target, self._keepsake, model)

    def on_control(self, message: Select | Click | Hold | Key) -> None:
        if isinstance(message, Hold):
            self._follower.hold(message.frame)
        elif not isinstance(message, Key):
            self._follower.select(message)
        elif (key := message.key.lower()) == "r":
            self._follower.reset()
            self.context.announce("The target is forgotten.")
            if self._keepsake:
                self._saver.submit(keep_target, self._keepsake, None)
        elif key == "m":
            self.show_mask = not self.show_mask
            self.context.adopt(show_mask=self.show_mask)
            shown = (
                f"on: the overlay tints it, and the view {self.context.name}.mask shows it" if self.show_mask else "off"
            )
            self.context.announce(f"The target's mask is {shown}.")
        elif key == "s" and (model := self._follower.model()):
            self._save_target(model)
        elif key == "s":
            _log.warning("There is no target to save. Drag a box or click an object first.")

    def process(self, frame: Frame, mask: Mask | None, detections: Detections | None) -> Tracked:
        self._take_given_selection(frame)
        self._has_begun = True
        usable = as_detections(detections, frame.size)
        observation = Observation(int(frame.index), float(frame.time), frame.picture, mask, usable)
        now = Origin(observation.frame, observation.time)
        origins = _origin_of(self.context, "mask", now), _origin_of(self.context, "detections", now)
        observation = self._aligner.align(observation, *origins, self.size)
        rivals, cloud = self._follow(observation)
        self._ignored.check(self, self._follower.follows_object)
        tracks = rivals.tracks
        self._outcome.add(tracks, self._follower.has_selection)
        best = max(tracks, key=lambda track: (track.state != "lost", track.confidence))
        self._ids.note(self._follower.last_id)
        self._latest = best
        if self._keepsake and self._follower.has_selection and abs(best.time - self._kept[1]) > 2 * KEEPING_SECONDS:
            self.idle()  # An overloaded tracker never gets idle(), so save the target here.
        mask = self._follower.mask(observation) if self.show_mask else None
        selected = best if self._follower.has_selection else None
        return Tracked(best, tracks, cloud, mask, rivals.pan, rivals, selected, tracks if len(tracks) > 1 else best)

    def _given_selection(self) -> Select | Click | None:
        if self.box:
            return Select(Box(*self.box))
        return Click(*self.point) if self.point else None

    def _take_given_selection(self, frame: Frame) -> None:
        selection = self._given_selection()
        if selection and selection != self._taken_selection:
            # One that is given later is a selection like any other: a wrong one is ignored, and ends no run.
            fault = fault_of(selection.box if isinstance(selection, Select) else selection, frame.size)
            if fault and not self._has_begun:
                raise EngineError(fault)
            if frame.index < (self.box_frame or 0):
                return
            self._follower.select(selection)
        self._taken_selection = selection

    def _follow(self, observation: Observation) -> tuple[Rivals, Cloud]:
        """Several coloured objects can touch, so one tracker follows them all, in place of a particle filter each."""
        follower = self._follower
        mask = observation.mask
        rate = self.context.source.rate or DEFAULT_RATE
        is_several = self.targets > 1 or bool(mask and mask.layers)
        if not (self.method == "colour" and mask and is_several) or follower.is_selecting:
            self._colours = None
            return follower.follow(observation, rate)
        from nodes.track.masked.colours import ColourTargets

        self._colours = self._colours or ColourTargets(follower.last_id)
        now = Origin(observation.frame, observation.time)
        tracks = self._colours.follow(now, mask, observation.size, self.targets, self.coast)
        follower.last_id = self._colours.last_id
        return Rivals(tracks, NO_RIVALS, 1 / rate), NO_CLOUD

    def _remedy(self) -> str:
        name = self.context.name
        if self._outcome.counts["selected"]:
            return "Select the object where it is in plain view, with a box that fits it closely."
        if self.method == "object":
            return (
                f'No object was selected. Give its box in the first frame with --set "{name}.box=[X,Y,W,H]", '
                "or drag one in the window or the console (--web)."
            )
        if self.method == "ball":
            return f'If there is a ball, click it, or give its box with --set "{name}.box=[X,Y,W,H]".'
        if self.method == "evidence" and "mask" not in self.context.inputs:
            return "It looks for a basketball, unless something else is selected."
        if self.method == "evidence":
            return (
                "If the ball is no basketball, run the ball pipeline, or name its colour, as with "
                "--set mask.colour=yellow. For any other object, run the track pipeline."
            )
        return "Name the object's colour, as with --set mask.colour=green. The key m shows what the mask marks."

    def _recall(self, path: Path) -> None:
        try:
            self._follower.recall(load_arrays(path, TARGET_VERSION, "a saved target"))
        except ValueError as error:
            raise EngineError(f"cannot use the target {path}: {error}. Press s in a run to save one.") from error

    def _save_target(self, model: dict[str, np.ndarray]) -> None:
        self._target_path = self._target_path or self.context.path(TARGET_FILE)
        self._saver.submit(self._save, self._target_path, model)

    def _save(self, path: Path, model: dict[str, np.ndarray]) -> None:
        try:
            save_arrays(path, TARGET_VERSION, model)
        except OSError as error:
            _log.warning("The target was not saved to %s: %s.", path, error.strerror)
        else:
            setting = shlex.quote(f"{self.context.name}.target={path.absolute()}")
            _log.info("Saved the target. Start from it with --set %s", setting)


class MultiTracker(Node):
    """Give each detected object an id, a steady label and a velocity. With frames, follow it between detections.

    A `mask` may take the place of `detections`. Its blobs are then the objects, and are split where objects touch.
    """

    is_quick = True
    kernel_modules = ("nodes.track.multi.tracker",)
    read_at_start = ("size",)

    threshold: Annotated[float, Field(gt=0, le=1)] = MultiSettings.threshold
    """The score that a detection needs to begin a track. Weaker ones only keep tracks going. Blobs have none."""
    coast: Annotated[float, Field(ge=0, le=60)] = MultiSettings.coast
    """Seconds for which an object that the detector misses is predicted, and keeps its id."""
    size: Annotated[int, Field(ge=64, le=4096)] = MultiSettings.size
    """The longer side of the picture in which objects are followed, at most."""
    count: Annotated[int, Field(ge=1, le=500)] | None = None
    """With a `mask`: the number of animals, if none ever leaves. They then keep their ids. It is for each colour."""

    def open(self) -> None:
        from nodes.track.aligner import Inbox
        from nodes.track.multi import tracker

        wiring = self.context.inputs
        if "mask" in wiring and "detections" in wiring:
            raise EngineError("it follows either detections or a mask. Connect only one of them.")
        self._check_count("detections" in wiring)
        is_late = "detections" in wiring and not wiring["detections"].is_aligned
        if "frame" in wiring:
            Picture.warm_up()
            if self.context.live and not is_late and "mask" not in wiring:
                _log.info("Frames wait for the detector. To spare them, give detections as {from: NODE, take: fresh}.")
        tracker.warm_up()
        self._settings = MultiSettings(size=self.size)
        self._ids = IdRecord(self.context.keepsake("ids"))
        self._tracker = tracker.MultiObjectTracker(self._settings, is_late, self._ids.start)
        self._inbox: Inbox[Sequence[Detection]] = Inbox()
        self._masks = self._open_masks() if "mask" in wiring else None

    def process(
        self, detections: tuple[Detection, ...] | list[Detection] | None, frame: Frame | None, mask: Mask | None = None
    ) -> tuple[Track, ...]:
        """`detections` is `None` if the detector did not run on this frame, and empty if it found nothing."""
        now = Origin(self.context.stamp.frame, self.context.stamp.time)
        size = self.context.stamp.width, self.context.stamp.height
        if mask or self._masks:
            self._masks = self._masks or self._open_masks()
            return self._masks.follow(now, mask, frame.picture if frame else None, size, self.count, self.coast)
        self._check_count(detections is not None)
        self._settings.threshold = self.threshold
        self._settings.coast = self.coast
        found, origin = self._inbox.due(detections, _origin_of(self.context, "detections", now), now) or (None, now)
        taken = None if origin == now else origin.time
        tracks = self._tracker.update(now, frame.picture if frame else None, found, taken, size)
        self._ids.note(self._tracker.last_id)
        return tracks

    def close(self) -> None:
        if self._masks:
            self.context.conclude(self._masks.finding())
            return
        count = self._ids.given
        advice = f"No detection scored {self.threshold:g}: lower {self.context.name}.threshold, or try another model."
        self.context.conclude(f"{counted(count, 'track')}." if count else f"nothing was tracked. {advice}")

    def _check_count(self, has_detections: bool) -> None:
        if self.count and has_detections:
            raise Refused(f"count needs a mask, as in the motion pipeline. Remove {self.context.name}.count.")

    def _open_masks(self) -> "MaskFollower":
        from nodes.track.masked.follower import MaskFollower

        return MaskFollower(self._ids, Keepsake(self.context.keepsake("animals")))


def _origin_of(context: Context, port: str, now: Origin) -> Origin:
    stamp = context.stamp_of(port)
    return now if stamp == context.stamp else Origin(stamp.frame, stamp.time)


class TrackDifference(Node):
    """Say how far a track differs from a reference: on each frame, and in a report at the end."""

    only_writes_files = True
    is_quick = True

    file: Annotated[str, Field(min_length=1)] = "difference.json"
    """The report's name in the output folder."""

    def open(self) -> None:
        self._path = lasting_path(self.context, self.file)
        self._counts = RunCounts(self.context.keepsake("totals"))
        self._totals = Totals(self._counts)

    def process(self, reference: Track, other: Track) -> Difference:
        found = difference(reference, other)
        self._totals.add(found)
        self._counts.save()
        return found

    def close(self) -> None:
        self._counts.save(has_news=True)
        report = self._totals.report()
        write_whole(self._path, f"{json.dumps(report, indent=2)}\n".encode())
        if report["mean_iou"] is not None:
            line = "The tracks agree in {agreed} of the reference's {tracked} tracked frames"
            self.context.conclude(
                f"{line}; mean IoU {{mean_iou}}, mean distance {{mean_distance}} px.".format(**report)
            )

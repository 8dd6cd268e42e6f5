"""The `particle_filter` node."""

import logging
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from engine import EngineError, Frame, Node
from nodes.messages import Box, Cloud, Mask, Select, Track
from nodes.track.boxes import Detections, as_detections, fault_of
from nodes.track.history import Shot

_log = logging.getLogger(__name__)


class Tracked(NamedTuple):
    track: Track
    """The best target."""
    tracks: tuple[Track, ...]
    """One for each target, also while it is lost."""
    cloud: Cloud
    """The particles of all targets."""


class ParticleFilter(Node):
    """Find balls unaided, or follow the object in a box.

    The mask says which colours a ball may have; without one, a basketball's. `detections` are further evidence.
    """

    method: Literal["evidence", "object", "centroid"] = "evidence"
    """Find balls by the picture, follow only what a box names, or follow the centroid of the mask's largest blob."""
    box: tuple[float, float, float, float] | None = None
    """Follow the object in this box of the first frame, whatever the method: x, y, w, h in pixels."""
    targets: Annotated[int, Field(ge=1, le=16)] = 1
    """For `evidence`: how many balls to follow at most."""
    cues: Path | tuple[Path, ...] = ()
    """Your own `Cue` class, or a list of them: `./file.py:Class` or `package.module:Class`."""
    selectors: tuple[str, ...] = ("window",)
    """Nodes that may send a selection. With one in the pipeline, recent frames are kept to start from."""
    particles: Annotated[int, Field(ge=8, le=20_000)] = 256
    """How many particles for each target."""
    coast: Annotated[float, Field(ge=0, le=10)] = 0.5
    """Seconds for which an unseen ball is predicted before it is lost."""
    size: Annotated[int, Field(ge=64, le=4096)] = 640
    """The longer side of the analysed picture at most; the ball should be 8 pixels across there."""
    gravity: Annotated[float, Field(ge=0, le=2000)] = 82.0
    """The strongest gravity, in ball radii per second squared: 82 for a basketball, 0 when seen from above."""
    resample_below: Annotated[float, Field(ge=0, le=1)] = 0.5
    """Resample when the effective sample size falls under this share of the particles."""
    min_speed: Annotated[float, Field(ge=0, le=10_000)] = 3.0
    """For `centroid`: the least random speed of a particle, in pixels per frame."""
    max_speed: Annotated[float, Field(ge=0, le=10_000)] = 6.0
    """For `centroid`: the greatest random speed of a particle, in pixels per frame."""
    spread: Annotated[float, Field(ge=0.1, le=10_000)] = 20.0
    """For `centroid`: the standard deviation of a particle's distance from the centroid, in pixels."""

    def check(self) -> None:
        if self.min_speed > self.max_speed:
            raise ValueError(f"min_speed ({self.min_speed:g}) is above max_speed ({self.max_speed:g})")
        if self.box and (fault := fault_of(Box(*self.box))):
            raise ValueError(fault)
        if self.targets > 1 and (self.method != "evidence" or self.box):
            raise ValueError("several targets need method evidence and no box. Set targets to 1.")

    def open(self) -> None:
        from nodes.track.cues.loading import CueError, load_cue
        from nodes.track.follower import Follower

        try:
            cues = [load_cue(name) for name in ([self.cues] if isinstance(self.cues, Path) else self.cues)]
        except CueError as error:
            raise EngineError(f"cues: {error}") from error
        selectable = self.method == "object" or bool(self.box) or not self.context.peers.isdisjoint(self.selectors)
        self._follower = Follower(self, self.context.random, cues, selectable)
        self._given_box: object = None
        self._selection: Select | None = None

    def on_control(self, message: Select) -> None:
        self._selection = message

    def process(self, frame: Frame, mask: Mask | None, detections: Detections | None) -> Tracked:
        if self.box and self.box != self._given_box:
            if fault := fault_of(Box(*self.box), frame.size):
                raise EngineError(fault)
            self._follower.select(Select(Box(*self.box)))
        if self._selection:
            if fault := fault_of(self._selection.box, frame.size):
                _log.warning("The selection is ignored: %s", fault)
            else:
                self._follower.select(self._selection)
        self._given_box, self._selection = self.box, None
        shot = Shot(int(frame.index), float(frame.time), frame.image, mask, as_detections(detections))
        tracks, cloud = self._follower.follow(shot, self.context.source.rate or 30)
        best = max(tracks, key=lambda track: (track.state != "lost", track.confidence))
        return Tracked(best, tracks, cloud)

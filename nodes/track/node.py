"""The `particle_filter` node."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from engine import Frame, Node
from nodes.messages import Cloud, Mask, Track
from nodes.track.estimate import Estimate, Tracker

# Seconds. Motion is not predicted over a longer gap, and a shorter step is a fault of the timestamps.
LONGEST_STEP, SHORTEST_STEP = 1.0, 1e-4


class Tracked(NamedTuple):
    track: Track
    """The best target."""
    tracks: tuple[Track, ...]
    """One for each target, also while it is lost."""
    cloud: Cloud


class ParticleFilter(Node):
    """Find a ball unaided and follow it. The mask says which colours it may have; without one, a basketball's."""

    method: Literal["evidence", "centroid"] = "evidence"
    """Weigh particles by the picture under them, or only by their distance from the mask's largest blob."""
    particles: Annotated[int, Field(ge=8, le=20_000)] = 256
    """How many particles."""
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

    def open(self) -> None:
        self._warm_up()
        self._tracker = self._new_tracker(self.context.random)
        self._setup: object = None
        self._last: Track | None = None
        self._ids = 0

    def process(self, frame: Frame, mask: Mask | None) -> Tracked:
        step = frame.time - self._last.time if self._last else 0.0
        setup = frame.size, self.size, self.method
        if setup != self._setup or step > LONGEST_STEP:
            self._tracker, self._setup, self._last = self._new_tracker(self.context.random), setup, None
        if not SHORTEST_STEP <= step <= LONGEST_STEP:
            step = 1 / (self.context.source.rate or 30)
        estimate = self._tracker.update(frame.image, mask, float(step))
        if estimate.box and (estimate.jumped or self._last is None or self._last.state == "lost"):
            self._ids += 1
        self._last = track = _row(frame, estimate, self._ids)
        return Tracked(track, (track,), estimate.cloud)

    def _new_tracker(self, random: np.random.Generator) -> Tracker:
        if self.method == "centroid":
            from nodes.track.centroid import CentroidTracker

            return CentroidTracker(self, random)
        from nodes.track.tracker import BallTracker

        return BallTracker(self, random)

    def _warm_up(self) -> None:
        """Follow a disc for a few frames, which takes every compiled loop through its first call."""
        tracker = self._new_tracker(np.random.default_rng(0))
        y, x = np.mgrid[:96, :128]
        for centre in range(20, 90, 12):
            disc = np.hypot(x - centre, y - 48) < 8
            image = np.where(disc[..., None], (20, 70, 200), (120, 120, 120)).astype(np.uint8)
            tracker.update(image, None, 1 / 30)


def _row(frame: Frame, estimate: Estimate, identity: int) -> Track:
    index, time = int(frame.index), round(float(frame.time), 6)
    if estimate.box is None:
        return Track(index, time, estimate.state)
    # Adding zero turns -0.0 into 0.0.
    x, y, w, h, vx, vy = (round(value, 1) + 0.0 for value in (*estimate.box, *estimate.velocity))
    return Track(index, time, estimate.state, x, y, w, h, round(estimate.confidence, 3), vx, vy, identity)

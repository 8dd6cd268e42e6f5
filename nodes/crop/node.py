"""The `crop_scorer`, `main_subject` and `reframe` nodes."""

import math
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from engine import Frame, Node
from nodes.crop.aspect import parse_aspect
from nodes.keepsakes import RunCounts
from nodes.messages import Box, Detection, Framing, Track, Views, Window
from nodes.vision.boxes import holds

DEFAULT_ASPECTS = ("9:16", "4:5", "1:1", "4:3", "16:9", "21:9")
_MAX_MISSING_SHARE = 0.2
"""If more of the frames have no subject, the summary says how to select one."""
_MAX_OUTSIDE_SHARE = 0.02
"""If the subject is outside the window in more of them, the summary says so."""
_NO_SUBJECT = ""


class CropScorer(Node):
    """Score the composition of windows that keep the tracked subject in view, a few times a second and at each cut.

    The windows have several shapes, of which `reframe` reads the one nearest to its own.
    """

    read_at_start = ("aspects", "model", "backbone")

    aspects: Annotated[tuple[str | float, ...], Field(min_length=1, max_length=16)] = DEFAULT_ASPECTS
    """The windows' shapes."""
    rate: Annotated[float, Field(gt=0, le=240)] = 3.0
    """How many frames to score in each second of video."""
    windows: Annotated[int, Field(ge=2, le=1000)] = 21
    """How many places to try for each shape."""
    model: Path | None = None
    """A model from `engine crop train`; unset, the shipped one."""
    backbone: Path | None = None
    """A folder with the backbone, for use offline; unset, it is downloaded on first use."""

    def check(self) -> None:
        for aspect in self.aspects:
            parse_aspect(aspect)

    def open(self) -> None:
        from nodes.crop.scorer import ViewScorer
        from nodes.vision.black_bars import BlackBars
        from nodes.vision.cuts import CutDetector

        self._scorer = ViewScorer(self.model, self.backbone)
        self._aspects = [parse_aspect(aspect) for aspect in self.aspects]
        self._cuts = CutDetector()
        self._bars = BlackBars()
        self._scored_at = -math.inf

    def process(self, frame: Frame, track: Track | None) -> Views | None:
        from nodes.crop.reframe_windows import candidates, pixels_of, window_size

        begins_shot = self._cuts.begins_shot(frame.picture)
        if not begins_shot and 0 <= frame.time - self._scored_at < 1 / self.rate - 1e-6:
            return None
        self._scored_at = frame.time
        area = self._bars.picture_area(frame.image, frame.time, begins_shot)
        size = int(area.w), int(area.h)
        origin = np.array([area.x, area.y, 0, 0])
        subject = np.array(tuple(track.box)) - origin if track and track.box else None
        shapes = [window_size(size, aspect) for aspect in self._aspects]
        boxes = np.vstack([candidates(size, shape, subject, self.windows) for shape in shapes])
        return Views(frame.time, boxes + origin, np.asarray(self._scorer.score(pixels_of(frame.image, area), boxes)))


class Chosen(NamedTuple):
    track: Track
    """The subject, which is lost while there is none."""
    framing: Framing
    tracks: tuple[Track, ...]
    """The subject alone, for nodes that take several."""


class MainSubject(Node):
    """Choose a video's subject: a selection, a ball in play and its player, or the main person, animal or vehicle.

    `things` come from `multi_tracker`, and `ball` and `selected` from `particle_filter`. The first two may look ahead.
    `frame` should then look as far, so that the choice rests on the present shot alone. With `detections`
    that look ahead, the track has the detector's own boxes, which suit a cut-out better than smoothed ones.
    """

    read_at_start = ("play",)

    play: bool = True
    """Whether a ball in play comes before everyone."""

    def open(self) -> None:
        from nodes.crop.director import Director
        from nodes.segment import solve
        from nodes.vision.cuts_ahead import CutsAhead

        has_things = "things" in self.context.inputs or not self.context.inputs
        if has_things:
            solve.warm_up()
        self._director = Director(has_things, self.play)
        self._cuts = CutsAhead()
        self._frames_by_kind = RunCounts(self.context.keepsake("kinds"))

    def process(
        self,
        frame: Frame,
        things: tuple[Track, ...] | None,
        ball: Track | None,
        selected: Track | None,
        detections: tuple[Detection, ...] | None,
    ) -> Chosen:
        from nodes.crop.opening import FrameTracks

        balls = {stamp.frame: each for stamp, each in self.context.ahead("ball")}
        pictures = {stamp.frame: each.picture for stamp, each in self.context.ahead("frame") if each}
        found = {stamp.frame: each for stamp, each in self.context.ahead("detections")}
        cut = self._cuts.begins_shot(frame.index, frame.picture, pictures.items())
        later = [
            FrameTracks(
                stamp.time, each or (), balls.get(stamp.frame), pictures.get(stamp.frame), found.get(stamp.frame) or ()
            )
            for stamp, each in self.context.ahead("things")
            if stamp.frame < self._cuts.next_cut
        ]
        now = FrameTracks(frame.time, things or (), ball, frame.picture, detections or ())
        track, framing = self._director.direct([now, *later], selected, cut)
        kind = track.label or ("selection" if selected else "ball") if track and track.box else _NO_SUBJECT
        self._frames_by_kind[kind] += 1
        self._frames_by_kind.save()
        track = track or Track(frame.index, round(frame.time, 6), "lost")
        return Chosen(track, framing, (track,))

    def close(self) -> None:
        self._frames_by_kind.save(has_news=True)
        total = self._frames_by_kind.total()
        missing = self._frames_by_kind.pop(_NO_SUBJECT, 0)
        found = ", ".join(f"{kind} in {count / total:.0%}" for kind, count in self._frames_by_kind.most_common(3))
        advice = "Drag a box round the subject, or give it as tracker.box." * (missing > _MAX_MISSING_SHARE * total)
        if total:
            self.context.conclude(f"{found} of the frames. {advice}".strip() if found else f"none was found. {advice}")


class Reframed(NamedTuple):
    frame: Frame
    """What the camera sees."""
    window: Window
    """Where that lies in the input."""


class Reframe(Node):
    """Follow the subject with a virtual camera that holds still when it can, pans when it must and jumps at a cut.

    `views` from `crop_scorer` say how to compose a subject at rest, and where to go when it is lost. A `framing` from
    `main_subject` takes the place of `track`. If that looks ahead, the camera sets off in time, and jumps only at cuts.
    """

    moves_pixels = True
    read_at_start = ("aspect", "height", "least_side")

    aspect: str | float = "9:16"
    """The output's shape: 9:16, 9x16, 9/16 or 0.5625."""
    height: Annotated[int, Field(ge=16, le=8192)] | None = None
    """The output's height in pixels; unset, that of the window in the first frame."""
    least_side: Annotated[int, Field(ge=0, le=4320)] = 0
    """With no `height`, enlarge the output until its shorter side has this many pixels."""
    slack: Annotated[float, Field(ge=0, le=1)] = 0.45
    """How far the subject may stray before the camera moves, as a share of the way to the window's edge."""
    lead: Annotated[float, Field(ge=0, le=2)] = 0.2
    """Aim at where the subject will be in this many seconds."""
    acceleration: Annotated[float, Field(ge=0.01, le=1000)] = 6.0
    """The most that the camera accelerates, in picture widths (heights, if it tilts) per second squared."""
    patience: Annotated[float, Field(ge=0, le=3600)] = 1.5
    """Seconds to wait for a lost subject before easing home."""
    rejoin: Literal["jump", "pan"] = "jump"
    """How to reach a subject that is found outside the window."""
    keep_bars: bool = False
    """Treat baked-in black bars as part of the picture. Otherwise the window stays between them."""

    def check(self) -> None:
        parse_aspect(self.aspect)

    def open(self) -> None:
        from nodes.crop.reframer import Reframer
        from nodes.vision.cuts import CutDetector

        self._reframer = Reframer(self, parse_aspect(self.aspect), self.height, self.least_side)
        self._cuts = CutDetector()
        self._counts = RunCounts(self.context.keepsake("counts"))
        self._sees_ahead = "framing" in self.context.inputs and self.context.inputs["framing"].ahead > 0

    def process(self, frame: Frame, track: Track | None, views: Views | None, framing: Framing | None) -> Reframed:
        if framing is None:
            boxes = (track.box,) if track and track.box else ()
            framing = Framing(boxes, bool(track and track.state == "tracking"), self._cuts.begins_shot(frame.picture))
        later = [(stamp.time, each) for stamp, each in self.context.ahead("framing")] if self._sees_ahead else None
        image, window = self._reframer.reframe(frame.picture, frame.time, framing, views, later)
        if framing.boxes and framing.is_seen and holds(Box(0, 0, *frame.size), middle := framing.boxes[0].centre):
            self._counts["seen"] += 1
            self._counts["outside"] += not holds(Box(window.x, window.y, window.w, window.h), middle)
            self._counts.save()
        return Reframed(frame.with_image(image), window)

    def close(self) -> None:
        self._counts.save(has_news=True)
        outside = self._counts["outside"]
        seen = self._counts["seen"]
        if outside > _MAX_OUTSIDE_SHARE * seen:
            advice = f"Raise {self.context.name}.acceleration, or choose a wider aspect."
            self.context.conclude(f"the subject was out of the picture in {outside} of {seen} frames. {advice}")

"""The `crop_scorer` and `reframe` nodes."""

import math
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from engine import Frame, Node
from nodes.crop.aspect import parse_aspect
from nodes.messages import Track, Views, Window

USUAL_ASPECTS = ("9:16", "4:5", "1:1", "4:3", "16:9", "21:9")


class CropScorer(Node):
    """Score the composition of windows that keep the tracked subject in view, a few times a second and at each cut.

    The windows have several shapes, of which `reframe` reads the one nearest to its own.
    """

    read_at_start = ("aspects", "model", "backbone")

    aspects: Annotated[tuple[str | float, ...], Field(min_length=1, max_length=16)] = USUAL_ASPECTS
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
        from nodes.crop.camera_cuts import CutFinder
        from nodes.crop.scorer import Scorer

        self._scorer = Scorer(self.model, self.backbone)
        self._aspects = [parse_aspect(aspect) for aspect in self.aspects]
        self._cuts = CutFinder()
        self._scored_at = -math.inf

    def process(self, frame: Frame, track: Track | None) -> Views | None:
        from nodes.crop.reframe_windows import candidates, window_size

        if not self._cuts.is_cut(frame.image) and 0 <= frame.time - self._scored_at < 1 / self.rate - 1e-6:
            return None
        self._scored_at = frame.time
        subject = np.array(tuple(track.box)) if track and track.box else None
        shapes = [window_size(frame.size, aspect) for aspect in self._aspects]
        boxes = np.vstack([candidates(frame.size, shape, subject, self.windows) for shape in shapes])
        return Views(frame.time, boxes, np.asarray(self._scorer.score(frame.image, boxes)))


class Reframed(NamedTuple):
    frame: Frame
    """What the camera sees."""
    window: Window
    """Where that lies in the input."""


class Reframe(Node):
    """Follow the subject with a virtual camera that holds still when it can, pans when it must and jumps at a cut.

    `views` from `crop_scorer` say how to compose a subject at rest, and where to go when it is lost.
    """

    moves_pixels = True
    read_at_start = ("aspect", "height")

    aspect: str | float = "9:16"
    """The output's shape: 9:16, 9x16, 9/16 or 0.5625."""
    height: Annotated[int, Field(ge=16, le=8192)] | None = None
    """The output's height in pixels; unset, that of the window in the first frame."""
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

    def check(self) -> None:
        parse_aspect(self.aspect)

    def open(self) -> None:
        from nodes.crop.reframer import Reframer

        self._reframer = Reframer(self, parse_aspect(self.aspect), self.height)

    def process(self, frame: Frame, track: Track | None, views: Views | None) -> Reframed:
        image, window = self._reframer.reframe(frame.image, frame.time, track, views)
        return Reframed(frame.with_image(image), window)

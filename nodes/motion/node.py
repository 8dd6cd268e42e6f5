"""The `background` node."""

import logging
import math
from typing import Annotated

import numpy as np
from pydantic import Field

from engine import Frame, Node
from engine.kit.picture import Picture
from nodes.messages import Box, Foreground
from nodes.motion.settings import BackgroundSettings
from nodes.shapes import Corners, Shapes, check_polygons, given_shapes

_log = logging.getLogger(__name__)


class Background(Node):
    """Mark whatever differs from the empty scene before a fixed camera. It learns that scene and its threshold."""

    kernel_modules = ("nodes.motion.kernels", "nodes.vision.camera_motion")
    read_at_start = ("size", "survey")

    regions: Annotated[Shapes, "regions"] = None
    """Look only within these polygons: names to three or more `[x, y]`, in fractions of the picture."""
    size: Annotated[int, Field(ge=64, le=4096)] = 800
    """Reduce the picture by a whole factor, to a longer side of at most this. An animal needs 5 pixels there."""
    survey: bool = True
    """In lossless mode, first sample the whole of a file, so that resting animals are known from the first frame."""

    def check(self) -> None:
        check_polygons(self.regions, "region")

    def open(self) -> None:
        from nodes.motion import kernels
        from nodes.motion.model import BackgroundModel
        from nodes.motion.steadiness import SteadinessCheck
        from nodes.video.survey import survey

        Picture.warm_up()
        kernels.warm_up()
        SteadinessCheck.warm_up()
        self._steadiness: SteadinessCheck | None = SteadinessCheck()
        self._settings = BackgroundSettings()
        pictures = survey(self.context.source, self._settings.samples) if self.survey and not self.context.live else ()
        samples = [self._reduced(picture) for picture in pictures]
        self._expected_first = samples[0] if samples else None
        self._model = BackgroundModel(self._settings)
        if samples:
            self._model.start(samples, 0.0, self._polygons())

    def process(self, frame: Frame) -> Foreground:
        image = self._reduced(frame.picture)
        if self._expected_first is not None:
            self._check_survey(image, self._expected_first)
        if self._steadiness and self._steadiness.keeps_moving(frame.picture, frame.time):
            self._steadiness = None
            _log.warning(
                "The camera is moving, so parts of the scene may be taken for objects. "
                "Fix it in place, or use a detector, as the count pipeline does."
            )
        pixels, contrast = self._model.subtract(image, frame.time, self._polygons())
        return Foreground(pixels, Box(0, 0, *frame.size), contrast=contrast)

    def _polygons(self) -> list[Corners]:
        return list(given_shapes(self.regions).values())

    def _reduced(self, picture: Picture) -> np.ndarray:
        longer_side = max(picture.size)
        return picture.reduced(longer_side // math.ceil(longer_side / self.size))

    def _check_survey(self, first: np.ndarray, expected: np.ndarray) -> None:
        """The survey is of no use if a node before this one has changed the picture."""

        from nodes.motion.model import BackgroundModel

        if not np.array_equal(first, expected):
            _log.info("The frames are not the file's own, so the background is learned as they come.")
            self._model = BackgroundModel(self._settings)
        self._expected_first = None

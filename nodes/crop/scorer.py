"""Scoring windows of an image, and finding its best crop."""

import math
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from engine.kit.errors import Refused
from nodes.crop.features import describe, squeeze
from nodes.crop.model import load_model
from nodes.crop.windows import candidates, consensus, to_corners
from nodes.vision.backbone import Backbone

if TYPE_CHECKING:
    from nodes.crop.protected import Protected


class ViewScorer:
    """`model` is a file from training, and `backbone` a folder with the backbone's weights. Raises `Refused`."""

    def __init__(self, model: Path | None = None, backbone: Path | None = None) -> None:
        self._model = load_model(model)
        self._backbone = Backbone(backbone)

    def score(self, image: np.ndarray, boxes: ArrayLike) -> np.ndarray:
        """A score for each (x, y, w, h), which does not depend on the other boxes. Higher is better."""
        square = squeeze(image)
        height, width = image.shape[:2]
        return self._model.score(describe(square, self._backbone), to_corners(boxes, width, height), width / height)

    def best(
        self, image: np.ndarray, aspect: float | None = None, protected: "Protected | None" = None
    ) -> tuple[int, int, int, int]:
        """The best (x, y, w, h) in whole pixels.

        Args:
            aspect: The crop's width over its height, or `None` for any shape.
            protected: The regions that must not be cut.
        """
        if aspect is not None and not (isinstance(aspect, Real) and 0 < aspect < math.inf):
            raise Refused(f"an aspect is a positive number, width over height, not {aspect!r}.")
        square = squeeze(image)
        height, width = image.shape[:2]
        windows = candidates(None if aspect is None else min(max(aspect * height / width, 1 / width), height))
        windows = protected.least_harmful(windows) if protected else windows
        sized = to_corners(np.hstack([windows[:, :2], windows[:, 2:] - windows[:, :2]]), 1, 1)
        x0, y0, x1, y1 = consensus(windows, self._model.score(describe(square, self._backbone), sized, width / height))
        w = max(round((x1 - x0) * width), 1)
        h = max(round((y1 - y0) * height), 1)
        return min(round(x0 * width), width - w), min(round(y0 * height), height - h), w, h

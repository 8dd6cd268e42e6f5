"""Scoring crops of a picture, and reframing video with them."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike

    from nodes.crop.scorer import ViewScorer

__all__ = ["best_crop", "score_crops"]


def score_crops(image: "np.ndarray", boxes: "ArrayLike", model: Path | None = None) -> "np.ndarray":
    """A score for each box. Higher is better composed.

    Args:
        image: A BGR or grey image.
        boxes: Rows of (x, y, w, h) in pixels.
        model: A file from `engine crop train`. The default is the shipped model.
    """
    return _scorer(model).score(image, boxes)


def best_crop(image: "np.ndarray", aspect: float | None = None, model: Path | None = None) -> tuple[int, int, int, int]:
    """The best (x, y, w, h) in pixels.

    Args:
        image: A BGR or grey image.
        aspect: The crop's width over its height. The default allows any shape.
        model: A file from `engine crop train`. The default is the shipped model.
    """
    return _scorer(model).best(image, aspect)


def _scorer(model: Path | None) -> "ViewScorer":
    # A model that was trained again under the same name must be read again.
    return _load(model, Path(model).stat().st_mtime_ns if model and Path(model).is_file() else 0)


@lru_cache(maxsize=4)
def _load(model: Path | None, _changed: int) -> "ViewScorer":
    from nodes.crop.scorer import ViewScorer

    return ViewScorer(model)

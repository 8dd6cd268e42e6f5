"""Low-resolution copies of images, made by the recipes of the super-resolution literature."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    import numpy as np

    from nodes.degrade.recipe import Recipe


def degrade(image: np.ndarray, recipe: str | Path | Recipe, scale: int, seed: int = 0) -> np.ndarray:
    """An 8-bit copy of a grey, BGR or BGRA image, `scale` times smaller. The same seed gives the same bytes."""
    # Imported here so that listing the commands does not load OpenCV and Numba.
    from nodes.degrade.apply import apply
    from nodes.degrade.draw import draw

    return apply(image, draw(recipe, scale, seed), scale, seed)

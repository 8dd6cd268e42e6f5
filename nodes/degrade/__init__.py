"""Low-resolution copies of images, made by the recipes of the super-resolution literature."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    import numpy as np

    from nodes.degrade.recipe import Recipe
    from nodes.degrade.seeds import Seed


def degrade(image: np.ndarray, recipe: str | Path | Recipe, scale: int, seed: Seed = None) -> np.ndarray:
    """An 8-bit low-resolution copy of an image.

    Args:
        image: A grey, BGR or BGRA array.
        recipe: A shipped recipe's name, a recipe file, or a loaded `Recipe`.
        scale: How many times smaller the copy is.
        seed: The same integer gives the same bytes. With none, or with a NumPy `Generator`, each call draws anew.
    """
    # Imported here so that listing the commands does not load OpenCV and Numba.
    from nodes.degrade.apply import apply
    from nodes.degrade.draw import draw
    from nodes.degrade.seeds import as_integer

    number = as_integer(seed)
    return apply(image, draw(recipe, scale, number), scale, number)

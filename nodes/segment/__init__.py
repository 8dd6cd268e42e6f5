"""Cut an object out of a picture, given a box around it.

mask = grabcut(cv2.imread("photo.jpg"), (120, 40, 300, 420))
"""

from collections.abc import Iterable

import numpy as np

from nodes.segment.inputs import BACKGROUND, OBJECT, UNMARKED, as_bgr
from nodes.segment.settings import Settings

__all__ = ["BACKGROUND", "OBJECT", "UNMARKED", "Settings", "grabcut"]


def grabcut(
    image: np.ndarray,
    box: Iterable[float],
    strokes: np.ndarray | None = None,
    *,
    components: int = Settings.components,
    gamma: float = Settings.gamma,
    iterations: int = Settings.iterations,
) -> np.ndarray:
    """The object in a box, as a bool mask of the image's size. Bad input raises `ValueError`.

    Args:
        image: A grey, BGR or BGRA array.
        box: (x, y, w, h) around the object, in pixels.
        strokes: An array of the image's size that holds `UNMARKED`, `OBJECT` or `BACKGROUND`. Every marked pixel is
            obeyed.
        components: Gaussians in each of the two colour models.
        gamma: The weight of smoothness. A lower one keeps finer detail, and more specks.
        iterations: The most rounds of fitting and cutting.
    """
    from nodes.segment.solve import solve  # Importing Numba takes a second.

    return solve(as_bgr(image), box, strokes, Settings(components=components, gamma=gamma, iterations=iterations))

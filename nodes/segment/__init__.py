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
    """The object in `box` (x, y, w, h) as a bool mask of the image's size. Bad input raises `ValueError`.

    `strokes` has the image's size and holds `UNMARKED`, `OBJECT` or `BACKGROUND`; every marked pixel is obeyed.
    """
    from nodes.segment.solve import solve  # Importing Numba takes a second.

    return solve(as_bgr(image), box, strokes, Settings(components=components, gamma=gamma, iterations=iterations))

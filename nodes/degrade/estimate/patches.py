"""The patches that kernel estimation learns from: the image's strongest edges, at its own size and at half."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

KERNEL_SIDE = 13
"""Pixels, as in KernelGAN."""
PATCH_SIDE = 7
"""The side in pixels of the patches that the discriminator sees."""
SOURCE_SIDE = 2 * (PATCH_SIDE - 1) + KERNEL_SIDE
"""The side of the area that one patch of the halved image depends on."""
MIN_SIDE = 128
"""Pixels. A smaller image has too few patches."""
TRIM = 10
"""Pixels that are ignored at each border. Frames and resampling make edges there that the lens did not."""
EDGE_SHARE = 0.05
"""The share of the image, by steepest slope, that patches are drawn from."""
TYPICAL_BLUR = 1.2
"""Pixels: the standard deviation of a typical kernel."""
# Grey levels per pixel. Below this the best edges are no stronger than rounding.
MIN_SLOPE = 1.0


class Patches:
    """Draws patches of a BGR image, as rows of grey levels. Raises ValueError if it is too small or flat."""

    def __init__(self, image: np.ndarray, name: str, seed: int) -> None:
        height, width = image.shape[:2]
        if min(height, width) < MIN_SIDE:
            raise ValueError(
                f"'{name}' is too small to show its blur: {width}x{height} px. "
                f"Use an image of at least {MIN_SIDE} px on each side."
            )
        kept = image[TRIM : height - TRIM - height % 2, TRIM : width - TRIM - width % 2]
        grey = cv2.cvtColor(kept.astype(np.float32), cv2.COLOR_BGR2GRAY)
        slope = _slope(grey)
        # Blurred by a typical amount, so that both sizes choose the same kind of edge.
        blurred = cv2.GaussianBlur(grey, (0, 0), TYPICAL_BLUR)
        half = _slope(cv2.resize(blurred, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        self._random = np.random.default_rng(seed)
        self._small = sliding_window_view(grey, (PATCH_SIDE, PATCH_SIDE))
        self._large = sliding_window_view(grey, (SOURCE_SIDE, SOURCE_SIDE))
        self._small_corners = _strongest(slope, PATCH_SIDE // 2)
        self._large_corners = 2 * _strongest(half, SOURCE_SIDE // 4 + 1) + 2
        rows, columns = self._small_corners.T + PATCH_SIDE // 2
        if slope[rows, columns].mean() < MIN_SLOPE:
            raise ValueError(f"'{name}' is too flat to show its blur. Use an image with edges that are in focus.")

    def real(self, count: int) -> np.ndarray:
        return self._draw(self._small, self._small_corners, count)

    def sources(self, count: int) -> np.ndarray:
        """Larger patches, which a kernel halves to the size of the real ones."""
        return self._draw(self._large, self._large_corners, count)

    def _draw(self, windows: np.ndarray, corners: np.ndarray, count: int) -> np.ndarray:
        rows, columns = corners[self._random.integers(len(corners), size=count)].T
        return windows[rows, columns].reshape(count, -1)


def _slope(grey: np.ndarray) -> np.ndarray:
    # The last digits of `cv2.magnitude` differ from call to call, and with them the choice of patches.
    slope = np.hypot(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)) / 8
    return cv2.blur(slope, (3, 3))


def _strongest(slope: np.ndarray, reach: int) -> np.ndarray:
    """The top left corners of the windows, `reach` pixels each way, that have the steepest centres."""
    inner = slope[reach:-reach, reach:-reach]
    count = int(inner.size * EDGE_SHARE)
    return np.column_stack(np.unravel_index(np.argpartition(inner, -count, axis=None)[-count:], inner.shape))

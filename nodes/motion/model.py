"""Background subtraction, with a model that keeps itself up to date."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from nodes.motion.estimate import EmptyScene, estimate_background
from nodes.motion.kernels import contrast_of
from nodes.motion.light import relit
from nodes.motion.settings import BackgroundSettings

Polygon = Sequence[tuple[float, float]]
"""Corners in fractions of the picture."""


class BackgroundModel:
    """Show it the frames in order, as BGR images.

    It keeps a few of them as samples, and estimates the background again whenever it takes one.
    """

    def __init__(self, settings: BackgroundSettings) -> None:
        self._settings = settings
        self._polygons: Sequence[Polygon] = ()
        self._region = np.zeros((0, 0), np.uint8)
        self._samples: list[np.ndarray] = []
        self._times: list[float] = []
        self._background: EmptyScene | None = None
        self._began = 0.0
        self._max_area = 0
        """The most foreground that a frame had when it became a sample."""
        self._changed_at = math.inf
        """Since when much of the picture has differed from the background, if it does."""

    def subtract(
        self, image: np.ndarray, time: float, regions: Sequence[Polygon] = ()
    ) -> tuple[np.ndarray, np.ndarray]:
        """The foreground mask, which is 255 or 0, and each pixel's contrast with the background in levels.

        With `regions`, nothing outside them is foreground.
        """
        settings = self._settings
        is_resized = image.shape[:2] != self._region.shape
        if is_resized or time - self._changed_at > settings.change_seconds:
            self.start([image.copy()], time, regions)
        elif regions != self._polygons:
            self._set_regions(regions, image)
        assert self._background
        background = self._background
        is_ready = len(self._samples) >= settings.min_samples
        contrast = contrast_of(relit(image, background.image), background.low, background.high)
        if regions:
            contrast &= self._region
        mask = cv2.threshold(contrast, background.threshold, 255, cv2.THRESH_BINARY)[1]
        area = cv2.countNonZero(mask)
        if area > settings.max_foreground_share * mask.size:
            self._changed_at = min(self._changed_at, time)
            return np.zeros_like(mask), contrast
        self._changed_at = math.inf
        # Far more foreground than any sample had is news, as when the first animal sets off.
        interval = settings.min_interval if area > 2 * self._max_area else self._interval(time)
        if time - self._times[-1] >= interval:
            self._max_area = max(self._max_area, area)
            self._add_sample(image, time)
            self._estimate(image)
        return mask if is_ready else np.zeros_like(mask), contrast

    def start(self, samples: Sequence[np.ndarray], time: float, regions: Sequence[Polygon] = ()) -> None:
        """Forget everything, and begin with the present frame and any others from later in the video."""
        self._samples = [sample for sample in samples if sample.shape == samples[0].shape]
        # Several samples stand for a full memory, in which they give way one by one.
        self._times = [time - self._settings.max_interval * age for age in reversed(range(len(self._samples)))]
        is_surveyed = len(self._samples) > 1
        self._began = -math.inf if is_surveyed else time
        self._max_area = samples[0].size if is_surveyed else 0
        self._changed_at = math.inf
        self._background = None
        self._set_regions(regions, samples[0])

    def _set_regions(self, regions: Sequence[Polygon], image: np.ndarray) -> None:
        self._polygons = regions
        self._region = _region_mask(regions, image.shape[:2])
        self._estimate(image)

    def _interval(self, time: float) -> float:
        settings = self._settings
        return min(max(settings.interval_share * (time - self._began), settings.min_interval), settings.max_interval)

    def _add_sample(self, image: np.ndarray, time: float) -> None:
        """A full memory drops its oldest sample if that has expired, or else the one that leaves the least gap."""
        settings = self._settings
        self._samples.append(image.copy())
        self._times.append(time)
        if len(self._samples) > settings.samples:
            has_expired = time - self._times[0] >= (settings.samples - 1) * settings.max_interval
            dropped = 0 if has_expired else 1 + int(np.subtract(self._times[2:], self._times[:-2]).argmin())
            del self._samples[dropped]
            del self._times[dropped]

    def _estimate(self, image: np.ndarray) -> None:
        """In the light of this image."""
        samples = [relit(sample, image) for sample in self._samples]
        earlier = relit(self._background.image, image) if self._background else None
        self._background = estimate_background(samples, earlier, self._region, self._settings)


def _region_mask(polygons: Sequence[Polygon], shape: tuple[int, ...]) -> np.ndarray:
    mask = np.full(shape, 0 if polygons else 255, np.uint8)
    for corners in polygons:
        cv2.fillPoly(mask, [np.rint(np.multiply(corners, shape[::-1]) - 0.5).astype(np.int32)], (255,))
    return mask

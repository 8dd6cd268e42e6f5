"""What the samples say of the objects in a scene: their contrast, and whether they are darker or lighter than it.

Each sample has one vote, so that a hand or a shadow which covers much of one does not decide.
"""

from typing import NamedTuple

import cv2
import numpy as np

from nodes.motion.kernels import contrast_of
from nodes.motion.settings import BackgroundSettings

_VOTERS = 6
"""The samples that are examined, which are the last two and others spread over the rest."""
_FULL_VOTE_PIXELS = 20
"""A sample with less foreground has a smaller vote."""


class ObjectStatistics(NamedTuple):
    contrast: float
    """Levels. The 90th percentile of their difference from the background."""
    noise: float
    """Levels. The median difference of a whole sample from the background."""
    dark_share: float
    """The share of the evidence that they are darker than the floor. It is a half while there is none."""


def object_statistics(
    samples: list[np.ndarray],
    background: np.ndarray,
    floor: np.ndarray,
    region: np.ndarray,
    settings: BackgroundSettings,
) -> ObjectStatistics:
    """`background` is the best BGR estimate so far, and `floor` its surround. Only the mask `region` counts."""
    contrasts = []
    noises = []
    dark_shares = []
    weights = []
    last = len(samples) - 1
    for number in {*np.linspace(0, max(last - 1, 0), _VOTERS - 1).round().astype(int), last}:
        sample = samples[number]
        difference = contrast_of(sample, background, background)
        counts = np.cumsum(cv2.calcHist([difference], [0], region, [256], [0, 256]))
        noises.append(np.searchsorted(counts, counts[-1] / 2))
        min_threshold = max(settings.min_threshold, settings.noise_factor * float(noises[-1]))
        contrast, threshold = _contrast_and_threshold(counts, settings.threshold_share, min_threshold)
        changed = np.flatnonzero(cv2.bitwise_and(difference, region) > threshold)
        if len(changed):
            contrasts.append(contrast)
            dark_shares.append(_dark_share(*(image.reshape(-1, 3)[changed] for image in (sample, background, floor))))
            weights.append(min(len(changed) / _FULL_VOTE_PIXELS, 1.0))
    noise = float(np.median(noises))
    if not weights:
        return ObjectStatistics(0.0, noise, 0.5)
    # Samples in which everything rests show only noise, so take the second highest contrast rather than the median.
    contrast = sorted(contrasts)[-2 if len(contrasts) > 2 else -1]
    dark_share = float(np.average(dark_shares, weights=weights)) if sum(weights) >= settings.min_votes else 0.5
    return ObjectStatistics(contrast, noise, dark_share)


def _contrast_and_threshold(counts: np.ndarray, share: float, min_threshold: float) -> tuple[float, float]:
    """From a cumulative histogram: the 90th percentile above a threshold, which is itself `share` of that."""
    threshold = min_threshold
    for _ in range(5):
        below = counts[min(int(threshold), 255)]
        contrast = float(np.searchsorted(counts, below + 0.9 * (counts[-1] - below)))
        threshold = max(share * contrast, min_threshold)
    return contrast, threshold


def _dark_share(one: np.ndarray, other: np.ndarray, floor: np.ndarray) -> float:
    """For (n, 3) pixels that have changed. Of the two colours, the one further from the floor's is the object's."""
    levels = one.sum(axis=1, dtype=float), other.sum(axis=1, dtype=float)
    around = floor.sum(axis=1, dtype=float)
    votes = np.abs(np.minimum(*levels) - around) - np.abs(np.maximum(*levels) - around)
    return float((np.square(votes[votes > 0]).sum() + 0.5) / (np.square(votes).sum() + 1))

"""The width of a x2 kernel from the steepness of an image's sharpest edges, as a check on the learnt kernel.

Halving with the right kernel leaves the sharpest edges as steep as they were. Unlike KernelGAN, this does not assume
that the rest of the picture looks alike at both sizes, but it gives only a covariance and no shape.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.stats import median_abs_deviation

from nodes.degrade.estimate.patches import MIN_SLOPE, TRIM

MIN_VARIANCE = 0.25
"""Square pixels. The mean of two pixels has this, and no narrower kernel is centred between them."""
MAX_VARIANCE = 10.0
"""Square pixels. A wider Gaussian does not fit a saved kernel."""
MIN_SLOPE_KEPT = 0.3
"""The share of their slope that edges keep when halved by a typical kernel. White noise keeps about 0.14."""

_TYPICAL_VARIANCE = 2.5
_TRIED_VARIANCES = (MIN_VARIANCE, 0.6, 1.0, 1.6, 2.5, 4.0, 6.0, 9.0, 14.0)
_TRIAL_TAPS = 24
"""It is even, as a x2 kernel is centred between pixels, and holds three standard deviations of the widest trial."""
_CONTRAST_WINDOW = np.ones((7, 7), np.uint8)
_EDGE_SHARE = 0.01
"""The share of an image's pixels that count as its strongest edges."""
_SHARPEST_PERCENTILE = 90
_ANGLES = np.radians([0, 45, 90, 135])
"""The directions in which slopes are measured, from the x axis towards the y axis."""


class _Edges(NamedTuple):
    """An image's strongest edges. Each field has a value for each of `_ANGLES`."""

    slope: np.ndarray
    """Their mean, in grey levels per pixel."""
    steepness: np.ndarray
    """The slope of the sharpest of them, as a share of their contrast."""


def edge_covariance(image: np.ndarray, name: str) -> np.ndarray:
    """The kernel's covariance in square pixels, rows before columns. Raises ValueError if the edges do not show it."""
    grey = cv2.cvtColor(image.astype(np.float32), cv2.COLOR_BGR2GRAY)
    own = _measure(grey)
    smoothed = _halve(grey, _TYPICAL_VARIANCE)
    if own.slope.min() < MIN_SLOPE or (_measure(smoothed).slope < MIN_SLOPE_KEPT * own.slope).any():
        raise ValueError(
            f"'{name}' does not show its blur: in some direction it has no edges that stand out from noise. "
            "Use an image with clear edges in all directions."
        )
    # Noise steepens edges and halving removes it, so the halved images get the same amount back.
    noise = _noise_std(grey) * np.random.default_rng(0).standard_normal(smoothed.shape, np.float32)
    halved = [_measure(_halve(grey, variance) + noise) for variance in _TRIED_VARIANCES]
    # A wider kernel can only soften edges. The curves are negated because `interp` needs them to rise.
    curves = -np.minimum.accumulate([edges.steepness for edges in halved]).T
    variances = [
        np.interp(-steepness, curve, _TRIED_VARIANCES) for steepness, curve in zip(own.steepness, curves, strict=True)
    ]
    if max(variances) > MAX_VARIANCE:
        raise ValueError(
            f"'{name}' is too blurred: its kernel would have a variance above {MAX_VARIANCE:g} square pixels. "
            "Use an image that is in focus and has not been enlarged."
        )
    return _fit_covariance(variances)


def _fit_covariance(variances: list[float]) -> np.ndarray:
    """The least-squares fit to the variances along `_ANGLES`."""
    along_x, along_diagonal, along_y, along_antidiagonal = variances
    mean = np.mean(variances)
    stretch = (along_y - along_x) / 2
    lean = (along_diagonal - along_antidiagonal) / 2
    values, axes = np.linalg.eigh([[mean + stretch, lean], [lean, mean - stretch]])
    return np.asarray(axes @ np.diag(values.clip(MIN_VARIANCE)) @ axes.T)


def _noise_std(grey: np.ndarray) -> float:
    """By Immerkaer's filter, which cancels smooth shading. The median passes over the edges."""
    taps = np.array([1, -2, 1], np.float32) / np.float32(6**0.5)
    return float(median_abs_deviation(cv2.sepFilter2D(grey, -1, taps, taps), axis=None, scale="normal"))


def _halve(grey: np.ndarray, variance: float) -> np.ndarray:
    taps = cv2.getGaussianKernel(_TRIAL_TAPS, variance**0.5)
    return cv2.sepFilter2D(grey, -1, taps, taps)[::2, ::2]


def _measure(grey: np.ndarray) -> _Edges:
    grey = grey[TRIM:-TRIM, TRIM:-TRIM]
    contrast = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _CONTRAST_WINDOW)[:-1, :-1].ravel()
    # Both derivatives are taken over the same 2x2 pixels, which blurs least.
    gradient_x = np.diff(grey[:-1] + grey[1:], axis=1).ravel() / 2
    gradient_y = np.diff(grey[:, :-1] + grey[:, 1:], axis=0).ravel() / 2
    count = int(len(contrast) * _EDGE_SHARE)
    slopes = []
    steepness = []
    for angle in _ANGLES:
        slope = np.abs(gradient_x * np.float32(np.cos(angle)) + gradient_y * np.float32(np.sin(angle)))
        # By slope alone, a noisy photo's strongest edges would be its grain.
        strongest = np.argpartition(slope * contrast, -count)[-count:]
        slopes.append(slope[strongest].mean())
        steepness.append(np.percentile(slope[strongest] / contrast[strongest].clip(1), _SHARPEST_PERCENTILE))
    return _Edges(np.array(slopes), np.array(steepness))

"""From a learnt kernel to KernelGAN's stored form, whose mass lies (s-1)/2 right of and below the middle index."""

import numpy as np
from scipy import ndimage, signal

FAINT_SHARE = 0.03
"""This share of the largest weight is subtracted from all, which removes the noise around the kernel."""
MARGIN = 2
"""The pixels of zeros around a saved kernel."""


def centroid(kernel: np.ndarray) -> np.ndarray:
    """Row and column of the centre of mass."""
    return np.array(ndimage.center_of_mass(kernel))


def tidy(raw: np.ndarray) -> np.ndarray:
    """A x2 kernel that is sparse, zero on its border, centred, and sums to 1."""
    # The published rule, which keeps about 40 weights, narrows a wide kernel.
    kernel = np.pad((raw.astype(np.float64) - FAINT_SHARE * raw.max()).clip(0), MARGIN)
    # A linear shift moves the centroid exactly and, unlike a spline, leaves no negative weights.
    kernel = ndimage.shift(kernel, len(kernel) // 2 + 0.5 - centroid(kernel), order=1)
    return kernel / kernel.sum()


def to_x4(kernel: np.ndarray) -> np.ndarray:
    """The kernel of two x2 steps in a row: the second step's taps lie two pixels apart."""
    size = len(kernel)
    dilated = np.zeros((2 * size - 1, 2 * size - 1))
    dilated[::2, ::2] = kernel
    kept = slice(size // 2, 3 * size - 2 - size // 2)
    wide = signal.convolve2d(kernel, dilated)[kept, kept]
    return wide / wide.sum()


def bicubic(size: int, scale: int) -> np.ndarray:
    """MATLAB's antialiased bicubic kernel, with the same centring."""
    x = np.abs(np.arange(size) - size // 2 - (scale - 1) / 2) / scale
    taps = np.where(x <= 1, 1.5 * x**3 - 2.5 * x**2 + 1, np.where(x <= 2, -0.5 * x**3 + 2.5 * x**2 - 4 * x + 2, 0))
    return np.outer(taps, taps) / taps.sum() ** 2


def gaussian(size: int, covariance: np.ndarray) -> np.ndarray:
    """A x2 Gaussian with the same centring. The covariance has rows before columns."""
    offsets = np.indices((size, size)) - size // 2 - 0.5
    kernel = np.exp(-np.einsum("iyx,ij,jyx->yx", offsets, np.linalg.inv(covariance), offsets) / 2)
    # The first row and column have no counterpart beyond the centre, and would pull the centroid their way.
    kernel[0] = 0
    kernel[:, 0] = 0
    return np.asarray(kernel / kernel.sum())


def covariance_of(kernel: np.ndarray) -> np.ndarray:
    """In square pixels, with rows before columns."""
    offsets = np.indices(kernel.shape) - centroid(kernel)[:, None, None]
    return np.asarray(np.einsum("iyx,jyx,yx->ij", offsets, offsets, kernel) / kernel.sum())

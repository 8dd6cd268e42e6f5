"""Blur kernels. All are odd-sized, sum to 1, and are correlated with the image about their middle."""

import math

import numpy as np
from scipy import ndimage, special


def bell(size: int, sigma: list[float], angle: float, shape: str = "gaussian", beta: float = 1) -> np.ndarray:
    x = np.arange(size) - size // 2
    y = x[:, None]
    cos = math.cos(angle)
    sin = math.sin(angle)
    q = ((x * cos + y * sin) / max(sigma[0], 1e-3)) ** 2 + ((y * cos - x * sin) / max(sigma[1], 1e-3)) ** 2
    kernel = 1 / (1 + q**beta) if shape == "plateau" else np.exp(-0.5 * (q**beta if shape == "generalized" else q))
    return kernel / kernel.sum()


def low_pass(size: int, cutoff: float) -> np.ndarray:
    x = np.arange(size) - size // 2
    radius = np.maximum(np.hypot(x, x[:, None]), 1e-9)
    kernel = special.j1(cutoff * radius) / radius
    return kernel / kernel.sum()


def shifted(kernel: np.ndarray, offset: float) -> np.ndarray:
    """Moved down and right, bilinearly."""
    return ndimage.shift(np.pad(kernel, math.ceil(abs(offset))), offset, order=1) if offset else kernel


def recentred(kernel: np.ndarray, offset: float) -> np.ndarray:
    """With its centre of mass `offset` below and right of the middle, wherever the file had put it."""
    kernel = np.pad(kernel, [(0, 1 - side % 2) for side in kernel.shape])
    shift = np.array(kernel.shape) // 2 + offset - np.array(ndimage.center_of_mass(kernel))
    # Interpolating would only soften a kernel that is in place, or a whole number of pixels away.
    shift = np.where(np.abs(shift - shift.round()) < 0.05, shift.round(), shift)
    if shift.any():
        kernel = ndimage.shift(np.pad(kernel, math.ceil(np.abs(shift).max()) + 2), shift)
    return kernel / kernel.sum()


def trimmed(kernel: np.ndarray) -> np.ndarray:
    """Without the outer rows and columns whose weight could not move an 8-bit level."""
    cuts = []
    for axis in (1, 0):
        mass = np.abs(kernel).sum(axis=axis)
        cut = int(np.searchsorted((mass + mass[::-1]).cumsum(), 5e-4))
        cuts.append(slice(cut, len(mass) - cut))
    kernel = kernel[cuts[0], cuts[1]]
    return kernel / kernel.sum()

"""An image's blur kernel by the KernelGAN method (Bell-Kligler, Shocher and Irani, 2019), and its files."""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.io import savemat
from scipy.linalg import eigvalsh

from nodes.degrade.estimate.edges import edge_covariance
from nodes.degrade.estimate.patches import Patches
from nodes.degrade.estimate.shaping import covariance_of, gaussian, tidy, to_x4
from nodes.video.clip import VideoError
from nodes.video.encoding import png
from nodes.video.images import read_image

DEFAULT_ITERATIONS = 1000
MAX_VARIANCE_RATIO = 2.0
"""By how much, along any direction, a learnt kernel's variance may differ from the one that the edges show."""
_TILE_SIDE = 264
"""Pixels, for each kernel in the picture."""


class KernelEstimate(NamedTuple):
    """Two x2 kernels: from the round in which the generator did best, and from the second half of training."""

    best: np.ndarray
    final: np.ndarray


def estimate(
    image: Path, *, iterations: int | None = None, seed: int = 0, progress: Callable[[str], None] = lambda _: None
) -> KernelEstimate:
    """A learnt kernel that the image's edges contradict gives way to the Gaussian that they show, as `progress` says.

    Raises ValueError for an image that is unreadable or does not show its blur, and ImportError without torch.
    """
    if iterations is not None and iterations < 1:
        raise ValueError(
            f"the number of iterations is {iterations}. Use 1 or more; the default is {DEFAULT_ITERATIONS}."
        )
    try:
        pixels = read_image(image)
    except VideoError as error:
        raise ValueError(str(error)) from None
    patches = Patches(pixels, str(image), seed % 2**64)
    covariance = edge_covariance(pixels, str(image))
    from nodes.degrade.estimate.training import train

    best, final = map(tidy, train(patches, iterations or DEFAULT_ITERATIONS, seed, progress))
    if not _agrees(final, covariance):
        progress(
            f"'{image}': the learnt kernel has variances of {_variances(covariance_of(final))}, but the sharpest "
            f"edges show {_variances(covariance)}. The Gaussian that fits the edges is saved in its place."
        )
        final = gaussian(len(final), covariance)
    return KernelEstimate(best if _agrees(best, covariance) else final, final)


def _agrees(kernel: np.ndarray, covariance: np.ndarray) -> bool:
    """The generalised eigenvalues are the least and the greatest ratio of the two variances along one direction."""
    smallest, largest = eigvalsh(covariance_of(kernel), covariance)
    return bool(smallest >= 1 / MAX_VARIANCE_RATIO and largest <= MAX_VARIANCE_RATIO)


def _variances(covariance: np.ndarray) -> str:
    smallest, largest = eigvalsh(covariance)
    return f"{smallest:.1f} to {largest:.1f}"


def kernel_files(kernels: KernelEstimate, name: str) -> dict[str, bytes]:
    """By file name: the final kernels, an archive of the best ones, and a picture of all four."""
    # A recipe draws from every kernel under a folder, subfolders included, but does not look into archives.
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for file, data in _mat_files(kernels.best, name).items():
            archive.writestr(file, data)
    sheet = [
        np.hstack([_tile(kernel, f"{label} x2"), _tile(to_x4(kernel), f"{label} x4")])
        for label, kernel in (("final", kernels.final), ("best", kernels.best))
    ]
    picture = png(np.vstack(sheet))
    return _mat_files(kernels.final, name) | {f"{name}_best.zip": packed.getvalue(), f"{name}_kernels.png": picture}


def _mat_files(kernel: np.ndarray, name: str) -> dict[str, bytes]:
    files = {}
    for scale, weights in ((2, kernel.astype(np.float32)), (4, to_x4(kernel))):
        data = io.BytesIO()
        savemat(data, {"Kernel": weights})
        files[f"{name}_kernel_x{scale}.mat"] = data.getvalue()
    return files


def _tile(kernel: np.ndarray, label: str) -> np.ndarray:
    levels = np.rint(255 * kernel / kernel.max()).astype(np.uint8)
    tile = cv2.resize(levels, (_TILE_SIDE, _TILE_SIDE), interpolation=cv2.INTER_NEAREST_EXACT)
    return cv2.putText(tile, label, (8, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255,), 1, cv2.LINE_AA)

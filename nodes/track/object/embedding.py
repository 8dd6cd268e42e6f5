"""Patches of a picture, and the unit vectors by which they are compared."""

from typing import TYPE_CHECKING, Protocol

import cv2
import numpy as np

from nodes.track.object.features import describe
from nodes.track.poses import X, Y, sides
from nodes.vision.pyramid import Pyramid

if TYPE_CHECKING:
    from nodes.vision.backbone import PatchBackbone

PATCH_SIDE = 64
"""Pixels. A box of any size and proportions is scaled to this square."""
CONTEXT = 1.2
"""A patch covers this many times the box's sides, so that it shows the object's outline."""
MEAN_LEVEL = 130.0
"""Grey levels. Every patch is scaled to about this brightness, so that dimmed light changes it little."""
NOISE_LEVEL = 15.0
"""Grey levels that are added to a patch's mean, so that noise in the dark is not amplified without limit."""
TAPER = 0.7
"""In half sides: the standard deviation of the weight on a patch's cells. Its rim is mostly background."""
HOG_CELLS = 8
"""Cells along each side of a patch, for gradient histograms."""


class Embedder(Protocol):
    def __call__(self, patches: np.ndarray) -> np.ndarray:
        """One float32 unit vector for each BGR patch."""
        ...


class NetworkEmbedder:
    """Deep features, which change little with pose, blur and light."""

    def __init__(self, backbone: "PatchBackbone") -> None:
        self._backbone = backbone

    def __call__(self, patches: np.ndarray) -> np.ndarray:
        return _unit_vectors(self._backbone(patches))


def hog_embedder(patches: np.ndarray) -> np.ndarray:
    """Gradient histograms and colours, which need no network but tell look-alikes apart less well."""
    window = np.array([[PATCH_SIDE / 2, PATCH_SIDE / 2, PATCH_SIDE / HOG_CELLS, PATCH_SIDE / HOG_CELLS]])
    cells = np.array([describe(Pyramid(patch), window, HOG_CELLS, HOG_CELLS)[0] for patch in patches])
    # No feature is negative, so without centring all patches would correlate.
    return _unit_vectors(cells - cells.mean(axis=3, keepdims=True))


def cut_patches(pyramid: Pyramid, poses: np.ndarray) -> np.ndarray:
    """The BGR patch under each pose, with its brightness normalised."""
    patches = np.empty((len(poses), PATCH_SIDE, PATCH_SIDE, 3), np.uint8)
    for pose, patch in zip(poses, patches, strict=True):
        pixel = np.multiply(sides(pose), CONTEXT / PATCH_SIDE)
        image, reduction = pyramid.level(float(np.sqrt(pixel.prod())))
        pixel /= reduction
        corner = pose[[X, Y]] / reduction - pixel * (PATCH_SIDE - 1) / 2 - 0.5
        transform = np.array([[pixel[0], 0, corner[0]], [0, pixel[1], corner[1]]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cv2.warpAffine(image, transform, (PATCH_SIDE, PATCH_SIDE), patch, flags, cv2.BORDER_REPLICATE)
        brightness = sum(cv2.mean(patch)) / 3
        cv2.convertScaleAbs(patch, patch, MEAN_LEVEL / (brightness + NOISE_LEVEL))
    return patches


def _unit_vectors(maps: np.ndarray) -> np.ndarray:
    """From square feature maps, channels last. Each cell is normalised first, so that none outweighs the rest."""
    side = maps.shape[1]
    offsets = (np.arange(side, dtype=np.float32) + 0.5) / side * 2 - 1
    weights = np.exp(-(offsets[:, None] ** 2 + offsets**2) / (2 * TAPER**2))
    weights /= np.sqrt(np.square(weights).sum())
    lengths = np.sqrt(np.square(maps).sum(axis=3)) + 1e-6
    return np.ascontiguousarray((maps * (weights / lengths)[..., None]).reshape(len(maps), -1), np.float32)

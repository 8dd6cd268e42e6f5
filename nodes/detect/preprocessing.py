"""Preprocessing: from a picture to a model's input tensor, and from the model's boxes back to the picture."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np
from PIL import Image

Triple = tuple[float, float, float]
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
"""The mean and standard deviation of ImageNet's RGB channels."""
_PADDING = (114, 114, 114)
"""The grey that YOLO models are trained with."""


class Letterbox(NamedTuple):
    """Where the picture lies in the tensor, in the tensor's pixels."""

    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class Preprocessing:
    """How a model expects its input to be resized and normalised."""

    fit: Literal["centred", "corner", "stretched", "kept"]
    """How the picture is resized: letterboxed in the centre, letterboxed at the top left, stretched, or with its own
    aspect ratio kept and no padding.
    """
    size: tuple[int, int] = (640, 640)
    """The tensor's width and height. If `fit` is `kept`, these are its shorter side and the limit on its longer one."""
    is_rgb: bool = True
    scale: float = 1 / 255
    mean: Triple = (0, 0, 0)
    std: Triple = (1, 1, 1)
    antialias: bool = False
    """Whether the model was trained on pictures that were resized with antialiasing, as Pillow does."""
    stride: int | None = None
    """For `corner`, with a model that takes any shape: pad only to a multiple of this many pixels."""

    def tensor(self, image: np.ndarray) -> tuple[np.ndarray, Letterbox]:
        """Convert a BGR image to `float32` of shape (1, 3, height, width), and say where the picture lies in it."""
        letterbox, (full_width, full_height) = self._letterbox(*image.shape[1::-1])
        left, top, width, height = letterbox
        if self.antialias:
            image = np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR))
        else:
            image = cv2.resize(image, (width, height))
        margins = top, full_height - height - top, left, full_width - width - left
        image = cv2.copyMakeBorder(image, *margins, cv2.BORDER_CONSTANT, value=_PADDING)
        tensor = np.array(cv2.split(image)[:: -1 if self.is_rgb else 1], np.float32)
        if self.scale != 1 or any(self.mean):
            tensor *= np.divide(self.scale, self.std, dtype=np.float32)[:, None, None]
            tensor -= np.divide(self.mean, self.std, dtype=np.float32)[:, None, None]
        return tensor[None], letterbox

    def _letterbox(self, width: int, height: int) -> tuple[Letterbox, tuple[int, int]]:
        if self.fit == "stretched":
            return Letterbox(0, 0, *self.size), self.size
        sides = sorted((width, height)) if self.fit == "kept" else (width, height)
        scale = min(self.size[0] / sides[0], self.size[1] / sides[1])
        # Only Ultralytics rounds to the nearest.
        wide, tall = (max(int(side * scale + (0.5 if self.fit == "centred" else 1e-6)), 1) for side in (width, height))
        if self.fit == "centred":
            return Letterbox((self.size[0] - wide) // 2, (self.size[1] - tall) // 2, wide, tall), self.size
        if self.stride:
            return Letterbox(0, 0, wide, tall), (wide + -wide % self.stride, tall + -tall % self.stride)
        return Letterbox(0, 0, wide, tall), (wide, tall) if self.fit == "kept" else self.size


def in_picture(corners: np.ndarray, letterbox: Letterbox, size: tuple[int, int]) -> np.ndarray:
    """Convert rows of (left, top, right, bottom) from the tensor's pixels to those of a picture of this `size`, and
    clip them to it.
    """
    scale = size[0] / letterbox.width, size[1] / letterbox.height
    return np.asarray(((corners - letterbox[:2] * 2) * (scale * 2)).clip(0, size * 2))

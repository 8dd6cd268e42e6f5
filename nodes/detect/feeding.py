"""A picture as the tensor that a model takes, and the model's boxes back in the picture."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np
from PIL import Image

Triple = tuple[float, float, float]
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_PADDING = (114, 114, 114)


class Placing(NamedTuple):
    """Where the picture lies in the tensor, in the tensor's pixels."""

    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class Feeding:
    fit: Literal["centred", "corner", "stretched", "kept"]
    """Padded round the picture, padded below and to its right, neither, or of the picture's own proportions."""
    size: tuple[int, int] = (640, 640)
    """The tensor's width and height. If `kept`, its shorter side and the most that its longer one may be."""
    is_rgb: bool = True
    scale: float = 1 / 255
    mean: Triple = (0, 0, 0)
    spread: Triple = (1, 1, 1)
    is_smooth: bool = False
    """Whether the model learned from pictures that were resized as Pillow does, without aliasing."""

    def tensor(self, image: np.ndarray) -> tuple[np.ndarray, Placing]:
        """From BGR to `float32` of shape (1, 3, height, width)."""
        (left, top, width, height), (full_width, full_height) = placing, _ = self._placing(*image.shape[1::-1])
        if self.is_smooth:
            image = np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR))
        else:
            image = cv2.resize(image, (width, height))
        margins = top, full_height - height - top, left, full_width - width - left
        image = cv2.copyMakeBorder(image, *margins, cv2.BORDER_CONSTANT, value=_PADDING)
        tensor = np.array(cv2.split(image)[:: -1 if self.is_rgb else 1], np.float32)
        if self.scale != 1 or any(self.mean):
            tensor *= np.divide(self.scale, self.spread, dtype=np.float32)[:, None, None]
            tensor -= np.divide(self.mean, self.spread, dtype=np.float32)[:, None, None]
        return tensor[None], placing

    def _placing(self, width: int, height: int) -> tuple[Placing, tuple[int, int]]:
        if self.fit == "stretched":
            return Placing(0, 0, *self.size), self.size
        sides = sorted((width, height)) if self.fit == "kept" else (width, height)
        scale = min(self.size[0] / sides[0], self.size[1] / sides[1])
        # Only Ultralytics rounds to the nearest.
        wide, tall = (max(int(side * scale + (0.5 if self.fit == "centred" else 1e-6)), 1) for side in (width, height))
        if self.fit == "centred":
            return Placing((self.size[0] - wide) // 2, (self.size[1] - tall) // 2, wide, tall), self.size
        return Placing(0, 0, wide, tall), (wide, tall) if self.fit == "kept" else self.size


def in_picture(corners: np.ndarray, placing: Placing, size: tuple[int, int]) -> np.ndarray:
    """Rows of left, top, right and bottom, from the tensor's pixels to the picture's, and cut to it."""
    scale = size[0] / placing.width, size[1] / placing.height
    return np.asarray(((corners - placing[:2] * 2) * (scale * 2)).clip(0, size * 2))

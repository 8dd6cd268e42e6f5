"""Quarter turns and mirroring of a picture."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from engine.kit.ownership import freeze
from engine.kit.picture import Picture, Planes


class Turn(NamedTuple):
    """One of a rectangle's eight orientations. The three steps apply in this order."""

    transposes: bool = False
    flips_horizontally: bool = False
    flips_vertically: bool = False

    @classmethod
    def clockwise(cls, degrees: int, mirror: bool = False) -> Self:
        """A rotation by 0, 90, 180 or 270 degrees, after which `mirror` swaps left and right."""
        return cls(degrees in (90, 270), (degrees in (90, 180)) != mirror, degrees in (180, 270))

    def apply(self, picture: Picture) -> Picture:
        """The turned picture. One that came as planes stays so, which spares a conversion to BGR."""
        if not any(self):
            return picture
        if picture.planes is None:
            return Picture(freeze(self._turned(picture.image)))
        y, u, v = map(self._turned, picture.planes.visible)
        return Picture(Planes(y, u, v, y.shape[1], picture.planes.coding))

    def _turned(self, image: np.ndarray) -> np.ndarray:
        if self.transposes:
            image = cv2.transpose(image)
        if self.flips_horizontally and self.flips_vertically:
            return cv2.flip(image, -1)
        if self.flips_horizontally or self.flips_vertically:
            return cv2.flip(image, 1 if self.flips_horizontally else 0)
        return image

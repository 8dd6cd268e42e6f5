"""A frame's pixels, in whichever forms its nodes ask for."""

import numpy as np

from engine.kit.picture.forms import Picture
from engine.kit.picture.planes import Allocate, Coding, Planes

__all__ = ["Allocate", "Coding", "Picture", "Pixels", "Planes"]

Pixels = np.ndarray | Picture
"""For what takes a bare BGR image too. `Picture.of` gives either as a picture."""

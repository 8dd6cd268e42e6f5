"""What is known of a chosen ball, so that it can be found again in another run."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from nodes.saved import checked_array
from nodes.track.ball.cues.colour import HUES, SATURATIONS, VALUES


class BallAppearance(NamedTuple):
    """The field names are the keys of a saved ball. Lengths are shares of the picture's longer side, so any resolution
    works.
    """

    ball_colours: np.ndarray
    ball_radius: np.ndarray
    ball_speck: np.ndarray

    @classmethod
    def of(cls, model: Mapping[str, np.ndarray]) -> Self:
        """Raises `ValueError` for an unfit model."""
        shapes = (HUES * SATURATIONS * VALUES,), (), (4,)
        colours, radius, speck = (checked_array(model, *each) for each in zip(cls._fields, shapes, strict=True))
        if min(colours.min(), speck.min()) < 0 or not (0 < radius <= 1 and 0 < speck[3] <= 2):
            raise ValueError("the model's sizes or weights are out of range")
        return cls(colours, radius, speck)

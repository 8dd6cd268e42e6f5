"""What can be adjusted in a segmentation."""

import math
from dataclasses import dataclass
from numbers import Integral, Real


@dataclass(frozen=True)
class Settings:
    components: int = 5
    """Gaussians in each of the two colour models."""
    gamma: float = 50.0
    """The weight of a short outline against the colour evidence; 0 labels each pixel alone."""
    iterations: int = 4
    """The most rounds of fitting and cutting on the coarse grid."""
    coarse_nodes: int = 4000
    """Cells in the grid that is cut whole."""
    fine_nodes: int = 2_000_000
    """The most cells in a grid whose outline is refined; beyond it the outline is interpolated."""
    samples: int = 1000
    """The most colours that a model is fitted to."""
    centre_weight: float = 1.0
    """Log odds by which the middle of the box is favoured over the middle of its sides."""

    def __post_init__(self) -> None:
        for name in ("components", "iterations", "coarse_nodes", "fine_nodes", "samples"):
            value = getattr(self, name)
            if not isinstance(value, Integral) or value < 1:
                raise ValueError(f"{name} must be a whole number, 1 or more, not {value!r}.")
        for name in ("gamma", "centre_weight"):
            value = getattr(self, name)
            if not isinstance(value, Real) or not math.isfinite(value) or value < 0:
                raise ValueError(f"{name} must be a finite number, 0 or more, not {value!r}.")

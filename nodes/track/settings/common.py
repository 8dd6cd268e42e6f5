"""The settings that several particle filters share."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass
class FilterSettings:
    particles: int = 256
    """More particles hold more hypotheses, and take more time."""
    size: int = 640
    """Pixels. The picture is analysed with its longer side reduced to this."""
    coast: float = 0.5
    """Seconds for which a hidden target is predicted before it is lost."""


@dataclass
class ResamplingSettings(FilterSettings):
    resample_below: float = 0.5
    """The particles are resampled when their effective number falls under this share."""


class PoseModel(NamedTuple):
    """How an object of any shape moves and is hidden. Its radius is half the square root of its box's area."""

    base_std: float = 0.25
    """Radii. The least error of a predicted position."""
    std_per_second: float = 4.5
    """Radii. What each second without a candidate adds."""
    travel_std_share: float = 0.5
    """The share of the predicted travel that adds to it."""
    leap_probability: float = 2e-3
    """The probability in each frame that the object appears at an arbitrary place."""
    miss_probability: float = 0.05
    """The probability that a visible object is missed in the next frame."""
    stay_hidden_probability: float = 0.7
    """The probability that a hidden object stays hidden for another frame."""
    switch_penalty: float = 5.0
    """Log odds that a switched particle loses in each frame, so that clutter cannot win by staying in place."""
    redetection_seconds: float = 0.7
    """After being hidden for this long, a particle that meets a candidate counts as switched."""
    velocity_seconds: float = 0.05
    """This is added to the step when the velocity is updated, which smooths it."""
    drag_seconds: float = 0.25
    """The time constant with which a hidden particle slows down."""
    max_prediction_seconds: float = 0.6
    """Motion is extrapolated no further."""
    log_radius_scale: float = 0.25
    """A sudden change of the log radius by this much is about five times less likely than none."""
    scatter_std: float = 0.03
    """Radii. Particles are spread this far around a candidate, so that they are not all identical."""

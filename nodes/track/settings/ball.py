"""The settings of the ball tracker. Lengths are in the ball's own radius."""

from dataclasses import dataclass, field
from typing import NamedTuple

from nodes.track.settings.common import ResamplingSettings


class BallMotion(NamedTuple):
    """How a ball moves: a mixture of free flight, a bounce, a push and being held."""

    new_velocity_std: float = 40.0
    """Radii per second. A new ball's velocity is unknown."""
    bounce_share: float = 0.08
    """The share of the falling particles that bounce in each frame."""
    push_share: float = 0.12
    """The share of the particles that are caught, thrown or deflected in each frame."""
    held_share: float = 0.3
    """The share that move as if held. The rest fly freely."""
    flight_noise: float = 60.0
    """Radii per second squared: the standard deviation of unmodelled acceleration in flight."""
    held_noise: float = 150.0
    """The same in the hands."""
    push_std: float = 25.0
    """Radii per second: the standard deviation of a push's change of velocity."""
    gravity_redraw_share: float = 0.25
    """The share of the flying particles that draw a new strength of gravity in each frame."""
    measurement_std: float = 0.2
    """Radii: the error of a candidate's position."""


class ObservationModel(NamedTuple):
    """How likely the ball is to be at a candidate, hidden or absent."""

    birth_odds: float = 0.05
    """The prior odds that a candidate is the ball, while none is tracked."""
    jump_odds: float = 2e-3
    """The same while the ball is believed to be elsewhere."""
    hidden_birth_share: float = 0.5
    """How much a hidden ball counts as absent for births, since it often reappears far from its prediction."""
    born_per_candidate: float = 0.015
    """The share of the particles that start afresh on each candidate."""
    miss_probability: float = 0.1
    """The probability that a visible ball is missed in the next frame."""
    stay_hidden_probability: float = 0.8
    """The probability that a hidden ball stays hidden for another frame."""
    neutral_prediction_std: float = 0.6
    """Radii. A prediction with this spread neither raises nor lowers a candidate's likelihood."""
    fast_speed: float = 20.0
    """Radii per second. Clutter is mostly slower."""
    speed_log_odds: float = 2.0
    """What a particle at that speed gains over a still one in each frame."""
    size_change_std: float = 0.18
    """The relative change of the radius from one sighting to the next."""
    scatter_std: float = 0.04
    """Radii. Particles are spread this far around a candidate, so that they are not all identical."""
    cluster_gap: float = 1.0
    """Radii. Particles further apart than this belong to different objects."""


class Thresholds(NamedTuple):
    """When an estimate is reported, trusted and learned from."""

    certain_score: float = 4.0
    """Log odds. The cues learn only from a ball with at least this evidence."""
    certain_speed: float = 8.0
    """Radii per second. It must also move this fast, which scenery does not."""
    plain_score: float = 4.0
    """Log odds. A proven ball with this evidence is in plain view, which spares most searches of the whole picture."""
    even_score: float = 1.0
    """The log odds at which the reported confidence is one half."""
    score_unit: float = 2.0
    """The further log odds that raise the confidence to 0.73."""
    new_threshold: float = 0.5
    """The log odds that a new ball needs to be reported."""
    raised_threshold: float = 3.5
    """The same just after a proven ball was lost, when one as good is expected back."""
    raised_threshold_seconds: float = 5.0
    """The time constant with which that falls back."""
    still_threshold: float = 1.3
    """The extra log odds that a still new ball needs. Scenery is in every frame, so its slight evidence adds up."""
    still_speed: float = 4.0
    """Radii per second. Anything slower counts as still."""
    scenery_weight: float = 0.1
    """The share of their weight that a rejected still object's particles keep, so that they do not crowd out a
    faint ball.
    """
    jump_radii: float = 4.0
    """A move is a switch to another object if it exceeds this many radii, plus the travel at its speed and
    `jump_speed`.
    """
    jump_speed: float = 100.0
    """Radii per second. A throw can add this much within one frame."""


@dataclass
class BallSettings(ResamplingSettings):
    """For the methods `evidence` and `ball`. Each cue keeps the scale of its own evidence."""

    targets: int = 1
    """How many balls are followed."""
    gravity: float = 82.0
    """Radii per second squared: 9.81 m/s² over a basketball's 0.12 m."""
    network: bool = False
    """Whether the court network is a further cue, for the method `evidence`."""
    motion: BallMotion = field(default_factory=BallMotion)
    observation: ObservationModel = field(default_factory=ObservationModel)
    thresholds: Thresholds = field(default_factory=Thresholds)

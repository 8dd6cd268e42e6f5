"""The settings of the multi-object tracker."""

from dataclasses import dataclass, field
from typing import NamedTuple


class BoxMotion(NamedTuple):
    """The noise of each track's Kalman filter. A size is the square root of the box's area."""

    centre_std: float = 0.05
    """Sizes. The error of a certain detection's centre."""
    size_std: float = 0.09
    """Sizes. The error of its width and height."""
    low_score_noise: float = 2.2
    """A detection with the score 0 has this many times those errors in addition."""
    centre_drift: float = 0.16
    """Sizes. The random walk of the centre within one second."""
    velocity_drift: float = 0.4
    """Sizes per second. The random walk of its velocity within one second."""
    size_drift: float = 0.09
    """Sizes. The random walk of the width and height within one second."""
    growth_drift: float = 0.05
    """Sizes per second. The random walk of their rate of change within one second."""
    new_velocity_std: float = 1.5
    """Sizes per second, for a new track."""
    new_growth_std: float = 0.12
    """Sizes per second, for a new track."""
    flow_drift: float = 0.2
    """Sizes. The error that optical flow gathers within one second."""
    flow_seconds: float = 0.3
    """The time constant with which the velocity follows the optical flow."""
    velocity_decay_seconds: float = 4.0
    """The time constant with which a hidden object is assumed to slow down."""
    rest_radius: float = 0.15
    """Sizes. An object that moves less stands still."""
    settled_seconds: float = 1.0
    """An object that stood still for this long is not predicted to move while it is hidden."""


class Association(NamedTuple):
    """The value of matching a track with a detection."""

    buffer: float = 0.22
    """Boxes are widened by this share on each side before their IoU is taken, as in C-BIoU (Yang et al., 2023)."""
    height_power: float = 1.3
    """The exponent on the ratio of two boxes' heights, which tells near objects from far ones."""
    strong_share: float = 0.3
    """A detection is strong from this share of the way between the threshold and certainty."""
    strong_min_affinity: float = 0.2
    """The affinity, from 0 to 1, that a match with a strong detection needs."""
    weak_min_affinity: float = 0.64
    """The same for the weakest detection."""
    distance_affinity: float = 0.4
    """The most affinity from distance alone. It links boxes that do not overlap, as at low frame rates."""
    max_mahalanobis_sq: int = 16
    """The gate. A detection that is further away, and does not overlap, is another object."""
    distance_affinity_seconds: float = 0.5
    """The time constant with which a hidden track loses that affinity, if there are no pictures to compare
    colours in.
    """
    score_change_decay: float = 0.5
    """A match's value decays at this rate with the difference from the track's last score."""
    hidden_decay: float = 0.3
    """It decays at this rate per second for which the track was hidden."""
    unconfirmed_factor: float = 0.36
    """The factor on it for a track that has no id yet."""
    other_label_factor: float = 0.7
    """The factor on the affinity if the labels differ."""
    neutral_appearance: float = 0.75
    """The Bhattacharyya coefficient of the colours that is no evidence either way."""
    appearance_weight: float = 3.0
    """The logarithm of the factor on the affinity, per unit of that coefficient."""
    camera_share: float = 0.5
    """Without pictures, this share of the tracks' median innovation is put down to the camera."""
    min_camera_tracks: int = 3
    """The tracks that are needed to estimate that."""


class Management(NamedTuple):
    """When tracks start, are confirmed and end."""

    confirmation_threshold: float = 0.5
    """A track gets its id at this confirmation score. Each detection adds the square of its score's position
    between the threshold (0) and certainty (1).
    """
    confirmation_per_second: float = 0.4
    """What a track also gains per second above the threshold, which matters when detections are sparse."""
    confirmation_per_size: float = 0.25
    """What it gains per own size travelled with the optical flow. False detections mostly stand still, and a
    fast object is in view only briefly.
    """
    duplicate_iou: float = 0.5
    """A detection that overlaps a track by more starts no new one, if their labels are often confused."""
    any_label_duplicate_iou: float = 0.7
    """The same for any two labels."""
    max_rest_seconds: float = 300.0
    """A missed object that stood still is remembered for as long as it stood, up to this."""
    max_flow_only_seconds: float = 0.3
    """After the detector has missed an object, optical flow alone keeps it `tracking` for this long."""


@dataclass
class MultiSettings:
    """For the node `multi_tracker`."""

    threshold: float = 0.5
    """The score that a detection needs to start a track."""
    coast: float = 1.5
    """Seconds for which a missed object keeps its id."""
    size: int = 640
    """Pixels. Optical flow is measured with the picture's longer side reduced to this."""
    is_camera_fixed: bool = False
    """If so, pictures give only appearance: no optical flow, camera motion or scene cuts."""
    trusts_first_round: bool = True
    """Whether a scene's first detections get their ids at once."""
    motion: BoxMotion = field(default_factory=BoxMotion)
    association: Association = field(default_factory=Association)
    management: Management = field(default_factory=Management)

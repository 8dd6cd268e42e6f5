"""The settings of the trackers that follow a mask's blobs."""

from dataclasses import dataclass, field
from typing import NamedTuple

from nodes.track.settings.common import FilterSettings, PoseModel, ResamplingSettings


class BlobModel(NamedTuple):
    """Which blobs may be the target."""

    max_blobs: int = 32
    """Only the largest blobs are considered."""
    min_new_area: float = 4e-4
    """The share of the picture that a blob must cover to start a track."""
    min_area: float = 1e-4
    """The share that it must cover to continue one."""
    score: float = 7.0
    """The log odds of a blob with the expected area."""
    area_penalty: float = 1.5
    """The log odds lost per squared logarithm of the ratio to that area."""
    merged_growth: float = 1.15
    """A blob that grows by this factor when it meets another is taken to hold both objects."""
    merged_seconds: float = 2.0
    """After this long, such a blob is taken for the object itself."""
    known_overlap: float = 0.1
    """The IoU above which a blob is one of the last frame's other objects."""
    own_overlap: float = 0.85
    """The IoU with the prediction above which it is the target all the same."""


@dataclass
class BlobSettings(ResamplingSettings):
    """For the method `colour`."""

    blobs: BlobModel = field(default_factory=BlobModel)
    poses: PoseModel = field(default_factory=PoseModel)


@dataclass
class CentroidSettings(FilterSettings):
    """For the method `centroid`. The node `particle_filter` gives the fields' meanings."""

    min_speed: float = 3.0
    max_speed: float = 6.0
    spread: float = 20.0

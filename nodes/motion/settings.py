"""The tuning of the background model. Levels are those of 8-bit colour channels."""

from typing import NamedTuple


class BackgroundSettings(NamedTuple):
    samples: int = 25
    """The frames from which the background is estimated."""
    min_samples: int = 3
    """With fewer, an object cannot be told from the place that it has left, and nothing is marked."""
    min_interval: float = 0.1
    """Seconds between two samples at the start."""
    interval_share: float = 0.15
    """The interval then grows as this share of the time so far, so that the samples stay spread over it."""
    max_interval: float = 12.0
    """Seconds. With the number of samples, this sets how long the model remembers."""
    envelope_share: float = 0.08
    """The floor under a resting animal must show in this share of the samples."""
    one_sided_share: float = 0.9
    """A scene's objects count as all darker, or all lighter, than the floor if this share of the evidence agrees."""
    min_votes: float = 0.5
    """That needs this much evidence, where a sample with a clear object counts as 1."""
    max_clutter: float = 0.25
    """Around a resting animal, the floor varies by less than this share of the animal's contrast."""
    uncovered_share: float = 0.01
    """A spot in the background is a resting animal once it has left this share of its place."""
    threshold_share: float = 0.35
    """The threshold, as a share of the 90th percentile of the foreground's contrast."""
    two_sided_threshold_share: float = 0.24
    """The same where objects are both darker and lighter, since some of their parts then match the floor."""
    min_threshold: float = 12.0
    """Levels. Compression changes a still picture by less."""
    noise_factor: float = 5.0
    """The threshold is at least this many times the median contrast of a sample, which is the sensor's noise."""
    max_foreground_share: float = 0.4
    """If more of the picture differs, the scene itself has changed."""
    change_seconds: float = 0.5
    """After such a change has lasted this long, the model starts again."""

"""What each tracker is told. It reads them afresh on each frame; its node says what they mean."""

from dataclasses import dataclass


@dataclass
class FilterSettings:
    particles: int = 256
    size: int = 640
    coast: float = 0.5


@dataclass
class ResamplingSettings(FilterSettings):
    resample_below: float = 0.5


class ObjectSettings(ResamplingSettings):
    """For `object`, and any selection."""


class BlobSettings(ResamplingSettings):
    """For `colour`."""


@dataclass
class BallSettings(ResamplingSettings):
    targets: int = 1
    gravity: float = 82.0
    """In radii per second squared: 9.81 m/s² over a basketball's 0.12 m."""


@dataclass
class CentroidSettings(FilterSettings):
    min_speed: float = 3.0
    max_speed: float = 6.0
    spread: float = 20.0


@dataclass
class MultiSettings:
    """For `multi_tracker`."""

    threshold: float = 0.5
    coast: float = 1.5
    size: int = 640

"""What is assumed of frames' times."""

DEFAULT_RATE = 30.0
"""Frames per second, for a source that states no rate."""
ROUNDING = 0.0006
"""Seconds. Containers may round timestamps to a millisecond, so times that differ by less than this count as equal."""

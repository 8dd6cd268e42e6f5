"""What is assumed of frames' times."""

USUAL_RATE = 30.0
"""Frames per second, where nothing says."""
ROUNDING = 0.0006
"""Containers round timestamps to as little as a millisecond, so a frame this close to a moment is on it."""

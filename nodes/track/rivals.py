"""The columns of `Rivals.table`."""

import numpy as np

from nodes.messages import Box

COLUMNS = 11
X, Y, W, H, ODDS, TRUST, STREAK_X, STREAK_Y, TONE, CONFIDENCE, TARGET = range(COLUMNS)
"""A rival's centre and size, and then:

- `ODDS`: the log odds, by its looks, that it is the ball. They count only as far as it also moves like one.
- `TRUST`: what a path gains by it however it moves, or `UNTRUSTED`. The tracker's own choice has some.
- `STREAK_X`, `STREAK_Y`: half of the blur, in either direction.
- `TONE`: 1 if it is brighter than what it hides, -1 if darker, 0 if that is not known.
- `TARGET`: which of the tracker's targets it may be.
"""
UNTRUSTED = -100.0
UNLIKELY = -10.0
FULL_TRUST = 8.0
NO_RIVALS = np.empty((0, COLUMNS))
SIZE = 1280
"""Specks are sought, and paths judged, in a picture with at most this longer side."""


def rival(box: Box, odds: float, trust: float, confidence: float) -> list[float]:
    return [*box.centre, box.w, box.h, odds, trust, 0, 0, 0, confidence, 0]


def scaled(rivals: np.ndarray, factor: float) -> np.ndarray:
    return rivals * (factor, factor, factor, factor, 1, 1, factor, factor, 1, 1, 1)

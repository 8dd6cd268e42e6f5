"""The columns of `Rivals.table`, which has a row for each candidate that a target may be in one frame."""

import numpy as np

from nodes.messages import Box

COLUMNS = 11
X, Y, W, H, ODDS, TRUST, STREAK_X, STREAK_Y, TONE, CONFIDENCE, TARGET = range(COLUMNS)
"""A candidate's centre and size, and then:

- `ODDS`: the log odds from its appearance that it is the ball. They count only if it also moves like one.
- `TRUST`: the log odds that a path gains from it however it moves, or `UNTRUSTED`. The tracker's own choice has some.
- `STREAK_X`, `STREAK_Y`: half of its motion blur, as a vector with an arbitrary sign.
- `TONE`: 1 if it is brighter than its background, -1 if darker, and 0 if unknown.
- `TARGET`: the index of the tracker's target that it may be.
"""
UNTRUSTED = -100.0
UNLIKELY = -10.0
"""Log odds. A candidate with less is not worth keeping."""
FULL_TRUST = 8.0
"""Log odds, for the choice of a tracker that offers no other candidates."""
NO_RIVALS = np.empty((0, COLUMNS))
SIZE = 1280
"""Specks are sought, and paths judged, in a picture with at most this longer side."""


def rival(box: Box, odds: float, trust: float, confidence: float) -> list[float]:
    return [*box.centre, box.w, box.h, odds, trust, 0, 0, 0, confidence, 0]


def scaled(rivals: np.ndarray, factor: float) -> np.ndarray:
    return rivals * (factor, factor, factor, factor, 1, 1, factor, factor, 1, 1, 1)

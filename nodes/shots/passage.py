"""Made, missed or no attempt, as probabilities, from the ball's passage by the ring.

A GRU reads the sightings in order. `tools/hoops` trains it on simulated physics alone, with any view, net and frame
rate. It so learns what tells them apart: where the ball crosses the ring, its size there, whether the net hides it,
and how the net brakes it. Speeds are relative to the passage's own, so the playback speed does not matter.
"""

import functools
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nodes.vision.inference import OnnxSession

WEIGHTS = Path(__file__).with_name("passage.onnx")
TIME, X, Y, SIZE, COVERED = range(5)
"""The columns of a sighting. X and Y are in ring widths from the ring's centre, with Y down. `SIZE` is 1 for a ball at
the ring's distance. `COVERED` is as in `court.BallPeak`.
"""
WINDOW = (-2.9, -3.2, 2.9, 2.6)
"""Ring widths: the left, top, right and bottom of the part of the picture in which the ball is followed."""
MIN_SIGHTINGS = 3
MIN_STEP = 0.09
"""Ring widths. A sighting that is nearer to the last one is left out, so slow motion gives no longer sequences."""
FEATURES = 11
_MIRRORED = np.array([-1, 1, -1, 1, -1, 1, 1, 1, 1, 1, 1], np.float32)


class Probabilities(NamedTuple):
    made: float
    missed: float
    passing: float
    """That the ball did not reach the hoop: it passed in front, behind or well aside, or was only coming or going."""


def judge(sightings: np.ndarray, openness: float, has_net: float) -> Probabilities:
    """What became of the ball. A mirrored view gives the same answer.

    Args:
        sightings: At least `MIN_SIGHTINGS` rows, in order of time.
        openness: The ring's height over its width in the picture.
        has_net: The probability that the hoop has a net.
    """
    table = features(sightings, openness, has_net)
    logits = _session().run({"input": np.stack([table, table * _MIRRORED], axis=1)})[0].mean(axis=0)
    odds = np.exp(logits - logits.max())
    return Probabilities(*(odds / odds.sum()).tolist())


def features(sightings: np.ndarray, openness: float, has_net: float) -> np.ndarray:
    """A row of `FEATURES` values for each sighting that is kept. The arguments are those of `judge`."""
    points = sightings[:, X : Y + 1].tolist()
    kept = [0]
    for index in range(1, len(points)):
        if math.dist(points[index], points[kept[-1]]) >= MIN_STEP or index == len(points) - 1:
            kept.append(index)
    rows = sightings[kept]
    steps = np.diff(rows[:, : Y + 1], axis=0)
    velocities = steps[:, X:] / steps[:, :X]
    speeds = np.sort(np.hypot(*velocities.T))
    typical_speed = speeds[3 * len(speeds) // 4] + 1e-6
    table = np.zeros((len(rows), FEATURES), np.float32)
    table[:, 0:2] = rows[:, X : Y + 1] / 2
    table[:, 2:4] = np.tanh(2 * rows[:, X : Y + 1])
    table[1:, 4:6] = (velocities / typical_speed).clip(-2, 2)
    table[1:, 6] = np.log1p(steps[:, TIME] * typical_speed).clip(max=2.5)
    table[:, 7] = np.tanh(3 * np.log(rows[:, SIZE]))
    table[:, 8] = rows[:, COVERED]
    table[:, 9:] = openness, has_net
    return table


@functools.cache
def _session() -> OnnxSession:
    return OnnxSession(WEIGHTS)

"""The tracks as the rows of one array, and their motion model: a constant-velocity Kalman filter.

Standard deviations are in the object's own size and in seconds, so one model fits every distance and frame rate. A
detection is a row that begins like a track's: X, Y, W, H, SCORE, LABEL.
"""

import math

import numpy as np

from engine.kit.compiled import kernel
from nodes.vision import kalman
from nodes.vision.similarity import Similarity

X, Y, W, H, SCORE, LABEL, VX, VY, VW, VH = range(10)
"""X and Y are the centre. Velocities are against the scene."""
DETECTION_COLUMNS = 6
POSITION_COVARIANCE = 10
SIZE_COVARIANCE = POSITION_COVARIANCE + kalman.COVARIANCE_COLUMNS
"""The first columns of two Kalman covariances: the one that X and Y share, and the one that W and H share."""
ID, HITS, MISSES, UNSEEN, IS_SEEN, VOTES, REST_X, REST_Y, RESTED, CONFIRMATION = range(22, 32)
"""`ID` is 0 until the track is confirmed, which depends on its `CONFIRMATION` score. `MISSES` counts the rounds of
detection, and `UNSEEN` the seconds, since it was last detected. `IS_SEEN` is 1 if this frame shows it. `VOTES` is its
label's lead over others. It has stayed at `REST_X, REST_Y` for `RESTED` seconds.
"""
FIRST = 32
"""Four columns: the X, Y, W and H of its first detection, which move with the camera."""
AGE = 36
"""The seconds since that detection."""
CUT_SIDES = 37
"""Four columns: whether the picture's edge cut its last detection at the left, right, top and bottom."""
APPEARANCE = 41
"""The first of `BINS` columns that hold its colours."""
BINS = 128
COLUMNS = APPEARANCE + BINS

CENTRE_STD = 0.05
"""Sizes. The error of a certain detection's centre."""
SIZE_STD = 0.09
"""Sizes. The error of its width and height."""
LOW_SCORE_NOISE = 2.2
"""A detection with the score 0 has this many times those errors in addition."""
CENTRE_DRIFT = 0.16
"""Sizes. The random walk of the centre within one second."""
VELOCITY_DRIFT = 0.4
"""Sizes per second. The random walk of its velocity within one second."""
SIZE_DRIFT = 0.09
"""Sizes. The random walk of the width and height within one second."""
GROWTH_DRIFT = 0.05
"""Sizes per second. The random walk of their rate of change within one second."""
NEW_VELOCITY_STD = 1.5
"""Sizes per second, for a new track."""
NEW_GROWTH_STD = 0.12
"""Sizes per second, for a new track."""
FLOW_DRIFT = 0.2
"""Sizes. The error that optical flow gathers within one second."""
FLOW_SECONDS = 0.3
"""The time constant with which the velocity follows the optical flow."""
VELOCITY_DECAY_SECONDS = 4.0
"""The time constant with which a hidden object is assumed to slow down."""
REST_RADIUS = 0.15
"""Sizes. An object that moves less stands still."""
SETTLED_SECONDS = 1.0
"""An object that stood still for this long is not predicted to move while it is hidden."""
MAX_VOTES = 5.0
"""The most that a label can lead by, in summed scores, so that a wrong label can still be overturned."""


@kernel
def size_of(row: np.ndarray) -> float:
    return math.sqrt(row[W] * row[H])


@kernel
def begin(row: np.ndarray, detection: np.ndarray) -> None:
    row[:] = 0
    row[:DETECTION_COLUMNS] = detection[:DETECTION_COLUMNS]
    row[FIRST : FIRST + 4] = detection[:4]
    _set_variances(row, POSITION_COVARIANCE, (2 * CENTRE_STD) ** 2, NEW_VELOCITY_STD**2)
    _set_variances(row, SIZE_COVARIANCE, (2 * SIZE_STD) ** 2, NEW_GROWTH_STD**2)
    row[HITS] = 1
    row[IS_SEEN] = 1
    row[VOTES] = detection[SCORE]
    row[REST_X] = row[X]
    row[REST_Y] = row[Y]


@kernel
def advance(table: np.ndarray, step: float, camera: Similarity, moves: np.ndarray) -> None:
    """Predict every track `step` seconds on. `moves` holds their displacements by optical flow, or NaN."""
    zoom = abs(camera.linear)
    for number, row in enumerate(table):
        carried = camera.linear * complex(row[X], row[Y]) + camera.shift
        right = carried.real - row[X]
        down = carried.imag - row[Y]
        row[UNSEEN] = row[UNSEEN] + step
        row[IS_SEEN] = not math.isnan(moves[number, 0])
        row[W] = row[W] * zoom
        row[H] = row[H] * zoom
        row[REST_X] = row[REST_X] + right
        row[REST_Y] = row[REST_Y] + down
        row[FIRST + X] += right
        row[FIRST + Y] += down
        row[AGE] += step
        if row[IS_SEEN]:
            covariance = kalman.load_covariance(row, POSITION_COVARIANCE)
            share = max(1 - math.exp(-step / FLOW_SECONDS), covariance.vv / NEW_VELOCITY_STD**2 / 2)
            row[VX] += share * ((moves[number, 0] - right) / step - row[VX])
            row[VY] += share * ((moves[number, 1] - down) / step - row[VY])
            row[X] = row[X] + moves[number, 0]
            row[Y] = row[Y] + moves[number, 1]
            velocity_variance = covariance.vv + share * (VELOCITY_DRIFT**2 * FLOW_SECONDS - covariance.vv)
            _set_variances(row, POSITION_COVARIANCE, covariance.pp + FLOW_DRIFT**2 * step, velocity_variance)
        elif row[MISSES] and row[RESTED] > SETTLED_SECONDS:
            # What stood still when it was last seen is sought where it stood.
            row[X] = row[X] + right
            row[Y] = row[Y] + down
            row[VX] = 0
            row[VY] = 0
            continue
        else:
            row[X] = row[X] + right + row[VX] * step
            row[Y] = row[Y] + down + row[VY] * step
            _predict_covariance(row, POSITION_COVARIANCE, step, CENTRE_DRIFT, VELOCITY_DRIFT)
        if row[MISSES]:
            kept = math.exp(-step / VELOCITY_DECAY_SECONDS)
            row[VX] = row[VX] * kept
            row[VY] = row[VY] * kept
            row[VW] = 0
            row[VH] = 0
        row[W] = max(row[W] + row[VW] * step, row[W] / 2)
        row[H] = max(row[H] + row[VH] * step, row[H] / 2)
        _predict_covariance(row, SIZE_COVARIANCE, step, SIZE_DRIFT, GROWTH_DRIFT)


@kernel
def correct(row: np.ndarray, detection: np.ndarray) -> None:
    """Update a track with its detection."""
    noise = 1 + LOW_SCORE_NOISE * (1 - detection[SCORE])
    _update(row, detection, X, POSITION_COVARIANCE, noise * CENTRE_STD)
    _update(row, detection, W, SIZE_COVARIANCE, noise * SIZE_STD)
    if math.hypot(row[X] - row[REST_X], row[Y] - row[REST_Y]) < REST_RADIUS * size_of(row):
        row[RESTED] += row[UNSEEN]
    else:
        row[REST_X] = row[X]
        row[REST_Y] = row[Y]
        row[RESTED] = 0
    votes = row[VOTES] + (detection[SCORE] if detection[LABEL] == row[LABEL] else -detection[SCORE])
    if votes < 0:
        row[LABEL] = detection[LABEL]
    row[VOTES] = min(abs(votes), MAX_VOTES)
    row[SCORE] = detection[SCORE]
    row[HITS] = row[HITS] + 1
    row[MISSES] = 0
    row[UNSEEN] = 0
    row[IS_SEEN] = 1


@kernel
def _set_variances(row: np.ndarray, column: int, value_variance: float, velocity_variance: float) -> None:
    kalman.store(row, column, kalman.Covariance(value_variance, 0.0, 0.0, velocity_variance, 0.0, 0.0))


@kernel
def _predict_covariance(row: np.ndarray, column: int, step: float, value_drift: float, velocity_drift: float) -> None:
    noise = kalman.ProcessNoise(value_drift**2, velocity_drift**2, 0.0)
    kalman.store(row, column, kalman.predict_covariance(kalman.load_covariance(row, column), step, noise))


@kernel
def _update(row: np.ndarray, detection: np.ndarray, first: int, covariance_column: int, std: float) -> None:
    """The Kalman correction of the two values from column `first` on, and of their velocities."""
    covariance, gain = kalman.correct_covariance(kalman.load_covariance(row, covariance_column), std**2)
    kalman.store(row, covariance_column, covariance)
    for column in range(first, first + 2):
        state = kalman.correct_state(kalman.Kinematics(row[column], row[VX + column], 0.0), gain, detection[column])
        row[column] = state.position
        row[VX + column] = state.velocity

"""The tracks as the rows of one array, and their motion model: a constant-velocity Kalman filter.

Standard deviations are in the object's own size and in seconds, so one model fits every distance and frame rate. A
detection is a row that begins like a track's: X, Y, W, H, SCORE, LABEL.
"""

import math

import numpy as np

from engine.kit.compiled import kernel
from nodes.track.settings.multi import BoxMotion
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

MAX_VOTES = 5.0
"""The most that a label can lead by, in summed scores, so that a wrong label can still be overturned."""


@kernel
def size_of(row: np.ndarray) -> float:
    return math.sqrt(row[W] * row[H])


@kernel
def begin(row: np.ndarray, detection: np.ndarray, model: BoxMotion) -> None:
    row[:] = 0
    row[:DETECTION_COLUMNS] = detection[:DETECTION_COLUMNS]
    row[FIRST : FIRST + 4] = detection[:4]
    _set_variances(row, POSITION_COVARIANCE, (2 * model.centre_std) ** 2, model.new_velocity_std**2)
    _set_variances(row, SIZE_COVARIANCE, (2 * model.size_std) ** 2, model.new_growth_std**2)
    row[HITS] = 1
    row[IS_SEEN] = 1
    row[VOTES] = detection[SCORE]
    row[REST_X] = row[X]
    row[REST_Y] = row[Y]


@kernel
def advance(table: np.ndarray, step: float, camera: Similarity, moves: np.ndarray, model: BoxMotion) -> None:
    """Predict every track `step` seconds on. `moves` holds their displacements by optical flow, or NaN."""
    zoom = abs(camera.linear)
    for number, row in enumerate(table):
        carried = camera.linear * complex(row[X], row[Y]) + camera.shift
        right = carried.real - row[X]
        down = carried.imag - row[Y]
        row[UNSEEN] += step
        row[IS_SEEN] = not math.isnan(moves[number, 0])
        row[W] *= zoom
        row[H] *= zoom
        row[REST_X] += right
        row[REST_Y] += down
        row[FIRST + X] += right
        row[FIRST + Y] += down
        row[AGE] += step
        if row[IS_SEEN]:
            covariance = kalman.load_covariance(row, POSITION_COVARIANCE)
            share = max(1 - math.exp(-step / model.flow_seconds), covariance.vv / model.new_velocity_std**2 / 2)
            row[VX] += share * ((moves[number, 0] - right) / step - row[VX])
            row[VY] += share * ((moves[number, 1] - down) / step - row[VY])
            row[X] += moves[number, 0]
            row[Y] += moves[number, 1]
            velocity_variance = covariance.vv + share * (model.velocity_drift**2 * model.flow_seconds - covariance.vv)
            _set_variances(row, POSITION_COVARIANCE, covariance.pp + model.flow_drift**2 * step, velocity_variance)
        elif row[MISSES] and row[RESTED] > model.settled_seconds:
            # What stood still when it was last seen is sought where it stood.
            row[X] += right
            row[Y] += down
            row[VX] = 0
            row[VY] = 0
            continue
        else:
            row[X] = row[X] + right + row[VX] * step
            row[Y] = row[Y] + down + row[VY] * step
            _predict_covariance(row, POSITION_COVARIANCE, step, model.centre_drift, model.velocity_drift)
        if row[MISSES]:
            kept = math.exp(-step / model.velocity_decay_seconds)
            row[VX] *= kept
            row[VY] *= kept
            row[VW] = 0
            row[VH] = 0
        row[W] = max(row[W] + row[VW] * step, row[W] / 2)
        row[H] = max(row[H] + row[VH] * step, row[H] / 2)
        _predict_covariance(row, SIZE_COVARIANCE, step, model.size_drift, model.growth_drift)


@kernel
def correct(row: np.ndarray, detection: np.ndarray, model: BoxMotion) -> None:
    """Update a track with its detection."""
    noise = 1 + model.low_score_noise * (1 - detection[SCORE])
    _update(row, detection, X, POSITION_COVARIANCE, noise * model.centre_std)
    _update(row, detection, W, SIZE_COVARIANCE, noise * model.size_std)
    if math.hypot(row[X] - row[REST_X], row[Y] - row[REST_Y]) < model.rest_radius * size_of(row):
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
    row[HITS] += 1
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

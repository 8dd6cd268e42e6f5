"""Gravity, from the stretches of a path in which the object flies freely.

A free flight is a plateau of the acceleration, and all flights have the same one. A hand or a drone may also hold an
acceleration for a moment, but then it holds others as often. So one plateau must recur, and outlast all rivals.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nodes.rig.settings import FlightRules

EARTH_GRAVITY = 9.81
"""Metres per second squared."""


class Gravity(NamedTuple):
    acceleration: np.ndarray
    """In the path's units of length."""
    flights: int


def find_gravity(
    times: np.ndarray, points: np.ndarray, step: float, down: np.ndarray, noise: float, rules: FlightRules
) -> Gravity | None:
    """`None` if the path shows no clear free flights.

    Args:
        times: Multiples of `step` seconds, with gaps.
        points: (n, 3).
        down: A unit vector that points roughly down.
        noise: The length of one noise unit at the path's distance from the cameras.
    """
    length = max(round(rules.window / step) + 1, 5)
    if len(times) < length:
        return None
    starts, accelerations = _parabolic_windows(times, points, step, length, noise, rules)
    if not len(starts):
        return None
    sizes = np.linalg.norm(accelerations, axis=1)
    stride = 1 + len(starts) // rules.max_candidates
    is_alike = np.linalg.norm(accelerations[::stride, None] - accelerations[::stride], axis=2) < (
        rules.agreement * sizes[::stride, None]
    )
    counts = is_alike.sum(axis=1)
    is_downward = accelerations[::stride] @ down > np.cos(np.radians(rules.max_tilt)) * sizes[::stride]
    if not is_downward.any():
        return None
    best = int((counts * is_downward).argmax())
    centre = accelerations[::stride][is_alike[best]].mean(axis=0)
    distances = np.linalg.norm(accelerations - centre, axis=1) / np.linalg.norm(centre)
    is_rival = (distances > 4 * rules.agreement) & (sizes > np.linalg.norm(centre) / 2)
    members = starts[distances < rules.agreement]
    flights = np.split(members, np.flatnonzero(np.diff(members) >= length) + 1)
    if len(flights) < rules.min_flights or counts[best] < rules.dominance * counts[is_rival[::stride]].max(initial=0):
        return None
    return Gravity(np.median(accelerations[distances < rules.agreement], axis=0), len(flights))


def _parabolic_windows(
    times: np.ndarray, points: np.ndarray, step: float, length: int, noise: float, rules: FlightRules
) -> tuple[np.ndarray, np.ndarray]:
    """The first rows and the accelerations of the windows of `length` rows that a clearly bent parabola fits."""
    seconds = (length - 1) * step
    design = np.vander(np.linspace(-seconds / 2, seconds / 2, length), 3)
    windows = sliding_window_view(points, length, axis=0)
    coefficients = windows @ np.linalg.pinv(design).T
    misfits = np.sqrt(((coefficients @ design.T - windows) ** 2).sum(axis=1).mean(axis=1))
    accelerations = 2 * coefficients[..., 0]
    sags = np.linalg.norm(accelerations, axis=1) * seconds**2 / 8
    is_unbroken = times[length - 1 :] - times[: len(windows)] < seconds + step / 2
    starts = np.flatnonzero(is_unbroken & (sags > rules.min_sag * noise) & (misfits < rules.max_misfit * sags))
    return starts, accelerations[starts]

"""A discriminative correlation filter, fitted to stored views of the object and its surroundings.

It is ridge regression onto a Gaussian peak, with a hinge loss on the background: a position that already scores under
zero costs nothing. Dual coordinate descent solves it, so each frame starts from the last solution, and a view can be
removed exactly. There is no Fourier transform and so no wrap-around: every negative example is real background.
"""

import numpy as np

from engine.kit.compiled import fast_kernel
from nodes.track.object.features import CHANNELS

VIEWS = 32
"""The views that are stored."""
RIDGE = 60.0
"""The regularisation, for the first view. It is divided by each later view's weight."""
PEAK_STD = 0.8
"""Cells: the width of the desired response."""
TAPER = 0.62
"""In half sides of the box: the standard deviation of the spatial window on the weights."""
LATER_WEIGHT = 0.4
"""A new view's weight, against 1 for the first view, which the user chose."""
VIEW_DECAY = 0.96
"""The factor on those weights with each new view."""
REVISITED_VIEWS = 3
"""The older views that are refitted with each new one."""


class Template:
    """Weights over (rows, columns) cells, learned from windows that reach `margin` cells further on each side."""

    def __init__(self, rows: int, columns: int, margin: int) -> None:
        self.weights = np.zeros((rows, columns, CHANNELS), np.float32)
        self.views = np.zeros((VIEWS, rows + 2 * margin, columns + 2 * margin, CHANNELS), np.float32)
        self.duals = np.zeros((VIEWS, 2 * margin + 1, 2 * margin + 1), np.float32)
        self.trust = np.zeros(VIEWS)
        self.mean = np.zeros(CHANNELS, np.float32)
        self._turn = 0
        steps = np.arange(-margin, margin + 1)
        self._labels = np.exp(-(steps[:, None] ** 2 + steps**2) / (2 * PEAK_STD**2)).astype(np.float32)
        down, across = ((np.arange(side) + 0.5) / side * 2 - 1 for side in (rows, columns))
        # The rim of a box is the likeliest to be background, so weight there costs more.
        taper = np.exp(-(down[:, None] ** 2 + across**2) / (2 * TAPER**2))
        self._taper = np.repeat(taper, CHANNELS, axis=1).astype(np.float32)

    def respond(self, features: np.ndarray) -> np.ndarray:
        """The score at each position at which the filter fits in the features: near 1 on the object, 0 off it."""
        return _correlate(features - self.mean, self.weights)

    def add(self, features: np.ndarray) -> None:
        """Remember a window with the object in its middle."""
        first = not self.trust.any()
        if first:
            self.mean = features.mean(axis=(0, 1))
        slot = int(self.trust.argmin()) if first else 1 + int(self.trust[1:].argmin())
        _withdraw(self.views[slot], self.duals[slot], self.weights, self._taper)
        np.subtract(features, self.mean, out=self.views[slot])
        self.trust[1:] *= VIEW_DECAY
        self.trust[slot] = 1.0 if first else LATER_WEIGHT
        for _ in range(8 if first else 1):
            self._fit(slot, everywhere=True)
        filled = int(np.count_nonzero(self.trust))
        for visit in range(REVISITED_VIEWS):
            self._turn += 1
            self._fit(self._turn % filled, everywhere=visit == 0 and self._turn % 2 == 0)
        self._fit(0, everywhere=False)
        self._fit(slot, everywhere=False)

    def _fit(self, slot: int, everywhere: bool) -> None:
        ridge = RIDGE / float(self.trust[slot])
        _descend(self.views[slot], self._labels, self.duals[slot], self.weights, self._taper, ridge, everywhere)


@fast_kernel
def _dot(lines: np.ndarray, weights: np.ndarray, top: int, left: int) -> float:
    total = np.float32(0)
    start = np.uint64(left * CHANNELS)
    for row in range(weights.shape[0]):
        for at in range(weights.shape[1]):
            total += lines[np.uint64(top + row), start + np.uint64(at)] * weights[row, at]
    return float(total)


@fast_kernel
def _shift(lines: np.ndarray, weights: np.ndarray, taper: np.ndarray, top: int, left: int, amount: float) -> None:
    gain = np.float32(amount)
    start = np.uint64(left * CHANNELS)
    for row in range(weights.shape[0]):
        for at in range(weights.shape[1]):
            weights[row, at] += gain * taper[row, at] * lines[np.uint64(top + row), start + np.uint64(at)]


@fast_kernel
def _correlate(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    lines = features.reshape(len(features), -1)
    flat = weights.reshape(len(weights), -1)
    response = np.empty((features.shape[0] - weights.shape[0] + 1, features.shape[1] - weights.shape[1] + 1))
    for top in range(response.shape[0]):
        for left in range(response.shape[1]):
            response[top, left] = _dot(lines, flat, top, left)
    return response


@fast_kernel
def _withdraw(view: np.ndarray, duals: np.ndarray, weights: np.ndarray, taper: np.ndarray) -> None:
    lines = view.reshape(len(view), -1)
    flat = weights.reshape(len(weights), -1)
    for top in range(len(duals)):
        for left in range(len(duals)):
            if duals[top, left] != 0:
                _shift(lines, flat, taper, top, left, -float(duals[top, left]))
                duals[top, left] = 0


@fast_kernel
def _descend(
    view: np.ndarray,
    labels: np.ndarray,
    duals: np.ndarray,
    weights: np.ndarray,
    taper: np.ndarray,
    ridge: float,
    everywhere: bool,
) -> None:
    """One pass of dual coordinate descent over a view: over all positions, or only over its support vectors and its
    peak.
    """
    lines = view.reshape(len(view), -1)
    flat = weights.reshape(len(weights), -1)
    side = len(duals)
    energies = np.empty(view.shape[:2], np.float32)
    for row in range(view.shape[0]):
        for column in range(view.shape[1]):
            energy = np.float32(0)
            for channel in range(CHANNELS):
                energy += view[row, column, channel] ** 2
            energies[row, column] = energy
    for visit in range(side * side):
        # A prime stride keeps neighbours, which are alike, apart.
        top, left = divmod((side * side // 2 + visit * 211) % (side * side), side)
        label = labels[top, left]
        dual = duals[top, left]
        if not everywhere and dual == 0 and label < 0.05:
            continue
        error = label - _dot(lines, flat, top, left) - ridge * dual
        if label < 0.05 and dual == 0 and error >= 0:
            continue
        curvature = ridge
        for row in range(weights.shape[0]):
            for column in range(weights.shape[1]):
                curvature += taper[row, column * CHANNELS] * energies[top + row, left + column]
        change = min(error / curvature, -dual) if label < 0.05 else error / curvature
        _shift(lines, flat, taper, top, left, float(change))
        duals[top, left] += change

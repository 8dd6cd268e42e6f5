"""Splitting a blob among the objects that make it up, by fitting a Gaussian mixture with expectation-maximisation."""

import math

import numpy as np

from engine.kit.compiled import kernel
from nodes.track.masked.bodies import COLUMNS, MASS, XX, XY, YY, X, Y, add_pixel, mahalanobis_sq, normalise

MAX_PIXELS = 600
"""A larger blob is subsampled to about this many pixels for each object."""


def split(pixels: np.ndarray, expected: np.ndarray, iterations: int, pliancy: float) -> np.ndarray:
    """The body of each object within a blob.

    Args:
        pixels: The blob's rows of x, y and weight.
        expected: The objects' predicted bodies. The fit starts there, and keeps their masses' proportions.
        pliancy: From 0 to 1, how far a body's shape may go from the expected one towards its pixels'.
    """
    stride = 1 + len(pixels) // (MAX_PIXELS * len(expected))
    return _fit(pixels[::stride] * (1.0, 1.0, stride), np.array(expected), iterations, float(pliancy))


@kernel
def _fit(pixels: np.ndarray, expected: np.ndarray, iterations: int, pliancy: float) -> np.ndarray:
    bodies = expected.copy()
    count = len(bodies)
    priors = np.empty(count)
    shares = np.empty(count)
    for _ in range(iterations):
        sums = np.zeros((count, COLUMNS))
        for number in range(count):
            body = bodies[number]
            priors[number] = math.log(expected[number, MASS] / math.sqrt(body[XX] * body[YY] - body[XY] * body[XY]))
        for at in range(len(pixels)):
            best = -math.inf
            for number in range(count):
                shares[number] = priors[number] - mahalanobis_sq(bodies[number], pixels[at, X], pixels[at, Y]) / 2
                best = max(best, shares[number])
            total = 0.0
            for number in range(count):
                shares[number] = math.exp(shares[number] - best)
                total += shares[number]
            for number in range(count):
                add_pixel(sums[number], pixels[at, X], pixels[at, Y], pixels[at, 2] * shares[number] / total)
        for number in range(count):
            found = sums[number]
            bodies[number, MASS] = found[MASS]
            if found[MASS] > 1e-3 * expected[number, MASS]:
                normalise(found)
                bodies[number, X] = found[X]
                bodies[number, Y] = found[Y]
                for column in range(XX, YY + 1):
                    bodies[number, column] = (1 - pliancy) * expected[number, column] + pliancy * found[column]
    return bodies

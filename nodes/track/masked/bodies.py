"""A mask's pixels as bodies: Gaussians with a mass, in pixels of the mask."""

from typing import NamedTuple

import cv2
import numpy as np

from engine.kit.compiled import kernel

X, Y, XX, XY, YY, MASS = range(6)
"""The columns of a table of bodies: the centroid, the covariance, and the sum of the pixels' weights."""
COLUMNS = 6
PIXEL_VARIANCE = 1 / 12
"""That of a uniform square of side 1."""
SIDE_STDS = 3.7
"""A body's side in standard deviations: between a rectangle's 3.46 and an ellipse's 4."""


class Blobs(NamedTuple):
    """The connected pieces of a mask."""

    bodies: np.ndarray
    """One row for each."""
    pixels: np.ndarray
    """(n, 3): the x, y and weight of every marked pixel."""
    owners: np.ndarray
    """(n,): each pixel's row in `bodies`."""


def find_blobs(mask: np.ndarray, weights: np.ndarray | None = None) -> Blobs:
    """Without an image of `weights`, each pixel weighs 1."""
    left, top, width, height = cv2.boundingRect(mask)
    if not width:
        return Blobs(np.empty((0, COLUMNS)), np.empty((0, 3)), np.empty(0, np.int64))
    part = mask[top : top + height, left : left + width]
    count, labels = cv2.connectedComponents(part)
    columns, rows = np.asarray(cv2.findNonZero(part), np.int32).reshape(-1, 2).T
    owners = labels[rows, columns].astype(np.int64) - 1
    pixels = np.ones((len(owners), 3))
    pixels[:, X] = columns + (left + 0.5)
    pixels[:, Y] = rows + (top + 0.5)
    if weights is not None:
        pixels[:, 2] += weights[rows + top, columns + left]
    return Blobs(moments(pixels, owners, count - 1), pixels, owners)


def regrouped(blobs: Blobs, groups: np.ndarray) -> Blobs:
    """The blobs joined by their number in `groups`. Those with -1 are dropped."""
    numbers = np.unique(groups[groups >= 0])
    owners = groups[blobs.owners]
    is_kept = owners >= 0
    owners = np.searchsorted(numbers, owners[is_kept])
    pixels = blobs.pixels[is_kept]
    return Blobs(moments(pixels, owners, len(numbers)), pixels, owners)


def lengths(bodies: np.ndarray) -> np.ndarray:
    """Each body's length along its major axis."""
    mean = (bodies[:, XX] + bodies[:, YY]) / 2
    return np.asarray(SIDE_STDS * np.sqrt(mean + np.hypot(bodies[:, XX] - mean, bodies[:, XY])))


def boxes(bodies: np.ndarray) -> np.ndarray:
    """Rows of x, y, w and h. Each box is centred on its body's centroid, so a thin tail hardly moves it."""
    sides = SIDE_STDS * np.sqrt(bodies[:, [XX, YY]])
    return np.hstack([bodies[:, :2] - sides / 2, sides])


@kernel
def moments(pixels: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """The body of each owner's pixels."""
    bodies = np.zeros((count, COLUMNS))
    for at in range(len(pixels)):
        add_pixel(bodies[owners[at]], pixels[at, 0], pixels[at, 1], pixels[at, 2])
    for body in bodies:
        normalise(body)
    return bodies


@kernel
def add_pixel(sums: np.ndarray, x: float, y: float, weight: float) -> None:
    sums[X] += weight * x
    sums[Y] += weight * y
    sums[XX] += weight * x * x
    sums[XY] += weight * x * y
    sums[YY] += weight * y * y
    sums[MASS] += weight


@kernel
def normalise(sums: np.ndarray) -> None:
    """Turn the sums of `add_pixel` into a body."""
    mass = max(sums[MASS], 1e-9)
    sums[X] /= mass
    sums[Y] /= mass
    sums[XX] = sums[XX] / mass - sums[X] * sums[X] + PIXEL_VARIANCE
    sums[XY] = sums[XY] / mass - sums[X] * sums[Y]
    sums[YY] = sums[YY] / mass - sums[Y] * sums[Y] + PIXEL_VARIANCE


@kernel
def mahalanobis_sq(body: np.ndarray, x: float, y: float) -> float:
    """The squared distance of a point from a body, in standard deviations. An ellipse's outline is at 4."""
    across = x - body[X]
    down = y - body[Y]
    spread = body[YY] * across * across - 2 * body[XY] * across * down + body[XX] * down * down
    return spread / (body[XX] * body[YY] - body[XY] * body[XY])


@kernel
def distances(bodies: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The Mahalanobis distance of each other's centroid (columns) from each body (rows)."""
    found = np.empty((len(bodies), len(others)))
    for row in range(len(bodies)):
        for column in range(len(others)):
            found[row, column] = np.sqrt(mahalanobis_sq(bodies[row], others[column, X], others[column, Y]))
    return found

"""A uniform cubic B-spline in space, and the banded normal equations that fit one."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

ORDER = 4
"""The control points that each point of the curve depends on."""
_BASIS = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
"""Their weights, as polynomials in the time within a span. Row k belongs to its kth power."""
_SECOND_DIFFERENCE = np.array([1.0, -2.0, 1.0])


@dataclass(frozen=True)
class BandedRows:
    """A sparse matrix whose row i holds `weights[i]`, in the columns from `first[i]` on."""

    first: np.ndarray
    weights: np.ndarray
    columns: int

    def matrix(self) -> sparse.csr_array:
        rows, width = self.weights.shape
        indices = (self.first[:, None] + np.arange(width)).ravel()
        return sparse.csr_array((self.weights.ravel(), indices, width * np.arange(rows + 1)), (rows, self.columns))

    def normal_band(self, information: np.ndarray) -> np.ndarray:
        """The normal matrix over 3-D control points, given an (n, 3, 3) information matrix for each row.

        It is in LAPACK's lower banded form, with the coordinates of a control point next to each other.
        """
        width = self.weights.shape[1]
        band = np.zeros((3 * ORDER, 3 * self.columns))
        for distance in range(width):
            products = self.weights[:, : width - distance] * self.weights[:, distance:]
            blocks = BandedRows(self.first, products, self.columns).matrix().T @ information.reshape(-1, 9)
            for row, column in np.ndindex(3, 3):
                if (diagonal := 3 * distance + row - column) >= 0:
                    band[diagonal, column::3] = blocks[:, 3 * row + column]
        return band


@dataclass(frozen=True, eq=False)
class PathSpline:
    start: float
    """The time that the first control point stands for."""
    spacing: float
    controls: np.ndarray
    """(k, 3)."""

    @property
    def knots(self) -> np.ndarray:
        return self.start + self.spacing * np.arange(len(self.controls))

    def basis(self, times: np.ndarray, derivative: int = 0) -> BandedRows:
        """The weights of the control points at these times. Beyond its ends the curve stands still."""
        places = ((times - self.start) / self.spacing - 1).clip(0, len(self.controls) - 3 - 1e-9)
        first = places.astype(int)
        coefficients = np.polynomial.polynomial.polyder(_BASIS, derivative, 1 / self.spacing)
        powers = np.vander(places - first, ORDER - derivative, increasing=True)
        return BandedRows(first, powers @ coefficients, len(self.controls))

    def at(self, times: np.ndarray, derivative: int = 0) -> np.ndarray:
        return np.asarray(self.basis(times, derivative).matrix() @ self.controls)

    def second_differences(self) -> BandedRows:
        count = len(self.controls) - 2
        return BandedRows(np.arange(count), np.tile(_SECOND_DIFFERENCE, (count, 1)), len(self.controls))

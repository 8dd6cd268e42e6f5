"""The Euclidean minimum spanning tree of a set of points, and the two ways to cut it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_PRIM_LIMIT = 1500
"""Up to this many points, doubled for every two dimensions, the vectorised quadratic search beats a k-d tree."""


@dataclass(frozen=True, eq=False)
class SpanningTree:
    """A minimum spanning tree over the distinct points, which are its vertices."""

    vertices: np.ndarray
    """(m, d), in order of first appearance."""
    vertex_of: np.ndarray
    """(n,): the vertex of each given point."""
    edges: np.ndarray
    """(m - 1, 2) vertex numbers as (parent, child), outwards from vertex 0."""
    lengths: np.ndarray
    """(m - 1,)"""

    def cut_into(self, k: int) -> np.ndarray:
        """Vertex labels 1..k, or 1..m if there are fewer vertices. Of equal edges the earlier is cut."""
        if k < 1:
            raise ValueError(f"k must be at least 1, not {k}")
        cut = np.zeros(len(self.edges), bool)
        cut[np.argsort(-self.lengths, kind="stable")[: k - 1]] = True
        return self._components(cut)

    def cut_at(self, gap: float) -> np.ndarray:
        """Vertex labels from 1, once every edge longer than `gap` is cut."""
        if not gap >= 0:
            raise ValueError(f"gap must be 0 or more, not {gap}")
        return self._components(self.lengths > gap)

    def _components(self, cut: np.ndarray) -> np.ndarray:
        from nodes.cluster.kernels import label_components

        return label_components(self.edges.copy(), cut)[: len(self.vertices)]


def spanning_tree(points: ArrayLike) -> SpanningTree:
    """The exact tree of (n, d) points, in n log n time where the dimensions are few."""
    from nodes.cluster.kernels import find_distinct, prim

    rows = as_rows(points)
    firsts, vertex_of = find_distinct(rows.view(np.uint64))
    vertices = rows.take(firsts, axis=0)
    if not len(vertices):
        return SpanningTree(vertices, vertex_of, np.empty((0, 2), np.int64), np.empty(0))
    max_coordinate = float(np.abs(vertices).max())
    if not math.isfinite(max_coordinate):
        raise ValueError("points must be finite, but some are NaN or infinite")
    # Scaling by a power of two is exact, and keeps the squares of huge or tiny coordinates in range.
    exponent = math.frexp(max_coordinate)[1]
    axes = np.zeros((max(rows.shape[1], 2), len(vertices)))
    np.ldexp(vertices.T, -exponent, out=axes[: rows.shape[1]])
    edges, lengths_sq = _by_kd_tree(axes) if len(vertices) > _PRIM_LIMIT * 2 ** (min(len(axes), 60) / 2) else prim(axes)
    return SpanningTree(vertices, vertex_of, edges, np.ldexp(np.sqrt(lengths_sq), exponent))


def _by_kd_tree(axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from nodes.cluster import forest
    from nodes.cluster.boruvka import boruvka

    edges, lengths_sq = boruvka(np.ascontiguousarray(axes.T))
    order, outwards = forest.prim(axes.shape[1], edges, 0)
    return outwards, lengths_sq[order]


def as_rows(points: ArrayLike) -> np.ndarray:
    """The points as a fresh (n, d) float64 array, the one type that the loops are compiled for."""
    rows = np.asarray(points, np.float64)
    if rows.ndim == 1:
        rows = rows[:, None]
    if rows.ndim != 2 or not rows.shape[1]:
        raise ValueError(f"points must have shape (n, dimensions), not {rows.shape}")
    return np.add(rows, 0.0, order="C")  # Turns -0.0 into 0.0, so that equal points have equal bits.

"""Maximum-spacing clusters of a weighted graph."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nodes.cluster.forest import kruskal, large_components, prim

NOISE = 0


@dataclass(frozen=True, eq=False)
class GraphClusters:
    labels: np.ndarray
    """1 to k for each vertex, numbered in order of first appearance; or `NOISE`."""
    tree: np.ndarray
    """The (m, 2) edges of the minimum spanning forest, cut ones included."""
    spacing: float
    """The lightest edge that was cut; infinite if there is none."""


def graph_clusters(
    count: int,
    edges: np.ndarray,
    weights: np.ndarray,
    k: int | None,
    algorithm: Literal["kruskal", "prim"] = "kruskal",
    start: int = 0,
    *,
    gap: float = math.inf,
    min_size: int = 1,
) -> GraphClusters:
    """Cluster a weighted graph by cutting its minimum spanning forest.

    Args:
        count: The number of vertices, which are numbered from 0.
        edges: (m, 2) pairs of vertices.
        weights: (m,) weights. Ties are broken by the vertices' numbers, so both algorithms agree.
        k: The number of clusters, or `None` to cut at `gap`.
        start: Where Prim's algorithm starts.
        gap: Without `k`, every heavier edge is cut.
        min_size: A smaller component is noise, and no cluster.
    """
    if k is not None and not 1 <= k <= count:
        raise ValueError(f"k must be between 1 and the number of vertices ({count}), not {k}")
    edges = np.sort(np.asarray(edges, np.int64).reshape(-1, 2), axis=1)
    if not (0 <= start < count and (edges >= 0).all() and (edges < count).all()):
        raise ValueError(f"vertices are numbered from 0 to {count - 1}")
    ranked = _ranked(edges, np.asarray(weights))
    edges = edges[ranked]
    weights = np.asarray(weights)[ranked]
    forest = np.sort(prim(count, edges, start)[0]) if algorithm == "prim" else np.flatnonzero(kruskal(count, edges)[0])
    if k is None:
        kept = int(np.searchsorted(weights[forest], gap, "right"))
    else:
        large = large_components(count, edges[forest], min_size)
        if large.max() < k:
            raise ValueError(f"no cut gives more than {large.max()} clusters of {min_size} or more, and k is {k}")
        kept = int(np.flatnonzero(large >= k)[-1])
    components = kruskal(count, edges[forest[:kept]])[1]
    is_large = np.bincount(components)[components] >= min_size
    firsts = np.flatnonzero(is_large & (components == np.arange(count)))
    labels = np.full(count, NOISE)
    if k is not None and len(firsts) > k:
        raise Disconnected(firsts)
    labels[is_large] = np.searchsorted(firsts, components[is_large]) + 1
    return GraphClusters(labels, edges[forest], float(weights[forest[kept]]) if len(forest) > kept else np.inf)


def _ranked(edges: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The order by weight, and then by vertices. Only ties get the slow sort by several keys."""
    order = np.argsort(weights)
    is_equal = weights[order[1:]] == weights[order[:-1]]
    places = np.flatnonzero(np.r_[is_equal, False] | np.r_[False, is_equal])
    tied = order[places]
    order[places] = tied[np.lexsort((edges[tied, 1], edges[tied, 0], weights[tied]))]
    return order


class Disconnected(ValueError):
    """The graph has more connected components than clusters were asked for. `firsts` has a vertex of each."""

    def __init__(self, firsts: np.ndarray) -> None:
        super().__init__(f"the graph is in {len(firsts)} pieces that no edge joins, so k must be at least that")
        self.firsts = firsts


def uneven_pairs(edges: np.ndarray, weights: np.ndarray) -> int:
    """How many pairs of different vertices are listed with more than one weight."""
    rows = np.column_stack([np.sort(edges, axis=1), weights])[edges[:, 0] != edges[:, 1]]
    rows = rows[np.lexsort(rows.T[::-1])]
    differs = (rows[1:, :2] == rows[:-1, :2]).all(axis=1) & (rows[1:, 2] != rows[:-1, 2])
    return len(np.unique(rows[1:, :2][differs], axis=0))

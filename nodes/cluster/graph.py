"""Maximum-spacing clusters of a weighted graph."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nodes.cluster.forest import kruskal, prim


@dataclass(frozen=True, eq=False)
class GraphClusters:
    labels: np.ndarray
    """1 to k for each vertex, numbered in order of first appearance."""
    tree: np.ndarray
    """The (m, 2) edges of the minimum spanning forest, cut ones included."""
    spacing: float
    """The lightest edge between two clusters; infinite if there is none."""


def graph_clusters(
    count: int,
    edges: np.ndarray,
    weights: np.ndarray,
    k: int,
    algorithm: Literal["kruskal", "prim"] = "kruskal",
    start: int = 0,
) -> GraphClusters:
    """Cluster vertices 0 to count - 1. Equal weights are ranked by their vertices, so both algorithms agree."""
    if not 1 <= k <= count:
        raise ValueError(f"k must be between 1 and the number of vertices ({count}), not {k}")
    edges = np.sort(np.asarray(edges, np.int64).reshape(-1, 2), axis=1)
    if not (0 <= start < count and (edges >= 0).all() and (edges < count).all()):
        raise ValueError(f"vertices are numbered from 0 to {count - 1}")
    ranked = np.lexsort((edges[:, 1], edges[:, 0], weights))
    edges, weights = edges[ranked], np.asarray(weights)[ranked]
    forest = np.sort(prim(count, edges, start)[0]) if algorithm == "prim" else np.flatnonzero(kruskal(count, edges)[0])
    pieces = kruskal(count, edges[forest[: count - k]])[1]
    if len(forest) < count - k:
        raise InPieces(np.unique(pieces))
    spacing = float(weights[forest[count - k]]) if len(forest) > count - k else np.inf
    return GraphClusters(np.unique(pieces, return_inverse=True)[1] + 1, edges[forest], spacing)


class InPieces(ValueError):
    """The graph falls into more pieces than clusters were asked for. `firsts` has a vertex of each."""

    def __init__(self, firsts: np.ndarray) -> None:
        super().__init__(f"the graph is in {len(firsts)} pieces that no edge joins, so k must be at least that")
        self.firsts = firsts


def uneven_pairs(edges: np.ndarray, weights: np.ndarray) -> int:
    """How many pairs of different vertices are listed with more than one weight."""
    rows = np.column_stack([np.sort(edges, axis=1), weights])[edges[:, 0] != edges[:, 1]]
    rows = rows[np.lexsort(rows.T[::-1])]
    differs = (rows[1:, :2] == rows[:-1, :2]).all(axis=1) & (rows[1:, 2] != rows[:-1, 2])
    return len(np.unique(rows[1:, :2][differs], axis=0))

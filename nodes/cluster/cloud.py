"""The clusters of a weighted cloud, each with its weight, centre and extent."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nodes.cluster.tree import SpanningTree, as_rows, spanning_tree


@dataclass(frozen=True, eq=False)
class CloudClusters:
    """Clusters, heaviest first: row `i` of `counts`, `weights`, `centres`, `lows` and `highs` is label `i + 1`."""

    tree: SpanningTree
    labels: np.ndarray
    """One for each given point."""
    vertex_labels: np.ndarray
    """One for each vertex of the tree."""
    counts: np.ndarray
    weights: np.ndarray
    centres: np.ndarray
    """Weighted means; the plain mean where a cluster weighs nothing."""
    lows: np.ndarray
    highs: np.ndarray


def cluster_cloud(
    points: ArrayLike, weights: ArrayLike, *, k: int | None = None, gap: float | None = None
) -> CloudClusters:
    """Cluster (n, d) points with (n,) weights into at most `k`, or wherever they lie more than `gap` apart."""
    from nodes.cluster.kernels import summarise

    rows, masses = as_rows(points), np.array(weights, np.float64)
    if masses.shape != (len(rows),):
        raise ValueError(f"{len(rows)} points need {len(rows)} weights, not an array of shape {masses.shape}")
    tree = spanning_tree(rows)
    if k is not None and gap is None:
        pieces = tree.cut_into(k)
    elif gap is not None and k is None:
        pieces = tree.cut_at(gap)
    else:
        raise ValueError("give either k or gap")
    clusters = int(pieces.max(initial=0))
    counts, totals, centres, lows, highs = summarise(rows, masses, pieces[tree.vertex_of], clusters)
    order = np.argsort(-totals, kind="stable")
    vertex_labels = np.argsort(order)[pieces - 1] + 1
    columns = (column[order] for column in (counts, totals, centres, lows, highs))
    return CloudClusters(tree, vertex_labels[tree.vertex_of], vertex_labels, *columns)

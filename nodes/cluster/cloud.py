"""The clusters of a set of points, or of a weighted cloud."""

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
    """Cluster a weighted cloud, and summarise each cluster. Give either `k` or `gap`.

    Args:
        points: (n, d) coordinates.
        weights: (n,) weights.
        k: The most clusters to make.
        gap: Cut every edge of the spanning tree that is longer than this.
    """
    from nodes.cluster.kernels import summarise

    rows = as_rows(points)
    masses = np.array(weights, np.float64)
    if masses.shape != (len(rows),):
        raise ValueError(f"{len(rows)} points need {len(rows)} weights, not an array of shape {masses.shape}")
    tree = spanning_tree(rows)
    if k is not None and gap is None:
        components = tree.cut_into(k)
    elif gap is not None and k is None:
        components = tree.cut_at(gap)
    else:
        raise ValueError("give either k or gap")
    clusters = int(components.max(initial=0))
    counts, totals, centres, lows, highs = summarise(rows, masses, components[tree.vertex_of], clusters)
    order = np.argsort(-totals, kind="stable")
    vertex_labels = np.argsort(order)[components - 1] + 1
    columns = (column[order] for column in (counts, totals, centres, lows, highs))
    return CloudClusters(tree, vertex_labels[tree.vertex_of], vertex_labels, *columns)


def warm_up() -> None:
    cluster_cloud([[0, 0], [1, 1]], [0.5, 0.5], k=2)


def mst_clusters(points: ArrayLike, k: int) -> np.ndarray:
    """Labels 1..k for (n, d) points, by single linkage: the minimum distance between two clusters is maximised.

    Equal points share a label unless fewer than k are distinct.
    """
    tree = spanning_tree(points)
    count = len(tree.vertex_of)
    distinct = len(tree.vertices)
    if not 1 <= k <= count:
        raise ValueError(f"k must be between 1 and the number of points ({count}), not {k}")
    labels = tree.cut_into(k)[tree.vertex_of]
    if k > distinct:
        repeats = np.delete(np.arange(count), np.unique(tree.vertex_of, return_index=True)[1])
        labels[repeats[: k - distinct]] = np.arange(distinct + 1, k + 1)
    return labels


def gap_clusters(points: ArrayLike, gap: float) -> np.ndarray:
    """Labels from 1 for (n, d) points. Two share a label if steps of at most `gap` lead from one to the other."""
    tree = spanning_tree(points)
    return tree.cut_at(gap)[tree.vertex_of]

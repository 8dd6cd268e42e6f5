"""A cluster label for each of a set of points."""

import numpy as np
from numpy.typing import ArrayLike

from nodes.cluster.tree import spanning_tree


def mst_clusters(points: ArrayLike, k: int) -> np.ndarray:
    """Labels 1..k for (n, d) points, such that the least distance between two clusters is as great as it can be.

    Equal points share a label unless fewer than k are distinct.
    """
    tree = spanning_tree(points)
    count, distinct = len(tree.vertex_of), len(tree.vertices)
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

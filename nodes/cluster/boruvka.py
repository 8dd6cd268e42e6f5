"""The Euclidean minimum spanning tree in n log n time: Borůvka's rounds over a k-d tree.

Each point's few nearest neighbours are found once, on all cores. They give most edges, and bound the others from below.
"""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from engine.kit.compiled import kernel
from engine.kit.machine import cores
from nodes.cluster.forest import root_of
from nodes.cluster.kd_tree import MAX_DEPTH, KdTree, build, mark_owners, search

_NEIGHBOURS = 6
_REACH = 1.5
"""A search looks this many times as far as it must, so that it spares the searches of the points around."""
_MARGIN = 1 + 1e-9
"""It covers the rounding of a bound."""


def boruvka(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (n - 1, 2) edges of (n, d) points, in no order, and their squared lengths."""
    tree, order = build(points)
    component = np.arange(len(points), dtype=np.int32)
    owner = np.full(len(tree.spans), -1, np.int32)
    # A place that holds no neighbour holds the point itself.
    neighbours = component[:, None].repeat(_NEIGHBOURS, axis=1)
    distances_sq = np.full(neighbours.shape, np.inf)
    shares = np.array_split(np.arange(len(owner) // 2, len(owner)), cores())
    with ThreadPoolExecutor(len(shares)) as pool:
        list(
            pool.map(lambda leaves: _find_neighbours(tree, component, owner, leaves, neighbours, distances_sq), shares)
        )
    edges, lengths_sq = _join(tree, component, owner, neighbours, distances_sq)
    return order[edges], lengths_sq


@kernel
def _find_neighbours(
    tree: KdTree,
    component: np.ndarray,
    owner: np.ndarray,
    leaves: np.ndarray,
    neighbours: np.ndarray,
    distances_sq: np.ndarray,
) -> None:
    stack = np.empty(MAX_DEPTH, np.int64)
    for leaf in leaves:
        for row in range(tree.spans[leaf, 0], tree.spans[leaf, 1]):
            search(tree, component, owner, leaf, row, 0, neighbours, distances_sq, stack)


@kernel
def _join(
    tree: KdTree, component: np.ndarray, owner: np.ndarray, neighbours: np.ndarray, distances_sq: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """In each round, every component takes its shortest edge to another."""
    count = len(component)
    last = _NEIGHBOURS - 1
    parents = np.arange(count)
    # Each point's first neighbour in another component. Past the last, that one's distance is a lower bound.
    cursors = np.zeros(count, np.uint8)
    best = np.empty(count)
    best_from = np.empty(count, np.int64)
    roots = np.arange(count)
    edges = np.empty((count - 1, 2), np.int64)
    lengths_sq = np.empty(count - 1)
    found = 0
    stack = np.empty(MAX_DEPTH, np.int64)
    while found < count - 1:
        mark_owners(tree.spans, component, owner)
        for root in roots:
            best[root] = np.inf
        for row in range(count):
            own = component[row]
            while cursors[row] <= last and component[neighbours[row, cursors[row]]] == own:
                cursors[row] += 1
            if cursors[row] <= last and distances_sq[row, cursors[row]] < best[own]:
                best[own] = distances_sq[row, cursors[row]]
                best_from[own] = row
        searched = -1
        for leaf in range(len(owner) // 2, len(owner)):
            for row in range(tree.spans[leaf, 0], tree.spans[leaf, 1]):
                own = component[row]
                if cursors[row] <= last or distances_sq[row, last] >= best[own]:
                    continue
                if searched >= 0 and component[searched] == own:
                    # By the triangle inequality, the last search bounds those of the points near it.
                    bound = math.sqrt(distances_sq[searched, last]) - _distance(tree.points, row, searched)
                    if bound > _MARGIN * math.sqrt(best[own]):
                        continue
                searched = row
                distances_sq[row, last] = _REACH**2 * best[own]
                search(tree, component, owner, leaf, row, last, neighbours, distances_sq, stack)
                if component[neighbours[row, last]] == own:
                    continue
                cursors[row] = last
                if distances_sq[row, last] < best[own]:
                    best[own] = distances_sq[row, last]
                    best_from[own] = row
        for root in roots:
            row = best_from[root]
            neighbour = int(neighbours[row, cursors[row]])
            one = root_of(parents, row)
            other = root_of(parents, neighbour)
            if one != other:
                parents[max(one, other)] = min(one, other)
                edges[found, 0] = row
                edges[found, 1] = neighbour
                lengths_sq[found] = best[root]
                found += 1
        for row in range(count):
            parents[row] = component[row] = parents[parents[row]]
        roots = roots[parents[roots] == roots]
    return edges, lengths_sq


@kernel
def _distance(points: np.ndarray, one: int, other: int) -> float:
    distance_sq = 0.0
    for axis in range(points.shape[1]):
        distance_sq += (points[one, axis] - points[other, axis]) ** 2
    return math.sqrt(distance_sq)

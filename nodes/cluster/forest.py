"""Spanning forests of a graph whose (m, 2) edges come lightest first.

An edge's position is its rank, so no two edges tie and there is exactly one minimum forest.
"""

import heapq

import numpy as np

from engine.kit.compiled import kernel


@kernel
def root_of(parents: np.ndarray, vertex: int) -> int:
    """The root of a vertex in a union-find forest, with path halving."""
    while parents[vertex] != vertex:
        parents[vertex] = parents[parents[vertex]]
        vertex = parents[vertex]
    return vertex


@kernel
def kruskal(count: int, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Kruskal's algorithm. Returns which edges are in the forest, and the first vertex of each vertex's component."""
    parents = np.arange(count)
    taken = np.zeros(len(edges), np.bool_)
    for edge in range(len(edges)):
        one = root_of(parents, edges[edge, 0])
        other = root_of(parents, edges[edge, 1])
        parents[max(one, other)] = min(one, other)
        taken[edge] = one != other
    for vertex in range(count):
        parents[vertex] = parents[parents[vertex]]
    return taken, parents


@kernel
def large_components(count: int, forest: np.ndarray, min_size: int) -> np.ndarray:
    """How many components have at least `min_size` vertices: before the forest's first edge is added, and
    after each.
    """
    parents = np.arange(count)
    sizes = np.ones(count, np.int64)
    found = np.full(len(forest) + 1, count if min_size <= 1 else 0)
    for edge in range(len(forest)):
        one = root_of(parents, forest[edge, 0])
        other = root_of(parents, forest[edge, 1])
        before = int(sizes[one] >= min_size) + int(sizes[other] >= min_size)
        parents[other] = one
        sizes[one] += sizes[other]
        found[edge + 1] = found[edge] - before + int(sizes[one] >= min_size)
    return found


@kernel
def prim(count: int, edges: np.ndarray, start: int) -> tuple[np.ndarray, np.ndarray]:
    """Prim's algorithm from `start`. Returns the forest's edge numbers in the order of growth, and those edges as
    (parent, child).
    """
    ends = edges.reshape(-1)
    head = np.full(count, -1)
    following = np.empty(len(ends), np.int64)
    for end in range(len(ends)):
        following[end] = head[ends[end]]
        head[ends[end]] = end
    reached = np.zeros(count, np.bool_)
    found = 0
    taken = np.empty(count, np.int64)
    outwards = np.empty((count, 2), np.int64)
    frontier = [0][:0]
    for turn in range(count):
        vertex = (start + turn) % count
        while not reached[vertex]:
            reached[vertex] = True
            end = head[vertex]
            while end >= 0:
                if not reached[ends[end ^ 1]]:
                    heapq.heappush(frontier, end ^ 1)
                end = following[end]
            while frontier and reached[vertex]:
                end = heapq.heappop(frontier)
                vertex = ends[end]
                if not reached[vertex]:
                    taken[found] = end // 2
                    outwards[found, 0] = ends[end ^ 1]
                    outwards[found, 1] = vertex
                    found += 1
    return taken[:found], outwards[:found]

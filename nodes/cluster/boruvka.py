"""The Euclidean minimum spanning tree in n log n time: Borůvka's rounds over a k-d tree."""

import numpy as np

from engine.kit.compiled import kernel
from nodes.cluster.forest import root_of

_LEAF_SIZE = 24
"""The most points in a leaf of the k-d tree."""


def boruvka(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (n - 1, 2) edges of (n, d) points, in no order, and their squared lengths."""
    levels = max(int(np.ceil(np.log2(len(points) / _LEAF_SIZE))), 0)
    points = points.copy()
    order = np.arange(len(points))
    edges, lengths_sq = _join(points, *_partition(points, order, levels))
    return order[edges], lengths_sq


@kernel
def _partition(points: np.ndarray, order: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Reorders the points in place. Each cell's range of them, and its bounds; cell c has the children 2c, 2c + 1."""
    cells = 2 << levels
    dimensions = points.shape[1]
    spans = np.zeros((cells, 2), np.int64)
    lows = np.full((cells, dimensions), np.inf)
    highs = np.full((cells, dimensions), -np.inf)
    spans[1, 1] = len(points)
    for cell in range(1, cells):
        start = spans[cell, 0]
        end = spans[cell, 1]
        widest = 0
        for axis in range(dimensions):
            for row in range(start, end):
                lows[cell, axis] = min(lows[cell, axis], points[row, axis])
                highs[cell, axis] = max(highs[cell, axis], points[row, axis])
            if highs[cell, axis] - lows[cell, axis] > highs[cell, widest] - lows[cell, widest]:
                widest = axis
        if 2 * cell < cells:
            middle = (start + end) // 2
            _select(points, order, widest, start, end - 1, middle)
            spans[2 * cell, 0] = start
            spans[2 * cell, 1] = middle
            spans[2 * cell + 1, 0] = middle
            spans[2 * cell + 1, 1] = end
    return spans, lows, highs


@kernel
def _select(points: np.ndarray, order: np.ndarray, axis: int, first: int, last: int, middle: int) -> None:
    """Quickselect. The pivot is scattered, so that sorted or folded input is no slower."""
    while first < last:
        pivot = points[first + (first + last) * 2654435761 % (last - first + 1), axis]
        left = first
        right = last
        while left <= right:
            while points[left, axis] < pivot:
                left += 1
            while points[right, axis] > pivot:
                right -= 1
            if left <= right:
                for column in range(points.shape[1]):
                    points[left, column], points[right, column] = points[right, column], points[left, column]
                order[left], order[right] = order[right], order[left]
                left += 1
                right -= 1
        if middle <= right:
            last = right
        elif middle >= left:
            first = left
        else:
            return


@kernel
def _join(points: np.ndarray, spans: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = len(points)
    parents = np.arange(count)
    component = np.arange(count)
    owner = np.empty(len(spans), np.int64)
    # A point's nearest neighbour in another component stays so until the two are joined. No later one can be
    # nearer than `lower_bound`.
    nearest_outside = np.full(count, -1)
    lower_bound = np.zeros(count)
    edges = np.empty((count - 1, 2), np.int64)
    lengths_sq = np.empty(count - 1)
    found = 0
    stack = np.empty(128, np.int64)
    while found < count - 1:
        _mark_owners(spans, component, owner)
        best = np.full(count, np.inf)
        best_from = np.full(count, -1)
        for known in (True, False):
            for row in range(count):
                own = component[row]
                if (nearest_outside[row] >= 0 and component[nearest_outside[row]] != own) != known or lower_bound[
                    row
                ] >= best[own]:
                    continue
                if not known:
                    nearest_outside[row], lower_bound[row] = _nearest(
                        points, spans, lows, highs, component, owner, row, best[own], stack
                    )
                if nearest_outside[row] >= 0:
                    best[own] = lower_bound[row]
                    best_from[own] = row
        for row in best_from[best_from >= 0]:
            one = root_of(parents, row)
            other = root_of(parents, nearest_outside[row])
            if one != other:
                parents[max(one, other)] = min(one, other)
                edges[found, 0] = row
                edges[found, 1] = nearest_outside[row]
                lengths_sq[found] = lower_bound[row]
                found += 1
        for row in range(count):
            component[row] = root_of(parents, row)
    return edges, lengths_sq


@kernel
def _mark_owners(spans: np.ndarray, component: np.ndarray, owner: np.ndarray) -> None:
    """For each cell, the component that all its points belong to, or -1."""
    for cell in range(len(spans) - 1, 0, -1):
        if 2 * cell < len(spans):
            owner[cell] = owner[2 * cell] if owner[2 * cell] == owner[2 * cell + 1] else -1
        else:
            owner[cell] = component[spans[cell, 0]]
            for row in range(spans[cell, 0], spans[cell, 1]):
                if component[row] != owner[cell]:
                    owner[cell] = -1


@kernel
def _nearest(
    points: np.ndarray,
    spans: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    component: np.ndarray,
    owner: np.ndarray,
    row: int,
    within: float,
    stack: np.ndarray,
) -> tuple[int, float]:
    """The nearest point of another component and its squared distance, or -1 and `within` if none is nearer."""
    nearest = -1
    own = component[row]
    depth = 1
    stack[0] = 1
    while depth:
        depth -= 1
        cell = stack[depth]
        distance_sq = 0.0
        if owner[cell] == own:
            continue
        for axis in range(points.shape[1]):
            distance_sq += max(lows[cell, axis] - points[row, axis], points[row, axis] - highs[cell, axis], 0.0) ** 2
        if distance_sq >= within:
            continue
        if 2 * cell < len(spans):
            near = 2 * cell + (row >= spans[2 * cell, 1])
            if not spans[cell, 0] <= row < spans[cell, 1]:
                towards = 0.0
                for axis in range(points.shape[1]):
                    left = lows[2 * cell, axis] + highs[2 * cell, axis]
                    right = lows[2 * cell + 1, axis] + highs[2 * cell + 1, axis]
                    towards += (4 * points[row, axis] - left - right) * (right - left)
                near = 2 * cell + (towards > 0)
            stack[depth] = near ^ 1
            stack[depth + 1] = near
            depth += 2
            continue
        for other in range(spans[cell, 0], spans[cell, 1]):
            distance_sq = 0.0
            for axis in range(points.shape[1]):
                distance_sq += (points[other, axis] - points[row, axis]) ** 2
            if distance_sq < within and component[other] != own:
                nearest = other
                within = distance_sq
    return nearest, within

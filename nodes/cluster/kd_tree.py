"""A k-d tree whose search leaves out the points of the query's own component."""

from typing import NamedTuple

import numpy as np

from engine.kit.compiled import kernel

_LEAF_SIZE = 24
"""The most points in a leaf."""
MAX_DEPTH = 64


class KdTree(NamedTuple):
    """Cell 1 is the root, and cell c has the children 2c and 2c + 1. The second half of the cells are the leaves."""

    points: np.ndarray
    """In the order of the leaves."""
    spans: np.ndarray
    """Each cell's range of rows in `points`."""
    lows: np.ndarray
    highs: np.ndarray


def build(points: np.ndarray) -> tuple[KdTree, np.ndarray]:
    """The tree of (n, d) points, and the given row of each of its rows."""
    levels = max(int(np.ceil(np.log2(len(points) / _LEAF_SIZE))), 0)
    points = points.copy()
    order = np.arange(len(points))
    return KdTree(points, *_partition(points, order, levels)), order


@kernel
def _partition(points: np.ndarray, order: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Reorders the points in place. Returns each cell's range of them, and its bounds."""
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
def mark_owners(spans: np.ndarray, component: np.ndarray, owner: np.ndarray) -> None:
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
def search(
    tree: KdTree,
    component: np.ndarray,
    owner: np.ndarray,
    leaf: int,
    row: int,
    first: int,
    neighbours: np.ndarray,
    distances_sq: np.ndarray,
    stack: np.ndarray,
) -> None:
    """Find a point's nearest neighbours in other components, from its leaf upwards.

    They replace those farther ones in its row of `neighbours` and `distances_sq`, from the column `first` on.
    """
    points, spans, lows, highs = tree
    own = component[row]
    last = neighbours.shape[1] - 1
    within = distances_sq[row, last]
    ancestor = leaf
    stack[0] = leaf
    depth = 1
    while True:
        if not depth:
            clearance = np.inf
            for axis in range(points.shape[1]):
                value = points[row, axis]
                clearance = min(clearance, value - lows[ancestor, axis], highs[ancestor, axis] - value)
            if ancestor == 1 or clearance * clearance >= within:
                return
            stack[0] = ancestor ^ 1
            ancestor >>= 1
            depth = 1
        depth -= 1
        cell = stack[depth]
        if owner[cell] == own and cell != leaf:
            continue
        distance_sq = 0.0
        for axis in range(points.shape[1]):
            distance_sq += max(lows[cell, axis] - points[row, axis], points[row, axis] - highs[cell, axis], 0.0) ** 2
        if distance_sq >= within:
            continue
        if 2 * cell < len(spans):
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
                place = last
                while place > first and distances_sq[row, place - 1] > distance_sq:
                    distances_sq[row, place] = distances_sq[row, place - 1]
                    neighbours[row, place] = neighbours[row, place - 1]
                    place -= 1
                distances_sq[row, place] = distance_sq
                neighbours[row, place] = other
                within = distances_sq[row, last]

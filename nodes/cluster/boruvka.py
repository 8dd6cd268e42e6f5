"""The Euclidean minimum spanning tree in n log n time: Borůvka's rounds over a k-d tree."""

import numpy as np

from engine.kit.compiled import kernel
from nodes.cluster.forest import root_of

_LEAF = 24


def boruvka(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (n - 1, 2) edges of (n, d) points, in no order, and their squared lengths."""
    levels = max(int(np.ceil(np.log2(len(points) / _LEAF))), 0)
    points = points.copy()
    order = np.arange(len(points))
    edges, squares = _join(points, *_partition(points, order, levels))
    return order[edges], squares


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
                left = left + 1
                right = right - 1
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
    piece = np.arange(count)
    owner = np.empty(len(spans), np.int64)
    # A point's nearest outsider stays so until it is joined, and none can ever come nearer than `at_least`.
    outsider = np.full(count, -1)
    at_least = np.zeros(count)
    edges = np.empty((count - 1, 2), np.int64)
    squares = np.empty(count - 1)
    found = 0
    stack = np.empty(128, np.int64)
    while found < count - 1:
        _mark_owners(spans, piece, owner)
        best = np.full(count, np.inf)
        best_from = np.full(count, -1)
        for known in (True, False):
            for row in range(count):
                mine = piece[row]
                if (outsider[row] >= 0 and piece[outsider[row]] != mine) != known or at_least[row] >= best[mine]:
                    continue
                if not known:
                    outsider[row], at_least[row] = _nearest(
                        points, spans, lows, highs, piece, owner, row, best[mine], stack
                    )
                if outsider[row] >= 0:
                    best[mine] = at_least[row]
                    best_from[mine] = row
        for row in best_from[best_from >= 0]:
            one = root_of(parents, row)
            other = root_of(parents, outsider[row])
            if one != other:
                parents[max(one, other)] = min(one, other)
                edges[found, 0] = row
                edges[found, 1] = outsider[row]
                squares[found] = at_least[row]
                found += 1
        for row in range(count):
            piece[row] = root_of(parents, row)
    return edges, squares


@kernel
def _mark_owners(spans: np.ndarray, piece: np.ndarray, owner: np.ndarray) -> None:
    """For each cell, the piece that all its points belong to, or -1."""
    for cell in range(len(spans) - 1, 0, -1):
        if 2 * cell < len(spans):
            owner[cell] = owner[2 * cell] if owner[2 * cell] == owner[2 * cell + 1] else -1
        else:
            owner[cell] = piece[spans[cell, 0]]
            for row in range(spans[cell, 0], spans[cell, 1]):
                if piece[row] != owner[cell]:
                    owner[cell] = -1


@kernel
def _nearest(
    points: np.ndarray,
    spans: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    piece: np.ndarray,
    owner: np.ndarray,
    row: int,
    within: float,
    stack: np.ndarray,
) -> tuple[int, float]:
    """The nearest point of another piece and its squared distance, or -1 and `within` if none is nearer than that."""
    nearest = -1
    mine = piece[row]
    depth = 1
    stack[0] = 1
    while depth:
        depth -= 1
        cell = stack[depth]
        square = 0.0
        if owner[cell] == mine:
            continue
        for axis in range(points.shape[1]):
            square += max(lows[cell, axis] - points[row, axis], points[row, axis] - highs[cell, axis], 0.0) ** 2
        if square >= within:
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
            depth = depth + 2
            continue
        for other in range(spans[cell, 0], spans[cell, 1]):
            square = 0.0
            for axis in range(points.shape[1]):
                square += (points[other, axis] - points[row, axis]) ** 2
            if square < within and piece[other] != mine:
                nearest = other
                within = square
    return nearest, within

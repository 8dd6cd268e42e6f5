"""The Euclidean minimum spanning tree in n log n time: Borůvka's rounds over a k-d tree."""

import numpy as np

from engine.kit.compiled import kernel
from nodes.cluster.forest import root_of

_LEAF = 24


def boruvka(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (n - 1, 2) edges of (n, d) points, in no order, and their squared lengths."""
    levels = max(int(np.ceil(np.log2(len(points) / _LEAF))), 0)
    points, order = points.copy(), np.arange(len(points))
    edges, squares = _join(points, *_partition(points, order, levels))
    return order[edges], squares


@kernel
def _partition(points: np.ndarray, order: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Reorders the points in place. Each cell's range of them, and its bounds; cell c has the children 2c, 2c + 1."""
    cells, dimensions = 2 << levels, points.shape[1]
    spans = np.zeros((cells, 2), np.int64)
    lows, highs = np.full((cells, dimensions), np.inf), np.full((cells, dimensions), -np.inf)
    spans[1, 1] = len(points)
    for cell in range(1, cells):
        start, end = spans[cell, 0], spans[cell, 1]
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
            spans[2 * cell, 0], spans[2 * cell, 1] = start, middle
            spans[2 * cell + 1, 0], spans[2 * cell + 1, 1] = middle, end
    return spans, lows, highs


@kernel
def _select(points: np.ndarray, order: np.ndarray, axis: int, first: int, last: int, middle: int) -> None:
    """Quickselect. The pivot is scattered, so that sorted or folded input is no slower."""
    while first < last:
        pivot, left, right = points[first + (first + last) * 2654435761 % (last - first + 1), axis], first, last
        while left <= right:
            while points[left, axis] < pivot:
                left += 1
            while points[right, axis] > pivot:
                right -= 1
            if left <= right:
                for column in range(points.shape[1]):
                    points[left, column], points[right, column] = points[right, column], points[left, column]
                order[left], order[right] = order[right], order[left]
                left, right = left + 1, right - 1
        if middle <= right:
            last = right
        elif middle >= left:
            first = left
        else:
            return


@kernel
def _join(points: np.ndarray, spans: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = len(points)
    parents, piece, owner = np.arange(count), np.arange(count), np.empty(len(spans), np.int64)
    # A point's nearest outsider stays so until it is joined, and none can ever come nearer than `at_least`.
    outsider, at_least = np.full(count, -1), np.zeros(count)
    edges, squares, found = np.empty((count - 1, 2), np.int64), np.empty(count - 1), 0
    stack = np.empty(128, np.int64)
    while found < count - 1:
        _mark_owners(spans, piece, owner)
        best, best_from = np.full(count, np.inf), np.full(count, -1)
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
                    best[mine], best_from[mine] = at_least[row], row
        for row in best_from[best_from >= 0]:
            one, other = root_of(parents, row), root_of(parents, outsider[row])
            if one != other:
                parents[max(one, other)] = min(one, other)
                edges[found, 0], edges[found, 1], squares[found] = row, outsider[row], at_least[row]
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
    nearest, mine, depth = -1, piece[row], 1
    stack[0] = 1
    while depth:
        depth -= 1
        cell, square = stack[depth], 0.0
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
            stack[depth], stack[depth + 1], depth = near ^ 1, near, depth + 2
            continue
        for other in range(spans[cell, 0], spans[cell, 1]):
            square = 0.0
            for axis in range(points.shape[1]):
                square += (points[other, axis] - points[row, axis]) ** 2
            if square < within and piece[other] != mine:
                nearest, within = other, square
    return nearest, within

"""The compiled loops. Importing this module loads Numba, so its users import it when first called."""

import numpy as np

from engine.kit.compiled import kernel

_MAX_INT = np.iinfo(np.int64).max
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@kernel
def find_distinct(bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (n, d) uint64 rows: where each distinct row first appears, and which of those each row equals."""
    count, dimensions = bits.shape
    slots = 2
    while slots < 2 * count:
        slots *= 2
    table = np.full(slots, -1, np.int64)
    firsts = np.empty(count, np.int64)
    vertex_of = np.empty(count, np.int64)
    found = 0
    for row in range(count):
        mixed = np.uint64(0)
        for axis in range(dimensions):
            mixed ^= bits[row, axis]
            # Round numbers differ only in their high bits, which a product alone would push out.
            mixed = (mixed ^ (mixed >> np.uint64(32))) * _GOLDEN_RATIO
        slot = np.int64(mixed >> np.uint64(32)) & (slots - 1)
        while table[slot] >= 0:
            other = firsts[table[slot]]
            same = True
            for axis in range(dimensions):
                same &= bits[row, axis] == bits[other, axis]
            if same:
                break
            slot = (slot + 1) & (slots - 1)
        if table[slot] < 0:
            table[slot] = found
            firsts[found] = row
            found += 1
        vertex_of[row] = table[slot]
    return firsts[:found], vertex_of


@kernel
def prim(axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tree of (d >= 2, n >= 1) coordinates, which it shuffles: (parent, child) edges and squared lengths.

    Vertices still outside the tree stay packed at the front of every array, so that the inner loops vectorise.
    """
    dimensions, count = axes.shape
    xs = axes[0]
    ys = axes[1]
    vertices = np.arange(count)
    parents = np.zeros(count, np.int64)
    nearest = np.full(count, np.inf)
    further_axes = np.zeros(count)
    # Non-negative floats sort as their bits do, and a minimum of integers vectorises without fast maths.
    nearest_bits = nearest.view(np.int64)
    edges = np.empty((count - 1, 2), np.int64)
    lengths_sq = np.empty(count - 1)
    joined = 0
    for step in range(count - 1):
        outside = count - 1 - step
        vertex = vertices[joined]
        x = xs[joined]
        y = ys[joined]
        vertices[joined] = vertices[outside]
        parents[joined] = parents[outside]
        nearest[joined] = nearest[outside]
        xs[joined] = xs[outside]
        ys[joined] = ys[outside]
        for axis in range(2, dimensions):
            values = axes[axis]
            value = values[joined]
            values[joined] = values[outside]
            for other in range(outside):
                further_axes[other] = (values[other] - value) ** 2 + (further_axes[other] if axis > 2 else 0.0)
        for other in range(outside):
            distance_sq = (xs[other] - x) ** 2 + (ys[other] - y) ** 2 + further_axes[other]
            before = nearest[other]
            parent = parents[other]
            nearest[other] = distance_sq if distance_sq < before else before
            parents[other] = vertex if distance_sq < before else parent
        minimum = _MAX_INT
        for other in range(outside):
            minimum = min(minimum, nearest_bits[other])
        joined = count
        for other in range(outside):
            joined = min(joined, other if nearest_bits[other] == minimum else count)
        edges[step, 0] = parents[joined]
        edges[step, 1] = vertices[joined]
        lengths_sq[step] = nearest[joined]
    return edges, lengths_sq


@kernel
def label_components(edges: np.ndarray, cut: np.ndarray) -> np.ndarray:
    """Labels from 1 for the vertices of a tree whose edges run outwards from its root."""
    labels = np.ones(len(edges) + 1, np.int64)
    components = 1
    for edge in range(len(edges)):
        components += cut[edge]
        labels[edges[edge, 1]] = components if cut[edge] else labels[edges[edge, 0]]
    return labels


@kernel
def summarise(points: np.ndarray, weights: np.ndarray, labels: np.ndarray, clusters: int) -> tuple[np.ndarray, ...]:
    """Each label's count, weight, centre, and least and greatest coordinates."""
    shape = (clusters, points.shape[1])
    counts = np.zeros(clusters, np.int64)
    totals = np.zeros(clusters)
    centres = np.zeros(shape)
    lows = np.full(shape, np.inf)
    highs = np.full(shape, -np.inf)
    for row in range(len(points)):
        counts[labels[row] - 1] += 1
        totals[labels[row] - 1] += weights[row]
    for row in range(len(points)):
        cluster = labels[row] - 1
        share = weights[row] / totals[cluster] if totals[cluster] > 0 else 1 / counts[cluster]
        for axis in range(shape[1]):
            value = points[row, axis]
            centres[cluster, axis] += share * value
            lows[cluster, axis] = min(lows[cluster, axis], value)
            highs[cluster, axis] = max(highs[cluster, axis], value)
    return counts, totals, centres, lows, highs

"""GrabCut's smoothness term: contrast-sensitive edges between the undecided pixels of an image."""

from typing import NamedTuple

import numpy as np

from engine.kit.compiled import kernel

# Row and column steps, each beside its opposite as `FlowGraph` asks.
_STEPS = np.array([(0, -1), (0, 1), (-1, 0), (1, 0), (-1, -1), (1, 1), (-1, 1), (1, -1)])


class PixelGraph(NamedTuple):
    neighbours: np.ndarray
    capacities: np.ndarray
    boundary_terms: np.ndarray
    """For each node, its edges to pixels that are fixed as object, less those to pixels that are fixed as
    background.
    """


def link(image: np.ndarray, labels: np.ndarray, pixels: np.ndarray, gamma: float) -> PixelGraph:
    """A graph with a node for each of `pixels`, which are ascending flat indices. The other pixels keep their `labels`.
    `gamma` is the weight of smoothness.
    """
    return PixelGraph(*_link(image, labels, pixels, float(gamma)))


@kernel
def _contrast(image: np.ndarray, y: int, x: int, row: int, column: int) -> int:
    total = 0
    for channel in range(3):
        # Unsigned indices need no check for wrapping round.
        step = np.int32(image[np.uint32(y), np.uint32(x), channel])
        step -= np.int32(image[np.uint32(row), np.uint32(column), channel])
        total += int(step * step)
    return total


@kernel
def _beta(image: np.ndarray) -> float:
    """One over twice the mean squared step between neighbours, from a sample of rows."""
    height, width = image.shape[:2]
    squares = 0
    count = 0
    for y in range(0, height, 1 + height // 16):
        for x in range(width):
            if x:
                squares += _contrast(image, y, x, y, x - 1)
                count += 1
            if y + 1 < height:
                squares += _contrast(image, y, x, y + 1, x)
                count += 1
    return 1 / max(2 * squares / max(count, 1), 1.0)


@kernel
def _link(image: np.ndarray, labels: np.ndarray, pixels: np.ndarray, gamma: float) -> tuple:
    height, width = labels.shape
    count = len(pixels)
    beta = _beta(image)
    nodes = np.full(labels.shape, -1, np.int32)
    neighbours = np.empty((count, 8), np.uint32)
    capacities = np.zeros((count, 8), np.float32)
    boundary_terms = np.zeros(count, np.float32)
    flat = nodes.reshape(-1)
    y = 0
    for node in range(count):
        flat[pixels[node]] = node
        for arc in range(8):
            neighbours[node, arc] = node
    for node in range(count):
        while pixels[node] >= (y + 1) * width:
            y += 1
        x = pixels[node] - y * width
        for arc in range(8):
            row = y + _STEPS[arc, 0]
            column = x + _STEPS[arc, 1]
            if row < 0 or row >= height or column < 0 or column >= width:
                continue
            other = nodes[np.uint32(row), np.uint32(column)]
            if other > node:
                continue
            affinity = np.exp(np.float32(-beta * _contrast(image, y, x, row, column)))
            weight = gamma * affinity * (1.0 if arc < 4 else 0.5**0.5)
            if other < 0:
                boundary_terms[node] += weight if labels[row, column] else -weight
            else:
                neighbours[node, arc] = other
                neighbours[other, arc ^ 1] = node
                capacities[node, arc] = capacities[other, arc ^ 1] = weight
    return neighbours, capacities, boundary_terms

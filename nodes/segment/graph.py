"""Contrast-sensitive links between the undecided pixels of an image."""

from typing import NamedTuple

import numpy as np

from nodes.compiled import kernel

# Row and column steps, each beside its opposite as `min_cut` asks.
_STEPS = np.array([(0, -1), (0, 1), (-1, 0), (1, 0), (-1, -1), (1, 1), (-1, 1), (1, -1)])


class PixelGraph(NamedTuple):
    neighbours: np.ndarray
    capacities: np.ndarray
    pull: np.ndarray
    """Each node's links to decided pixels: those to the object less those to the background."""


def link(image: np.ndarray, labels: np.ndarray, pixels: np.ndarray, gamma: float) -> PixelGraph:
    """A graph with one node for each of `pixels`, which are rising flat indices. The rest keep their `labels`."""
    count = len(pixels)
    nodes = np.full(labels.shape, -1, np.int32)
    nodes.ravel()[pixels] = np.arange(count)
    graph = PixelGraph(np.full((count, 8), -1, np.int32), np.zeros((count, 8), np.float32), np.zeros(count, np.float32))
    _link(image, labels, nodes, pixels, _STEPS, float(gamma), _beta(image), *graph)
    return graph


def _beta(image: np.ndarray) -> float:
    """One over twice the mean squared step between neighbours, from a sample of rows."""
    stride = 1 + len(image) // 16
    rows = image[::stride].astype(np.float32)
    across, down = rows[:, 1:] - rows[:, :-1], image[1::stride] - rows[: len(image[1::stride])]
    squares = float(np.square(across).sum() + np.square(down).sum())
    return 1 / max(6 * squares / max(across.size + down.size, 1), 1.0)


@kernel
def _link(
    image: np.ndarray,
    labels: np.ndarray,
    nodes: np.ndarray,
    pixels: np.ndarray,
    steps: np.ndarray,
    gamma: float,
    beta: float,
    neighbours: np.ndarray,
    capacities: np.ndarray,
    pull: np.ndarray,
) -> None:
    height, width = labels.shape
    for node in range(len(pixels)):
        y, x = pixels[node] // width, pixels[node] % width
        for arc in range(8):
            row, column = y + steps[arc, 0], x + steps[arc, 1]
            if row < 0 or row >= height or column < 0 or column >= width:
                continue
            other = nodes[row, column]
            if other > node:
                continue
            contrast = 0.0
            for channel in range(3):
                step = np.float64(image[y, x, channel]) - np.float64(image[row, column, channel])
                contrast += step * step
            weight = gamma * np.exp(-beta * contrast) * (1.0 if arc < 4 else 0.5**0.5)
            if other < 0:
                pull[node] += weight if labels[row, column] else -weight
            else:
                neighbours[node, arc], neighbours[other, arc ^ 1] = other, node
                capacities[node, arc] = capacities[other, arc ^ 1] = weight

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow

from nodes.segment.cut import FlowGraph
from nodes.segment.graph import link


@pytest.mark.parametrize("largest", [2, 8, 100])
def test_the_cut_equals_dinic_on_random_grids(largest):
    random = np.random.default_rng(largest)
    for _ in range(100):
        shape = tuple(random.integers(1, 20, 2))
        pixels = np.flatnonzero(random.random(shape) < random.uniform(0.6, 1.2))
        neighbours = link(np.zeros((*shape, 3), np.uint8), np.zeros(shape, np.uint8), pixels, 1).neighbours
        count = len(pixels)
        is_link = neighbours != np.arange(count)[:, None]
        capacities = random.integers(0, largest, neighbours.shape) * is_link
        terminals = random.integers(-4 * largest, 4 * largest + 1, count) * (random.random(count) < random.random())
        dense = np.zeros((count + 2, count + 2), np.int32)
        nodes, arcs = np.nonzero(is_link)
        dense[nodes, neighbours[nodes, arcs]] = capacities[nodes, arcs]
        dense[count, :count] = terminals.clip(0)
        dense[:count, count + 1] = (-terminals).clip(0)

        graph = FlowGraph(neighbours, capacities)
        for _ in range(random.integers(3)):  # Earlier cuts must change nothing.
            graph.cut(random.integers(-4 * largest, 4 * largest + 1, count))

        side = np.append(graph.cut(terminals), [True, False])
        value = maximum_flow(csr_array(dense), count, count + 1, method="dinic").flow_value
        assert dense[side][:, ~side].sum() == value


def test_links_weaken_across_an_edge_and_decided_pixels_pull():
    image = np.repeat(np.uint8([[0, 0, 0, 90, 90]])[..., None], 3, axis=2)
    graph = link(image, np.uint8([[255, 0, 0, 0, 0]]), np.array([1, 2, 3]), gamma=10)
    # One step in four is an edge, so it is four times the mean squared step.
    np.testing.assert_allclose(graph.capacities[:, 1], [10, 10 * np.exp(-2), 0], rtol=1e-6)
    np.testing.assert_allclose(graph.boundary_terms, [10, 0, -10])

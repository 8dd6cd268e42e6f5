import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform

from nodes.cluster import cluster_cloud, gap_clusters, mst_clusters, spanning_tree
from nodes.cluster.boruvka import boruvka

# A small lattice, so that duplicates, ties and collinear points are common.
lattice_points = arrays(float, st.tuples(st.integers(2, 40), st.integers(1, 5)), elements=st.integers(-4, 4))
seeded = settings(derandomize=True, deadline=None, max_examples=80)


def together(labels):
    return labels[:, None] == labels


@seeded
@given(lattice_points, st.data())
def test_k_clusters_have_the_greatest_possible_spacing(points, data):
    k = data.draw(st.integers(2, len(points)))
    labels = mst_clusters(points, k)
    distances = pdist(points)
    assert set(labels) == set(range(1, k + 1))
    assert squareform(distances)[~together(labels)].min() == pytest.approx(linkage(distances, "single")[1 - k, 2])


@seeded
@given(lattice_points, st.sampled_from([0, 1, 1.5, 2, 3.3]))
def test_gap_clusters_are_single_linkage(points, gap):
    expected = fcluster(linkage(pdist(points), "single"), gap, "distance")
    assert (together(gap_clusters(points, gap)) == together(expected)).all()


@pytest.mark.parametrize("dimensions", [1, 2, 3, 7])
def test_tree_has_the_least_lengths(dimensions):
    points = np.random.default_rng(dimensions).normal(size=(300, dimensions))
    tree = spanning_tree(np.asfortranarray(points))
    assert np.sort(tree.lengths) == pytest.approx(linkage(points, "single")[:, 2])
    assert tree.lengths == pytest.approx(np.linalg.norm(points[tree.edges[:, 0]] - points[tree.edges[:, 1]], axis=1))


@pytest.mark.parametrize("seed", range(12))
def test_the_tree_search_agrees_on_far_clusters_grids_and_few_points(seed):
    random = np.random.default_rng(seed)
    shape = [3, 7, 200, 1500][seed % 4], 2 + seed % 3
    points = random.normal(size=shape) + 30 * random.integers(0, 3, shape)
    points = np.unique(points.round() if seed >= 8 else points, axis=0)
    edges, lengths_sq = boruvka(points)
    assert np.sort(np.sqrt(lengths_sq)) == pytest.approx(linkage(points, "single")[:, 2])
    assert lengths_sq == pytest.approx(((points[edges[:, 0]] - points[edges[:, 1]]) ** 2).sum(axis=1))


@pytest.mark.parametrize("unit", [1e-250, 1, 1e250])
def test_any_unit_gives_the_same_labels(unit):
    assert mst_clusters(np.array([0, 10, 1, 11, 2]) * unit, 2).tolist() == [1, 2, 1, 2, 1]


def test_negative_zero_is_a_duplicate_of_zero():
    assert spanning_tree([[0.0, 1], [-0.0, 1]]).vertex_of.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("points", "k", "reason"),
    [([[0, 0]], 2, "between 1 and"), ([[0, 0]], 0, "between 1 and"), ([[0, np.nan]], 1, "finite"), (5, 1, "shape")],
)
def test_bad_input_is_refused(points, k, reason):
    with pytest.raises(ValueError, match=reason):
        mst_clusters(points, k)


@seeded
@given(lattice_points, st.integers(0, 99))
def test_summary_describes_each_cluster(points, seed):
    weights = np.random.default_rng(seed).random(len(points))
    found = cluster_cloud(points, weights, gap=1.5)
    assert (np.diff(found.weights) <= 0).all()
    assert found.counts.sum() == len(points)
    for row in range(len(found.weights)):
        inside = found.labels == row + 1
        assert found.weights[row] == pytest.approx(weights[inside].sum())
        assert found.centres[row] == pytest.approx(np.average(points[inside], axis=0, weights=weights[inside]))
        assert (found.lows[row] == points[inside].min(axis=0)).all()
        assert (found.highs[row] == points[inside].max(axis=0)).all()


def test_weightless_cluster_has_its_plain_mean():
    assert cluster_cloud([[50, 0], [52, 0], [0, 0]], [0, 0, 1], k=2).centres.tolist() == [[0, 0], [51, 0]]


@pytest.mark.parametrize(("weights", "cut"), [([1], {}), ([1], {"k": 1, "gap": 1}), ([1, 1], {"k": 1})])
def test_cloud_needs_one_cut_and_a_weight_each(weights, cut):
    with pytest.raises(ValueError, match=r"either|weights"):
        cluster_cloud([[0, 0]], weights, **cut)

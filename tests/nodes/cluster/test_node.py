import subprocess
import sys

import numpy as np
import pytest

from engine import Stamp
from engine.testing import Harness, run_node
from nodes.cluster.node import MstClusters
from nodes.messages import Box, Cloud, Cluster

SPLIT = Cloud(np.array([[10.0, 10], [14, 12], [10, 10], [100, 50], [104, 50]]), np.array([1, 1, 2, 9, 3]) / 16)


@pytest.mark.parametrize("cut", [{"k": 2}, {"gap": 20}])
def test_heaviest_cluster_comes_first(cut):
    [(clusters, tree)] = run_node(MstClusters, [SPLIT], **cut)
    assert clusters == (
        Cluster(1, 2, 0.75, 101, 50, Box(100, 50, 4, 0)),
        Cluster(2, 3, 0.25, 11, 10.5, Box(10, 10, 4, 2)),
    )
    assert tree.points.tolist() == [[10, 10], [14, 12], [100, 50], [104, 50]]
    assert tree.labels.tolist() == [2, 2, 1, 1]
    assert tree.edges.tolist() == [[0, 1], [1, 2], [2, 3]]


@pytest.mark.parametrize("zoom", [1, 10])
def test_default_gap_follows_the_picture_size(zoom):
    with Harness(MstClusters) as harness:
        harness.node.context.stamp = Stamp(0, 0, 0, 320 * zoom, 180 * zoom)
        clusters, _ = harness.node.process(Cloud(SPLIT.points * zoom, SPLIT.weights))
    assert [cluster.particles for cluster in clusters] == [2, 3]


def test_clouds_with_fewer_distinct_points_than_k():
    clouds = [Cloud(np.ones((4, 2)), np.full(4, 0.25)), Cloud(np.empty((0, 2)), np.empty(0))]
    collapsed, empty = run_node(MstClusters, clouds, k=3)
    assert collapsed.clusters == (Cluster(1, 4, 1, 1, 1, Box(1, 1, 0, 0)),)
    assert empty.clusters == ()
    assert empty.tree.labels.shape == (0,)


@pytest.mark.parametrize(("params", "reported"), [({"gap": 1}, 5), ({"gap": 1, "most_clusters": 2}, 2), ({"k": 9}, 9)])
def test_scattered_cloud_reports_only_the_heaviest(params, reported):
    weights = np.arange(1, 41) / 820
    [(clusters, tree)] = run_node(MstClusters, [Cloud(np.arange(80.0).reshape(40, 2), weights)], **params)
    assert [cluster.label for cluster in clusters] == list(range(1, reported + 1))
    assert tree.labels.max() == params.get("k", 40)


def test_k_and_gap_exclude_each_other():
    with pytest.raises(ValueError, match="only one"):
        Harness(MstClusters, k=2, gap=5)


def test_importing_the_node_loads_no_numba():
    subprocess.run(
        [sys.executable, "-c", "import sys, nodes.cluster.node; sys.exit('numba' in sys.modules)"], check=True
    )

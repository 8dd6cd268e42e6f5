"""The `mst_clusters` node."""

import math
from typing import Annotated, NamedTuple

from pydantic import Field

from engine import Node
from nodes.cluster.cloud import CloudClusters, cluster_cloud, warm_up
from nodes.messages import Box, Cloud, Cluster, Tree

DEFAULT_GAP = 0.03
"""As a share of the picture's diagonal."""


class Clustering(NamedTuple):
    clusters: tuple[Cluster, ...]
    tree: Tree


class MstClusters(Node):
    """Split a particle cloud at the longest edges of its minimum spanning tree. Cluster 1 is the heaviest."""

    is_quick = True
    kernel_modules = ("nodes.cluster.cloud",)

    k: Annotated[int, Field(ge=1)] | None = None
    """Make this many clusters instead of cutting at a gap; fewer if the cloud has fewer distinct points."""
    gap: Annotated[float, Field(ge=0)] | None = None
    """Cut every edge longer than this many pixels. Unset, it is 3% of the picture's diagonal."""
    most_clusters: Annotated[int, Field(ge=1)] | None = None
    """Report only this many of the heaviest clusters. Unset, it is `k`, or else 5. The tree keeps them all."""

    def check(self) -> None:
        if self.k is not None and self.gap is not None:
            raise ValueError("k and gap are two ways to cut the tree. Set only one of them")

    def open(self) -> None:
        warm_up()

    def process(self, cloud: Cloud) -> Clustering:
        gap = self.gap
        if gap is None and self.k is None:
            gap = DEFAULT_GAP * math.hypot(*self.context.picture_size())
        found = cluster_cloud(cloud.points, cloud.weights, k=self.k, gap=gap)
        tree = Tree(found.tree.vertices, found.vertex_labels, found.tree.edges)
        return Clustering(_heaviest(found, self.most_clusters or self.k or 5), tree)


def _heaviest(found: CloudClusters, count_limit: int) -> tuple[Cluster, ...]:
    columns = (found.counts, found.weights, found.centres, found.lows, found.highs)
    rows = zip(*(column[:count_limit].tolist() for column in columns), strict=True)
    return tuple(
        Cluster(label, count, weight, cx, cy, Box(left, top, right - left, bottom - top))
        for label, (count, weight, (cx, cy), (left, top), (right, bottom)) in enumerate(rows, 1)
    )

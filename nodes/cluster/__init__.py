"""Maximum-spacing clusters: build a minimum spanning tree, then cut its longest edges.

labels = mst_clusters(points, 3)                  # 1..3 for each point
labels = gap_clusters(points, 20.0)               # as many as there are gaps wider than 20
found = cluster_cloud(points, weights, gap=20.0)  # found.centres[0] is the heaviest cluster's
"""

from nodes.cluster.cloud import CloudClusters, cluster_cloud, gap_clusters, mst_clusters
from nodes.cluster.tree import SpanningTree, spanning_tree

__all__ = ["CloudClusters", "SpanningTree", "cluster_cloud", "gap_clusters", "mst_clusters", "spanning_tree"]

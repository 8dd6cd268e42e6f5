import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from nodes.cluster import mst_clusters
from nodes.cluster.boruvka import boruvka
from nodes.cluster.files import read_edges, read_points
from nodes.cluster.graph import graph_clusters
from nodes.tables import TableError
from tests.pipelines import engine, table

EDGES = "A B 1.5\nB A 9\nB C 6\nC D 0\nD D 3\nA10 A 2\n"


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        (tmp_path / "data.txt").write_bytes(text.encode())
        return tmp_path / "data.txt"

    return saved


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10**6), st.integers(2, 300), st.integers(2, 4), st.sampled_from([4, 1000]))
def test_the_kd_tree_gives_a_minimum_tree_ties_included(seed, count, dimensions, grid):
    points = np.unique(np.random.default_rng(seed).integers(0, grid, (count, dimensions)), axis=0).astype(float)
    edges, squares = boruvka(points)
    assert np.array_equal(squares, ((points[edges[:, 0]] - points[edges[:, 1]]) ** 2).sum(axis=1))
    assert np.allclose(np.sort(np.sqrt(squares)), np.sort(minimum_spanning_tree(cdist(points, points)).data))


def test_many_points_fall_into_their_blobs():
    random = np.random.default_rng(0)
    blob = random.integers(0, 5, 30_000)
    labels = mst_clusters(random.random((30_000, 2)) + 2 * blob[:, None], 5)
    assert len(set(zip(blob, labels, strict=True))) == len(set(labels)) == 5


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.integers(0, 10**6), st.integers(2, 6))
def test_both_algorithms_find_the_widest_spacing_and_agree_on_ties(seed, count):
    random = np.random.default_rng(seed)
    edges = np.array(list(itertools.combinations(range(count), 2)))
    weights = random.integers(0, 3, len(edges))
    k = int(random.integers(2, count + 1))
    shuffle = random.permutation(len(edges))
    one = graph_clusters(count, edges, weights, k)
    other = graph_clusters(count, edges[shuffle, ::-1], weights[shuffle], k, "prim", int(random.integers(count)))
    splits = np.array([split for split in itertools.product(range(k), repeat=count) if len(set(split)) == k])
    widest = np.where(splits[:, edges[:, 0]] != splits[:, edges[:, 1]], weights, 9).min(axis=1).max()
    assert one.labels.tolist() == other.labels.tolist()
    assert set(one.labels) == set(range(1, k + 1))
    assert one.spacing == other.spacing == widest == weights[one.labels[edges[:, 0]] != one.labels[edges[:, 1]]].min()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + EDGES.replace("\n", "\r\n"),
        "Roads of 2024\n\nFrom;To;Weight\n" + EDGES.replace(" ", ";").replace(".", ",").replace("\n", ";;\n;;\n"),
        "# a comment\n" + EDGES.replace(" ", "\t"),
        '"u", "v", "w"\n' + EDGES.replace(" ", ", ").replace("C", '"C"'),
        EDGES.replace(".", ","),
    ],
)
def test_an_edge_list_saved_another_way_reads_the_same(saved, text):
    graph = read_edges(saved(text))
    assert graph.names == ["A", "A10", "B", "C", "D"]
    assert graph.edges.tolist() == [[0, 2], [2, 0], [2, 3], [3, 4], [4, 4], [1, 0]]
    assert graph.weights.tolist() == [1.5, 9, 6, 0, 3, 2]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("C 6", "C six", ":3: 'six' is not a finite number"),
        ("B C 6", "#N/A C x", ":3: 'x' is not"),
        ("C 6", "C nan", ":3: 'nan' is not"),
        ("B 1.5", "B 1.5x", ":1: 'A B 1.5x' is not"),
        ("B 1.5", "B", ":1: 'A B' is not"),
        ("C 6", "C", ":3: 2 values, where 3"),
        ("1.5", "1,500", ":1: the comma in '1,500'"),
        (EDGES, "", "holds no rows"),
    ],
)
def test_a_bad_line_is_named(saved, old, new, words):
    with pytest.raises(TableError, match=words):
        read_edges(saved(EDGES.replace(old, new)))


def test_labels_and_names_are_no_coordinates(saved):
    path = saved("Name,X,Y,Label\n-,m,m,-\np,1,2,7\nq,3,-4e1,8\n")
    assert (read_points(path).names, read_points(path).points.tolist()) == (("p", "q"), [[1, 2], [3, -40]])
    assert read_points(path, ["y", "4"]).points.tolist() == [[2, 7], [-40, 8]]


def test_the_command_prints_labels_and_spacing_and_draws(saved, tmp_path):
    done = engine("cluster", saved(EDGES), "-k", 2, "--algorithm", "Prim", "--start", "D", "--plot", tmp_path / "p.png")
    assert done.stdout.splitlines() == [
        *("A\t1", "A10\t1", "B\t1", "C\t2", "D\t2"),
        "# self-loops ignored: 1",
        "# edges listed with different weights, of which the smaller counts: 1",
        "# spacing: 6",
    ]
    assert cv2.imread(tmp_path / "p.png").std() > 3
    done = engine("cluster", saved("0 0\n0 0\n3 4\n0 0\n"), "-k", 2, "--points", "-o", tmp_path / "q.png")
    assert done.stdout == "1\t1\n2\t1\n3\t2\n4\t1\n# spacing: 5\n"


@pytest.mark.parametrize(
    ("k", "words"), [(1, "data.txt:7: the graph is in 2 pieces"), (8, "between 1 and the number of vertices (7)")]
)
def test_an_impossible_k_is_refused(saved, k, words):
    done = engine("cluster", saved(EDGES + "X Y 1\n"), "-k", k)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


@pytest.fixture
def blobs(saved):
    random = np.random.default_rng(0)
    points = np.concatenate([random.normal(centre, 0.5, (200, 2)) for centre in ((0, 0), (8, 0), (0, 8))])
    angles = np.arange(12) * np.pi / 6
    strays = 4 + 40 * np.column_stack([np.cos(angles), np.sin(angles)])
    return saved("x,y\n" + "".join(f"{x},{y}\n" for x, y in [*points, *strays]))


@pytest.mark.parametrize("cut", [("-k", 3), ("--gap", 3)])
def test_strays_are_noise_and_take_no_cluster(blobs, tmp_path, cut):
    done = engine(
        "cluster", blobs, "--points", *cut, "--min-size", 5, "--labels", tmp_path / "l.csv", "-o", tmp_path / "p.png"
    )
    assert "# noise, with the label 0: 12" in done.stdout
    assert [int(row["label"]) for row in table(tmp_path / "l.csv")] == [1] * 200 + [2] * 200 + [3] * 200 + [0] * 12


def test_a_stray_that_takes_a_cluster_is_pointed_out(blobs):
    assert " of 612; --min-size" in engine("cluster", blobs, "--points", "-k", 3).stdout


@pytest.mark.parametrize("text", ["1 2\n3 4\n5 7\n", "x,y\n1.5,2\n3,4\n", "a;b\n1,5;2,5\n3;4\n", "1.5\t2\n3\t4\n"])
def test_two_columns_suggest_points(saved, text):
    with pytest.raises(TableError, match="--points"):
        read_edges(saved(text))


@pytest.mark.parametrize("seed", range(20))
def test_the_cut_with_a_least_size_is_the_last_that_leaves_k_large_pieces(seed):
    random = np.random.default_rng(seed)
    points = random.random((40, 2))
    pairs = np.array(list(itertools.combinations(range(40), 2)))
    weights = cdist(points, points)[tuple(pairs.T)]
    cuts = (mst_clusters(points, count) for count in range(1, 41))
    labels = next(each for each in cuts if np.count_nonzero(np.bincount(each) >= 3) == 3)
    found = graph_clusters(40, pairs, weights, 3, min_size=3).labels
    assert np.array_equal(found > 0, np.bincount(labels)[labels] >= 3)
    assert len(set(zip(found[found > 0], labels[found > 0], strict=True))) == 3


def test_more_large_clusters_than_there_are_is_refused(blobs):
    done = engine("cluster", blobs, "--points", "-k", 4, "--min-size", 150)
    assert (done.returncode, "no cut gives more than 3 clusters of 150" in done.stderr) == (2, True)


def test_out_names_the_labels_or_the_plot(tmp_path):
    (tmp_path / "points.txt").write_text("x,y\n0,0\n1,0\n9,0\n")
    for name in "labels.csv", "plot.png":
        assert engine("cluster", "points.txt", "--points", "-k", 2, "-o", name, cwd=tmp_path).returncode == 0
    assert (tmp_path / "labels.csv").read_text() == "name,label\n1,1\n2,1\n3,2\n"
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")

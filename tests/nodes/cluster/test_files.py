"""Files as pandas, R and spreadsheets write them: nothing but the data is read, and no data is lost in silence."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodes.cluster.files import read_edges, read_points
from nodes.tables import TableError

POINTS = [[0.5, 1.5], [9.5, 8.5], [0.25, 2.5]]
PLAIN = "0.5,1.5\n9.5,8.5\n0.25,2.5\n"
NAMES = [
    "Zürich",
    "São Paulo",
    "Köln",
    "Iñigo",
    "Århus",
    "Tromsø",
    "é",
    "Besançon",
    "O\u2019Hare",
    "Œuf",
    "ß",
    "A",
    "€",
]
seeded = settings(derandomize=True, deadline=None, max_examples=150)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "data.txt"

    def saved(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return path

    return saved


def numbered(*numbers):
    return "".join(f"{number},{line}\n" for number, line in zip(numbers, PLAIN.split(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        *(f"{name},x,y\n" + numbered(4, 9, 7) for name in ["No.", "#", "Unnamed: 0", "Row", "", '""', "Nr", "S.No"]),
        ("#,x,y\n" + numbered(4, 9, 7)).replace(",", "\t"),
        '"a" "b"\n' + numbered('"4"', '"9"', '"7"').replace(",", " "),
        "Sample,a,b\n" + numbered(1, 2, 3),
        numbered(0, 1, 2),
        numbered(3, 1, 2),
        "0,1\n" + PLAIN,
        ",0,1\n" + numbered(0, 1, 2),
        "0,1,2\n" + numbered("a", "b", "c"),
        "name,x,y\n" + numbered("Max", "b", "c"),
        "name,x,y\n" + numbered("a", "b", "c") + "Total,10.25,12.5\nMEAN:,3.4,4.2\nmax,9.5,8.5\n",
        "No.,x,y\n" + numbered(1, 2, 3) + "Sum,10.25,12.5\n",
        "Survey 2024\n\n" + PLAIN,
    ],
)
def test_only_the_coordinates_are_read_and_the_notes_say_so(saved, text):
    found = read_points(saved(text))
    assert found.points.tolist() == POINTS
    assert found.notes


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("x,y,z\n" + numbered(1, 2, 3), [1, 0.5, 1.5]),
        ("row,col\n1,5\n2,7\n3,1\n", [1, 5]),
        ("1,5\n2,7\n3,1\n", [1, 5]),
        ("0 1\n4 4\n5 5\n", [0, 1]),
        ("x,y\n0,1\n0.5,0.5\n", [0, 1]),
    ],
)
def test_coordinates_that_look_like_numbering_are_kept(saved, text, first):
    assert read_points(saved(text)).points[0].tolist() == first


@pytest.mark.parametrize(
    ("read", "text", "words"),
    [
        (read_edges, "New York Boston 1\nSan Jose Boston 9\nBoston Salem 2\nSalem Troy 5\n", ":1: 4 values.*quotes"),
        (read_edges, "from to weight\nNew York Boston 1\nA B 2\nB C 5\n", ":2: 4 values"),
        (read_edges, "from to weight\nA B 1\nC D ?\nE F 2\n", ":3: '\\?' is not"),
        (read_edges, "Troy 1\nA B 2\nB C 5\n", ":1: 2 values"),
        (read_edges, "0,1,2\n0,1,0.5\n1,2,1.0\n2,3,4.0\n", ":1: this may be data, or a header"),
        (read_points, "New York 1 2\nTroy 3 4\nSalem 5 6\n", ":1: 4 values"),
        (read_points, "0,1\n4,4\n5,5\n", ":1: this may be data, or a header"),
    ],
)
def test_a_doubtful_line_is_refused(saved, read, text, words):
    with pytest.raises(TableError, match=words):
        read(saved(text))


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("0,1,2\nA,B,1\nB,C,2\n", "line 1"),
        (",0,1,2\n0,A,B,1\n1,B,C,2\n", "line 1"),
        ('"","from","to","weight"\n"1","A","B",1\n"2","B","C",2\n', "column 1"),
        ("A,B,1\nB,C,2\nTotal,,3\n", "line 3"),
        ("Paris Lyon n/a\nA B 1\nB C 2\n", "Paris Lyon"),
        ("A B 1\n#python B 4\nB C 2\n", "#python"),
    ],
)
def test_what_an_edge_list_leaves_out_is_noted(saved, text, note):
    graph = read_edges(saved(text))
    assert (graph.names, graph.weights.tolist()) == (["A", "B", "C"], [1, 2])
    assert note in graph.notes[0]


@pytest.mark.parametrize("text", ["0 1 2\n1 2 3\n", "0,1,2\n1,2,3\n", "A B 2\nTotal Shell 3\n"])
def test_edges_that_look_like_a_header_or_a_total_are_kept(saved, text):
    assert read_edges(saved(text)).weights.tolist() == [2, 3]


def test_utf_8_with_odd_signs_is_not_taken_for_another_encoding(saved):
    found = read_points(saved("name,x,y\nJosé,0.1,0.25\nb,1200.5,\N{MINUS SIGN}3.5\n"))
    assert (found.names, found.points[1, 1]) == (("José", "b"), -3.5)


@seeded
@given(st.lists(st.tuples(*[st.sampled_from(NAMES)] * 2), min_size=1, max_size=4), st.sampled_from("\t;,"), st.data())
def test_short_files_keep_their_accents_in_every_encoding(saved, pairs, separator, data):
    encoding = data.draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    text = "".join(separator.join([*pair, "7"]) + "\r\n" for pair in pairs)
    assert set(read_edges(saved(text, encoding)).names) == {name for pair in pairs for name in pair}


@seeded
@given(st.lists(st.lists(st.sampled_from(["A", "New", "Sum", "0", "1", "2.5"]), min_size=1, max_size=5), max_size=6))
def test_every_line_is_read_noted_or_refused(saved, rows):
    try:
        graph = read_edges(saved("".join(" ".join(row) + "\n" for row in rows)))
    except TableError:
        return
    noted = " ".join(note.partition("(")[0] for note in graph.notes)
    assert all(line in graph.lines or str(line) in noted for line in range(1, len(rows) + 1))

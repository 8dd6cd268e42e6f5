"""A long table's plain rows are read by NumPy, which must give what reading each cell does."""

import numpy as np
import pytest

from nodes import tables
from nodes.cluster.files import read_points
from nodes.long_columns import LongColumn

ROWS = 1500


def table_text(separator, ending="\n", last=None):
    points = np.random.default_rng(0).normal(size=(ROWS, 2)).round(4).tolist()
    lines = [separator.join(map(str, [row, *point])) for row, point in enumerate(points)]
    return ending.join(["A title", separator.join(["n", "a", "b"]), *lines, *([last] if last else []), ""])


def outcome(path):
    try:
        found = read_points(path)
    except tables.TableError as error:
        return str(error)
    return list(found.names), found.points.tolist(), found.notes


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "last", [None, "1500,2,3", "1,2", "1500,1e999,3", "Total,2,3", "\n1500,-,3", "1500,2,3,", "# end"]
)
def test_both_ways_of_reading_agree(tmp_path, monkeypatch, separator, ending, last):
    path = tmp_path / "points.csv"
    path.write_bytes(table_text(separator, ending, last and last.replace(",", separator)).encode())
    quickly = outcome(path)
    monkeypatch.setattr(tables, "_HEAD_LINES", 2 * ROWS)
    assert quickly == outcome(path)


def test_plain_rows_take_the_quick_way(tmp_path):
    path = tmp_path / "points.csv"
    path.write_text(table_text(","))
    column = tables.read_table(path, 1).columns[0]
    assert isinstance(column, LongColumn)
    assert (column[3], column[-1], len(column)) == ("3", "1499", ROWS)

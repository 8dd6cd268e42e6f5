import csv
import enum
import json
import resource
from collections import namedtuple
from dataclasses import make_dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Frame
from engine.testing import Harness
from nodes.messages import Box, Cloud, Cluster, Track
from nodes.write import row_writer
from nodes.write.csv_writer import CsvWriter
from nodes.write.formats.rows import JsonLinesFile
from nodes.write.formats.table import CsvFile, write_table
from nodes.write.jsonl_writer import JsonlWriter

SEEN = Track(7, 7 / 30, "tracking", 10.123456, 20.0, 30.0, 40.0, 0.9, -1.5, 1e-7, 3)
LOST = Track(8, 8 / 30, "lost")


def written(kind, messages, **options):
    harness = Harness(kind, file="out", **options)
    with harness:
        for message in messages:
            harness.step(message=message)
    return (harness.folder / "out").read_bytes().decode()


@pytest.fixture
def table(tmp_path):
    return lambda *messages, **options: written(CsvWriter, messages, folder=tmp_path, **options)


@pytest.fixture
def lines(tmp_path):
    return lambda *messages, **options: written(JsonlWriter, messages, folder=tmp_path, **options)


def test_track_table(table):
    assert table((SEEN,), (LOST,)) == (
        "frame,time,state,x,y,w,h,confidence,vx,vy,id,label\n"
        "7,0.2333,tracking,10.1235,20.0,30.0,40.0,0.9,-1.5,1e-07,3,\n"
        "8,0.2667,lost,,,,,0.0,,,,\n"
    )


def test_each_record_of_a_tuple_is_a_row(table, lines):
    cluster = Cluster(1, 9, 0.5, 2, 3, Box(1, 2, 3, 4))
    assert table((), (cluster, cluster)).splitlines() == [
        "frame,time,label,particles,weight,cx,cy,box_x,box_y,box_w,box_h",
        *["1,0.03333,1,9,0.5,2,3,1,2,3,4"] * 2,
    ]
    assert [json.loads(line)["box"]["h"] for line in lines((), [cluster, cluster]).splitlines()] == [4, 4]


@pytest.mark.parametrize(
    ("message", "cell", "value"),
    [
        (np.float32(0.1), "0.1", 0.1),
        (np.bool_(True), "true", True),
        (float("nan"), "", None),
        (1798761600.123456, "1798761600.1235", 1798761600.1235),
        (-3, "-3", -3),
        ("=1+1", "'=1+1", "=1+1"),
        (" @cmd", "' @cmd", " @cmd"),
        ('ação, "x"', '"ação, ""x"""', 'ação, "x"'),
        ("\udcff", "\\udcff", "\udcff"),
        (np.array([[1.5, np.inf]]), '"[[1.5,null]]"', [[1.5, None]]),
        (np.zeros((72, 128), np.uint8), "uint8[72x128]", "uint8[72x128]"),
        ({2, 1}, '"[1,2]"', [1, 2]),
        (b"abc", "bytes[3]", "bytes[3]"),
    ],
)
def test_single_values(table, lines, message, cell, value):
    assert table(message) == f"frame,time,value\n0,0.0,{cell}\n"
    assert json.loads(lines(message)) == {"frame": 0, "time": 0, "value": value}


def test_frame_is_described(table):
    frame = Frame(np.zeros((48, 64, 3), np.uint8), 5, 2.0, 9.0)
    assert table(frame) == "frame,time,image,index,captured\n5,2.0,uint8[48x64x3],5,9.0\n"


def test_awkward_column_names(table):
    assert table({"a": {"b": 1}, "a_b": 2, "=c": 3, 4: 5}) == "frame,time,a_b,a_b_,'=c,4\n0,0.0,1,2,3,5\n"


def test_look_alikes_give_the_same_bytes(table, lines):
    side = enum.Enum("Side", {"LEFT": "left"})
    ours = make_dataclass("Ours", ["side", "box", "size"])(side.LEFT, Box(1, 2, 3, 4), (np.float32(0.3), np.int8(2)))
    box = namedtuple("Other", "x y w h")(1, 2, 3, 4)
    theirs = make_dataclass("Theirs", ["side", "box", "size"])("left", box, [float(np.float32(0.3)), 2])
    assert table(ours) == table(theirs)
    assert lines(ours) == lines(theirs)


def test_record_that_was_none_at_first(table, tmp_path):
    clouds = [Cloud(np.empty(0), np.empty(0), box) for box in (None, Box(1, 2, 3, 4), None)]
    assert table(*clouds).splitlines() == [
        "frame,time,points,weights,measured_x,measured_y,measured_w,measured_h",
        "0,0.0,[],[],,,,",
        "1,0.03333,[],[],1,2,3,4",
        "2,0.06667,[],[],,,,",
    ]
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


texts = st.text('x,"\r\né', max_size=4).map("x{}".format)
values = st.none() | texts | st.dictionaries(st.sampled_from("xy"), st.none() | texts)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.dictionaries(st.sampled_from("abc"), values), max_size=6))
def test_changing_columns_lose_nothing_whenever_flushed(tmp_path_factory, records):
    folder = tmp_path_factory.mktemp("tables")
    eager = CsvFile(folder / "eager")
    late = CsvFile(folder / "late")
    for record in records:
        eager.add({"frame": 0, "time": 0}, record)
        late.add({"frame": 0, "time": 0}, record)
        eager.flush()
    eager.close()
    late.close()
    assert (folder / "eager").read_bytes() == (folder / "late").read_bytes()
    with (folder / "eager").open(newline="", encoding="utf-8") as file:
        for record, row in zip(records, csv.DictReader(file), strict=True):
            expected = {"frame": "0", "time": "0"}
            for key, value in record.items():
                expected |= {f"{key}_{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
            assert {k: v for k, v in row.items() if v} == {k: v for k, v in expected.items() if v}


def test_no_messages_leave_a_header(table):
    assert table() == "frame,time\n"


@pytest.mark.parametrize("torn", ["", "5,0.1", '5,0.1,"line\n'])
def test_restart_appends_after_the_last_whole_row(table, tmp_path, torn):
    (tmp_path / "out").write_bytes(f'frame,time,a\n4,0.1,"x\ny"\n{torn}'.encode())
    assert table({"a": 1, "b": 2}, restarted=True) == 'frame,time,a,b\n4,0.1,"x\ny",\n0,0.0,1,2\n'


@pytest.mark.parametrize("seed", range(30))
def test_a_restart_finds_the_last_whole_row_from_the_files_end(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("nodes.write.formats.rows._TAIL_BYTES", 24)
    random = np.random.default_rng(seed)
    path = tmp_path / "out"
    lengths = []
    written = CsvFile(path)
    for index in range(12):
        written.add({"frame": index, "time": 0}, {"text": "".join(random.choice(list('ab",\n'), random.integers(6)))})
        written.flush()
        lengths.append(path.stat().st_size)
    written.close()
    whole = path.read_bytes()
    for torn in range(lengths[2], len(whole) + 1):
        path.write_bytes(whole[:torn])
        CsvFile(path, resume=True).close()
        assert path.stat().st_size == max(length for length in lengths if length <= torn)


def test_restart_with_a_torn_header_or_no_file(table, tmp_path):
    assert table(1, restarted=True) == "frame,time,value\n0,0.0,1\n"
    (tmp_path / "out").write_text("frame,ti")
    assert table(1, restarted=True) == "frame,time,value\n0,0.0,1\n"


def test_restart_of_json_lines(lines, tmp_path):
    (tmp_path / "out").write_bytes(b'{"a":"\\""}\n{"a":')
    assert lines(1, restarted=True) == '{"a":"\\""}\n{"frame":0,"time":0.0,"value":1}\n'


@pytest.mark.parametrize(("kind", "name"), [(CsvWriter, "node.csv"), (JsonlWriter, "node.jsonl")])
def test_rows_reach_the_disk_while_idle(kind, name, monkeypatch):
    with Harness(kind) as harness:
        monkeypatch.setattr(row_writer.time, "monotonic", lambda: 10.0)
        harness.step(message="first")
        harness.step(message="second")
        assert "second" not in (harness.folder / name).read_text()
        monkeypatch.setattr(row_writer.time, "monotonic", lambda: 10.6)
        harness.node.idle()
        assert "second" in (harness.folder / name).read_text()
        monkeypatch.undo()


@pytest.mark.parametrize("kind", [CsvFile, JsonLinesFile])
def test_full_disk_raises(kind):
    rows = kind(Path("/dev/full"))
    rows.add({"frame": 0, "time": 0}, {"value": 1})
    with pytest.raises(OSError, match="No space"):
        rows.close()


def test_a_table_that_is_written_again_stays_as_it_was_on_a_full_disk(tmp_path):
    path = tmp_path / "shots.csv"
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    write_table(path, [{"shot": 1, "reason": "in, off the board"}], ("shot", "angle", "reason"))
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        with pytest.raises(OSError):
            write_table(path, [{"shot": 2}], ("shot", "angle", "reason"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_text() == 'shot,angle,reason\n1,,"in, off the board"\n'
    assert list(tmp_path.iterdir()) == [path]


def test_a_lazy_table_is_made_by_its_first_message(tmp_path, table):
    with Harness(CsvWriter, folder=tmp_path, file="out", lazy=True):
        pass
    assert not (tmp_path / "out").exists()
    assert table(5, lazy=True) == "frame,time,value\n0,0.0,5\n"

"""MOTChallenge text, as CVAT and TrackEval expect it."""

import pytest

from engine.testing import run_node
from nodes import MotWriter
from nodes.messages import Track


def write(folder, *labels, **options):
    tracks = [Track(0, 0.0, "tracking", 0.1, 20, 30, 40, 0.9, id=7, label=label) for label in labels]
    run_node(MotWriter, [tuple(tracks)], folder=folder, **options)


def classes(path):
    return [int(line.split(",")[7]) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(("label", "listed"), [("car", "car"), (None, "object"), ("行人\r\n走", "行人 走")])
def test_one_label_is_class_1_in_a_visible_box_that_counts_from_1(tmp_path, label, listed):
    write(tmp_path, label)
    assert (tmp_path / "mot.txt").read_text() == "1,7,1.1,21,30,40,0.9,1,1,-1\n"
    assert (tmp_path / "labels.txt").read_text("utf-8") == f"{listed}\n"


def test_classes_are_lines_of_the_labels_file_across_a_restart(tmp_path):
    write(tmp_path, "person", "car", "person", file="gt/gt.txt")
    write(tmp_path, "bus", "car", file="gt/gt.txt", restarted=True)
    assert classes(tmp_path / "gt/gt.txt") == [1, 2, 1, 3, 2]
    assert (tmp_path / "gt/labels.txt").read_text() == "person\ncar\nbus\n"


def test_two_writers_keep_their_labels_apart(tmp_path):
    write(tmp_path, "person")
    write(tmp_path, "car", file="traffic.txt")
    assert [(tmp_path / name).read_text() for name in ("labels.txt", "traffic-labels.txt")] == ["person\n", "car\n"]

"""Nodes in a user's own loop."""

import inspect
import subprocess
import sys

import cv2
import numpy as np
import pytest

import nodes
from engine import Frame, Node, Refused
from engine.graph.registry import installed_types
from nodes import CsvWriter, HsvMask, MaskWriter, MstClusters, ParticleFilter, Video
from nodes.messages import Box, Key, Select
from tests import probes
from tests.pipelines import table


def square(left):
    image = np.full((96, 128, 3), 120, np.uint8)
    image[40:60, left : left + 20] = 0, 200, 0
    return image


class Diary(Node):
    def open(self) -> None:
        self.events = ["open"]

    def process(self, frame: Frame, note: str | None) -> Frame:
        self.events.append((frame.index, frame.time, note))
        return frame

    def close(self) -> None:
        self.events.append("close")


def test_calls_open_the_node_once_and_are_numbered_and_timed():
    with Diary() as diary:
        diary(square(0))
        diary(note="second", frame=square(0))
        diary(square(0), "third", time=5)
    assert diary.events == ["open", (0, 0, None), (1, 1 / 30, "second"), (2, 5, "third"), "close"]


def test_the_callers_array_stays_theirs():
    image = square(10)
    frame = Diary()(image)
    image[:] = 0
    assert (frame.image == square(10)).all()


def test_results_pass_from_one_node_to_the_next():
    mask = HsvMask(colour="Green", size=None)
    tracker = ParticleFilter(method="colour")
    for left in range(10, 40, 3):
        tracked = tracker(square(left), mask(square(left)))
    assert tracked.track.box == Box(37, 40, 20, 20)
    assert MstClusters()(tracked.cloud, size=(128, 96)).clusters[0].cx == pytest.approx(47, abs=2)


def test_a_control_message_takes_effect_at_the_next_call():
    tracker = ParticleFilter(method="object")
    tracker.on_control(Select(Box(10, 40, 20, 20)))
    assert tracker(square(10)).track.box == Box(10, 40, 20, 20)
    tracker.on_control(Key("r"))
    assert tracker(square(10)).track.state == "lost"


def test_sources_are_looped_over_and_async_nodes_are_called_like_others():
    assert [frame.size for frame in Video(end=0.1, scale=0.5)] == [(640, 360)] * 3
    assert [probes.AsyncPass()(frame).index for frame in probes.AsyncCount()] == list(range(10))


def test_a_writer_writes_to_the_current_folder_and_replaces_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with CsvWriter(file="boxes.csv") as writer:
        writer(Box(1, 2, 3, 4))
    with pytest.raises(Refused, match="never replaced"):
        CsvWriter(file="boxes.csv")(Box(5, 6, 7, 8))
    assert [row["w"] for row in table(tmp_path / "boxes.csv")] == ["3"]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: HsvMask(sise=100), "Did you mean 'size'"),
        (lambda: HsvMask(size="big"), "HsvMask.size: should be a whole number"),
        (lambda: ParticleFilter(min_speed=9), "above max_speed"),
        (lambda: HsvMask()(np.zeros((4, 4), np.uint8)), "Give BGR pictures"),
        (lambda: HsvMask()(np.zeros((4, 4, 3))), "not float64"),
        (lambda: HsvMask()("photo.png"), "takes Frame, not str"),
        (lambda: HsvMask()(), "needs its input 'frame'"),
        (lambda: HsvMask()(square(0), square(0)), "takes frame, each once"),
        (lambda: HsvMask()(frme=square(0)), "Did you mean 'frame'"),
        (lambda: ParticleFilter().on_control(Box(1, 2, 3, 4)), "was sent a Box"),
        (lambda: MaskWriter()(mask=HsvMask()(square(0))), "size="),
        (lambda: Video()(square(0)), "Loop over it"),
    ],
)
def test_a_mistake_is_named(mistake, words):
    with pytest.raises(Refused, match=words):
        mistake()


def test_every_shipped_node_is_exported():
    classes = {target.partition(":")[2] for target in installed_types().values()}
    assert set(dir(nodes)) == classes
    assert all(issubclass(getattr(nodes, name), Node) for name in classes)
    assert inspect.signature(ParticleFilter).parameters["particles"].default == 256


def test_a_frame_prints_in_one_line_and_shows_as_an_image():
    image = np.random.default_rng(0).integers(0, 256, (36, 64, 3), np.uint8)
    frame = Frame(image, 7, 0.25)
    assert repr(frame) == "Frame(index=7, time=0.250, size=64x36)"
    assert np.array_equal(cv2.imdecode(np.frombuffer(frame._repr_png_(), np.uint8), cv2.IMREAD_COLOR), image)


def test_importing_the_packages_loads_no_heavy_library():
    code = "import sys, engine, nodes; print({'numba', 'onnxruntime', 'av', 'cv2', 'zmq'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"

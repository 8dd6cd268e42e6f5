"""What a node returns is of its declared type, and never changes afterwards."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

import engine
from engine import EngineError, Frame, Node
from engine.testing import Harness, frames, run_node
from nodes.messages import Box
from tests.pipelines import probe, run, table, write

PICTURES = frames(np.zeros((4, 2, 2, 3), np.uint8))


@dataclass
class Holder:
    held: object


@dataclass(frozen=True)
class Wrapper:
    held: object


class Pair(NamedTuple):
    box: Box
    count: int


def giving(make, annotation=object):
    class Giver(Node):
        def process(self, frame: Frame) -> annotation:
            return make(frame)

    return Giver


@pytest.mark.parametrize(
    "view",
    [
        lambda canvas, _: canvas[:4, :4],
        lambda canvas, _: canvas.reshape(8, 8, 3),
        lambda canvas, _: np.broadcast_to(canvas[0, 0], (4, 4, 3)),
        lambda canvas, _: np.lib.stride_tricks.sliding_window_view(canvas, 3, 2)[:, :, 0],
        lambda _, memory: np.frombuffer(memory, np.uint8).reshape(4, 4, 3),
    ],
)
@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (lambda array: array, lambda value: value),
        (lambda array: Frame(array, 0, 0), lambda value: value.image),
        (lambda array: {"a": [Wrapper((array,))]}, lambda value: value["a"][0].held[0]),
    ],
)
def test_a_view_of_a_reused_buffer_keeps_its_frames_pixels(view, wrap, unwrap):
    canvas = np.zeros((8, 8, 3), np.uint8)
    memory = bytearray(48)

    def draw(frame):
        canvas[:] = frame.index
        memory[:] = bytes([frame.index]) * 48
        return wrap(view(canvas, memory))

    arrays = [unwrap(value) for value in run_node(giving(draw), PICTURES)]
    assert [array.max() for array in arrays] == [0, 1, 2, 3]
    assert not any(array.flags.writeable for array in arrays)


def test_containers_that_a_node_keeps_filling_are_given_as_they_were():
    seen = []
    counts = Counter()
    holder = Holder(0)

    def gather(frame):
        seen.append(frame.index)
        counts["all"] += 1
        holder.held = frame.index
        return seen, counts, holder

    assert run_node(giving(gather), PICTURES)[1] == ([0, 1], {"all": 2}, Holder(1))


def test_an_input_and_a_new_array_are_passed_on_uncopied():
    fresh = np.zeros(9)
    ((part, same),) = run_node(giving(lambda frame: (frame.image[:1], fresh)), PICTURES[:1])
    assert np.shares_memory(part, PICTURES[0].image)
    assert same is fresh


def test_writing_through_an_older_view_is_an_error():
    canvas = np.zeros((64, 64), np.uint8)
    top = canvas[:8]
    with pytest.raises(EngineError, match="reuse"):
        run_node(giving(lambda frame: (top.fill(frame.index), canvas)[1]), PICTURES)


@pytest.mark.parametrize(
    ("value", "annotation", "words"),
    [
        (np.zeros((2, 2, 3)), Frame, "returned ndarray, but is annotated Frame"),
        ("3", int, "returned str"),
        (Box(0, 0, 1, 1), tuple[Box, ...], "returned Box"),
        ([(0, 0, 1, 1)], list[Box] | None, "a list of tuple"),
        ({"a": "b"}, dict[str, float], "a dict of str"),
        (Pair(3, Box(0, 0, 1, 1)), Pair, "its output 'box' is int"),
    ],
)
def test_a_wrong_type_is_blamed_on_the_node_that_returned_it(value, annotation, words):
    with pytest.raises(EngineError, match=words):
        run_node(giving(lambda _: value, annotation), PICTURES)


@pytest.mark.parametrize(
    ("value", "annotation"),
    [
        (np.int64(3), int),
        (3, float),
        (np.float32(1), float),
        (np.True_, bool),
        ([1, 2], tuple[int, int]),
        ((), list[Box]),
    ],
)
def test_near_enough_types_pass(value, annotation):
    assert run_node(giving(lambda _: value, annotation), PICTURES[:1]) == [value]


def test_a_harness_delivers_controls_as_a_pipeline_does():
    class Listener(Node):
        def on_control(self, message: Holder | Wrapper) -> None:
            self.heard = message

        def process(self, frame: Frame) -> None:
            self.context.send("other", object())

    with Harness(Listener) as harness:
        harness.control(Wrapper(1))
        assert harness.node.heard == Wrapper(1)
        with pytest.raises(EngineError, match="it is a Box"):
            harness.control(Box(0, 0, 1, 1))
        with pytest.raises(EngineError, match="cannot cross"):
            harness.step(frame=PICTURES[0])


def test_writing_to_an_input_gets_advice(tmp_path):
    config = write(tmp_path, source=probe("Count"), pen=probe("Pass", "source", at=0, do="scribble"))
    with pytest.raises(engine.Failed, match="draw on a copy"):
        list(engine.stream(config, "pen"))


def test_a_table_with_no_rows_has_its_columns(tmp_path):
    nodes = {
        "source": probe("Count", count=2),
        "tracker": {"type": "particle_filter", "inputs": {"frame": "source"}, "params": {"method": "object"}},
        "clusters": {"type": "mst_clusters", "inputs": {"cloud": "tracker.cloud"}},
        "table": {"type": "csv_writer", "inputs": {"message": "clusters"}, "process": "far"},
    }
    assert run(write(tmp_path, **nodes), tmp_path / "out").returncode == 0
    assert table(tmp_path / "out/table.csv") == []
    assert (
        tmp_path / "out/table.csv"
    ).read_text() == "frame,time,label,particles,weight,cx,cy,box_x,box_y,box_w,box_h\n"

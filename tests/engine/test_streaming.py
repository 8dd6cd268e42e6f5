import threading

import numpy as np
import pytest

import engine
from engine.testing import Harness, frames, run_node, run_source
from tests import probes
from tests.pipelines import lines, probe, write


@pytest.fixture
def config(tmp_path):
    nodes = {"measure": probe("Measure", "source", "far"), "log": probe("Log", "source")}
    return write(tmp_path, source=probe("Count", count=10**9), **nodes)


def test_results_come_in_their_own_types_and_nothing_is_written(config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    readings = list(engine.stream(config, "measure", source={"count": 3}))
    assert [(type(reading).__name__, reading.name) for reading in readings] == [
        ("Reading", f"frame {n}") for n in range(3)
    ]
    assert list(tmp_path.iterdir()) == [config]


def test_with_no_folder_only_what_serves_files_is_left_out(tmp_path):
    nodes = {
        "acts": probe("Anything", {"value": "source"}),
        "drawn": probe("Pass", "source"),
        "saved": {"type": "image_writer", "inputs": {"frame": "drawn"}},
    }
    results = engine.stream(write(tmp_path, source=probe("Count"), **nodes), "source")
    assert len(list(results)) == results.summary.nodes["acts"].frames_in == 20
    assert not {"drawn", "saved"} & results.summary.nodes.keys()


async def test_async_for_leaves_out_frames_with_nothing(config):
    results = engine.stream(config, "measure.number", **{"source.count": 6})
    assert [(number, results.stamp.frame) async for number in results] == [(1, 1), (3, 3), (5, 5)]
    assert results.summary.frames == 6


def test_leaving_the_loop_ends_the_run(config, tmp_path):
    for frame in engine.stream(config, "source", out=tmp_path / "out"):
        if frame.index == 4:
            break
    assert lines(tmp_path / "out" / "log.jsonl")[-1] == "closed"
    assert "engine" not in [thread.name for thread in threading.enumerate()]


def test_mistakes_are_refused(config):
    with pytest.raises(engine.Refused, match="Did you mean 'measure'"):
        engine.stream(config, "mesure")
    with pytest.raises(engine.Refused, match="'count' is no option"):
        engine.stream(config, "measure", count=3)


def test_one_node_runs_by_itself():
    pictures = frames(np.zeros((4, 2, 2, 3), np.uint8))
    assert [frame and frame.index for frame in run_node(probes.Pass, [*pictures, None], every=2)] == [
        0,
        None,
        2,
        None,
        None,
    ]
    assert run_node(probes.AsyncPass, pictures) == pictures
    assert [frame.index for frame in run_source(probes.Count, limit=2)] == [0, 1]
    with Harness(probes.Commander) as harness:
        harness.step(frame=pictures[3])
    assert harness.sent == [("dial", probes.Gain(7))]


def test_a_node_that_fails_to_open_leaves_no_folder():
    harness = Harness(probes.Pass, fail_in="open")
    with pytest.raises(RuntimeError, match="no licence"):
        harness.__enter__()
    assert not harness.folder.exists()

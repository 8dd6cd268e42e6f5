import json

import cv2
import numpy as np
import pytest

from engine import Pipeline, Refused, Run
from engine.graph.options import RunOptions
from tests.pipelines import lines, logged, probe, run, wait_for, write


def test_a_change_reaches_another_process_and_outlives_its_restart(tmp_path):
    middle = probe("Pass", "source", "far", do="die", once=True)
    config = write(tmp_path, source=probe("Camera", count=10**6, size=64), middle=middle, log=probe("Log", "middle"))
    running = Run(Pipeline.load(config), RunOptions(out=(out := tmp_path / "out")))
    previews = []
    with running.start():
        wait_for(lambda: logged(out))
        for param, value, words in (("note", "/etc/passwd", "cannot be changed"), ("every", "x", "whole number")):
            with pytest.raises(Refused, match=words):
                running.set("middle", **{param: value})
        wait_for(lambda: running.watch(("middle", "out", False), previews.append) or previews)
        running.set("middle", every=5)
        wait_for(lambda: lines(out / "controls.jsonl"))
        running.set("middle", at=0)
        wait_for(lambda: running.tally.restarts)
        seen = len(logged(out))
        wait_for(lambda: len(logged(out)) > seen + 3)
    change = lines(out / "controls.jsonl")[0]
    assert (change["set"], running.changes) == ({"every": 5}, {"middle": {"at": 0, "every": 5}})
    assert {frame % 5 for frame in logged(out) if frame >= change["frame"]} == {0}
    picture = cv2.imdecode(np.frombuffer(previews[0].jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert picture.mean() == pytest.approx(previews[0].frame % 256, abs=2)


def test_a_trace_has_a_slice_for_each_node_and_frame_across_processes(tmp_path):
    config = write(tmp_path, source=probe("Count"), far=probe("Pass", "source", "far", seconds=0.002))
    assert run(config, tmp_path / "out", "--trace", tmp_path / "trace.json").returncode == 0
    events = json.loads((tmp_path / "trace.json").read_text())
    slices = {(event["name"], event["args"]["frame"]): event for event in events if event["ph"] == "X"}
    assert set(slices) == {(node, frame) for node in ("source", "far") for frame in range(20)}
    assert slices["source", 7]["pid"] != slices["far", 7]["pid"]
    assert 0 < slices["source", 7]["ts"] < slices["far", 7]["ts"]
    assert run(config, tmp_path / "again", "--trace", tmp_path / "trace.json").returncode == 2

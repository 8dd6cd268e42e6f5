import asyncio
import json

import cv2
import numpy as np
import pytest

from engine import EngineError
from engine.deploy.leader import Leader
from engine.graph.load import load
from engine.observe.folder import RunFolder
from tests.pipelines import lines, logged, probe, run, write


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


async def test_a_change_reaches_another_process_and_outlives_its_restart(tmp_path):
    middle = probe("Pass", "source", "far", do="die", once=True)
    graph = load(
        write(tmp_path, source=probe("Camera", count=10**6, size=64), middle=middle, log=probe("Log", "middle"))
    )
    leader = Leader(graph, RunFolder(out := tmp_path / "out", graph), embedded=None)
    running, desk, previews = asyncio.create_task(leader.run()), leader.desk, []
    try:
        await until(lambda: logged(out))
        for param, value, words in (("note", "/etc/passwd", "cannot be changed"), ("every", "x", "valid integer")):
            with pytest.raises(EngineError, match=words):
                desk.change("middle", param, value)
        desk.on_preview = previews.append
        await until(lambda: desk.watch("middle", "out") or previews)
        desk.change("middle", "every", 5)
        await until(lambda: lines(out / "controls.jsonl"))
        desk.change("middle", "at", 0)
        await until(lambda: leader.tally.restarts)
        seen = len(logged(out))
        await until(lambda: len(logged(out)) > seen + 3)
    finally:
        leader.stop()
        await running
    change = lines(out / "controls.jsonl")[0]
    assert (change["set"], desk.changed) == ({"every": 5}, {"middle": {"at": 0, "every": 5}})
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

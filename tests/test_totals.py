"""Totals go on through a restart and a camera's outage, and agree wherever they are shown."""

import itertools
import json
import os
import re
import signal
import urllib.request
from collections import Counter

import numpy as np
import pytest

from engine.testing import Harness
from nodes import Shots, Video
from nodes.video.demo import Throw
from tests.nodes.detect.models import red_finder, red_square
from tests.nodes.shots.court import court, tracked
from tests.nodes.video import media
from tests.pipelines import PROBES, free_port, logged, running, summary, table, wait_for
from tests.servers import MjpegServer

TOKEN = 16 * "t"
WATCHED = """
extends: {base}
nodes:
  log: {{type: "{probes}:Log", inputs: {{frame: source}}}}
"""


def watched(folder, base, more=""):
    """A shipped pipeline with a node that says which process it runs in."""
    (folder / "watched.yaml").write_text(WATCHED.format(base=base, probes=PROBES) + more)
    return folder / "watched.yaml"


def rows_of(path):
    return table(path) if path.exists() else []


def kill_and_await(out, frames):
    """Kill the worker, and wait until the next one has seen so many frames."""
    killed = logged(out, key="pid")[-1]
    os.kill(killed, signal.SIGKILL)
    wait_for(lambda: killed not in logged(out, key="pid")[-frames:])


@pytest.mark.parametrize("placement", ["", "  counter: {process: aside}\n"])
def test_whoever_stands_in_a_zone_enters_once_however_often_the_worker_is_killed(tmp_path, placement):
    out = tmp_path / "out"
    model = f"--set=detector.model={red_finder(tmp_path / 'finder.onnx')}"
    with (
        MjpegServer([red_square(300)]) as camera,
        running(watched(tmp_path, "count", placement), out, "-i", camera.url, "--headless", model) as process,
    ):
        wait_for(lambda: rows_of(out / "events.csv"))
        for _ in range(2):
            kill_and_await(out, 20)
        process.terminate()
        said = process.communicate(timeout=60)[0]
    assert [row["event"] for row in table(out / "events.csv")] == ["enter"]
    assert "counter: picture: 1 entered (red thing)." in said
    assert f"tracker: {len({row['id'] for row in table(out / 'track.csv')})} tracks." in said
    totals = summary(out)["totals"]["counter"]
    assert totals["events"] == {"picture": {"enter": {"red thing": 1}}}
    assert totals["occupancy"] == {"picture": {"red thing": 1}}


def test_a_dead_camera_is_down_has_no_occupancy_and_comes_back_with_no_blame(tmp_path):
    out = tmp_path / "out"
    port = free_port()
    options = "--headless", "--web", f"--port={port}", f"--set=detector.model={red_finder(tmp_path / 'finder.onnx')}"
    request = urllib.request.Request(f"http://127.0.0.1:{port}/metrics", None, {"Authorization": f"Bearer {TOKEN}"})

    def state():
        text = urllib.request.urlopen(request).read().decode()
        return [re.findall(rf"^{name}{{.*}} (\S+)", text, re.M) for name in ("engine_source_up", "nodes_occupancy")]

    environment = os.environ | {"ENGINE_TOKEN": TOKEN}
    with (
        MjpegServer([red_square(300)]) as camera,
        running(watched(tmp_path, "count"), out, "-i", camera.url, *options, env=environment) as process,
    ):
        wait_for(lambda: rows_of(out / "events.csv") and state() == [["1.0"], ["1.0"]])
        camera.stop()
        wait_for(lambda: state() == [["0.0"], []])
        camera.start()
        wait_for(lambda: state() == [["1.0"], ["1.0"]])
        process.terminate()
        said = process.communicate(timeout=60)[1]
    assert "model" not in said
    assert [row["event"] for row in table(out / "events.csv")] == ["enter"]


def test_shots_keep_their_numbers_table_report_and_score_through_a_kill(tmp_path):
    scene = court(Throw(angle=56))
    clip = media.write(tmp_path / "shot.mp4", [scene.render(index) for index in range(scene.frames)])
    out = tmp_path / "out"
    options = "-i", clip, "--headless", "--mode=live", "--set=source.loop=true", "--skip=publish"
    with running(watched(tmp_path, "basketball"), out, *options) as process:
        wait_for(lambda: rows_of(out / "shots.csv"), 120)
        kill_and_await(out, 5)
        wait_for(lambda: len(rows_of(out / "shots.csv")) > 1, 120)
        process.terminate()
        said = process.communicate(timeout=60)[0]
    rows = table(out / "shots.csv")
    assert [row["shot"] for row in rows] == [str(number) for number in range(1, len(rows) + 1)]
    assert f"shots: {len(rows)} shots" in said
    assert (out / "report.html").read_text("utf-8").count("<img") == len(rows)
    assert +Counter(summary(out)["totals"]["shots"]["shots"]) == Counter(row["outcome"] for row in rows)
    assert not list(out.glob("*-2.*"))


def test_the_scoreboard_and_the_closing_message_go_on_after_a_restart(tmp_path):
    frames = tracked(court(Throw(angle=56)))
    files = {"folder": tmp_path, "live": True, "file": "shots.csv", "report": "report.html"}
    with Harness(Shots, **files) as first:
        for frame, found in frames:
            first.step(frame=frame, tracks=found.tracks, pan=found.pan)
    with Harness(Shots, restarted=True, **files) as second:
        board = second.step(frame=frames[0][0], tracks=()).board
    assert board.made == 1
    assert second.finding == first.finding
    assert [record["shot"] for record in json.loads((tmp_path / "report.json").read_text())] == [1]


def test_a_file_that_is_played_live_goes_on_from_where_it_was(tmp_path):
    clip = media.write(tmp_path / "clip.mp4", [red_square(10 * number) for number in range(20)])
    with Harness(Video, folder=tmp_path, live=True, uri=str(clip), start=0.1) as first:
        before = list(itertools.islice(first.frames(), 12))
    with Harness(Video, folder=tmp_path, live=True, restarted=True, uri=str(clip), start=0.1) as second:
        after = list(second.frames())
    assert np.array_equal(after[0].image, before[-1].image)
    assert len(after) == 6

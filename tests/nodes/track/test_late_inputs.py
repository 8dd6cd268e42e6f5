"""Masks and detections that belong to other frames than the one in hand."""

import math
from functools import cache

import numpy as np
import pytest

from engine.testing import Harness, frames, run_node
from nodes.colour.node import HsvMask
from nodes.messages import Box
from nodes.track.node import ParticleFilter
from nodes.video.demo import Ball, Scene, basketball, bouncing
from tests.pipelines import run, table

SCENE = Scene([Ball(bouncing((30, 80), (250, -100), floor=230, gravity=500), 14, (40, 180, 40))], (480, 270), 45)
BOXES = [SCENE.truth(index)[0].box for index in range(SCENE.frames)]
METHODS = ["evidence", "colour", "centroid"]
DETECTOR = """
from engine import Frame, Node
from nodes.messages import Box
from nodes.video.demo import basketball

class Detector(Node):
    def open(self):
        self.scene = basketball()

    def process(self, frame: Frame) -> Box | None:
        return None if frame.index % 5 else self.scene.truth(frame.index)[0].box
"""


@cache
def shown():
    return frames(SCENE.render(index) for index in range(SCENE.frames))


@cache
def masks():
    return run_node(HsvMask, shown(), colour="green")


def follow(port, values, every, late, fresh=False, own_masks=False, **params):
    """The tracks when every so many values arrive, so many frames late."""
    tracks = []
    held = None
    with Harness(ParticleFilter, unaligned=["detections", "mask"], **params) as tracker:
        for frame in shown():
            index = frame.index - late
            arrives = 0 <= index < len(values) and index % every == 0
            held = index if arrives else None if fresh else held
            inputs = {"mask": masks()[frame.index]} if own_masks else {}
            inputs |= {} if held is None else {port: values[held]}
            origins = {} if held is None else {port: shown()[held].stamp}
            tracks.append(tracker.step(origins, frame=frame, **inputs).track)
    return tracks


def misses(tracks):
    return [math.dist(track.box.centre, BOXES[track.frame].centre) if track.box else math.inf for track in tracks]


@pytest.mark.parametrize("method", [*METHODS, "object"])
@pytest.mark.parametrize(("every", "late"), [(5, 0), (1, 1), (6, 6), (1, -1)])
def test_late_or_sparse_detections_do_no_harm(method, every, late):
    params = {"method": method, "own_masks": True} | ({"box": [*BOXES[0]]} if method == "object" else {})
    without, helped = (follow("detections", boxes, every, late, **params)[8:] for boxes in ([], BOXES))
    assert np.mean(misses(helped)) < np.mean(misses(without)) + 0.3
    assert len({track.id for track in helped}) == 1


@pytest.mark.parametrize(("port", "values"), [("detections", lambda: BOXES), ("mask", masks)])
def test_a_value_counts_once(port, values):
    assert follow(port, values(), 5, 2) == follow(port, values(), 5, 2, fresh=True)


@pytest.mark.parametrize("method", METHODS)
def test_late_detections_find_what_only_the_detector_knows(method):
    tracks = follow("detections", BOXES, 3, 4, method=method)[20:]
    assert "lost" not in {track.state for track in tracks}
    assert np.median(misses(tracks)) < 8


def test_a_late_detection_of_a_thing_that_has_gone_does_not_count():
    there, gone = frames([shown()[0].image, Scene([], SCENE.size).render(1)])
    with Harness(ParticleFilter, unaligned=["detections", "mask"]) as tracker:
        tracker.step(frame=there)
        assert tracker.step({"detections": there.stamp}, frame=gone, detections=BOXES[0]).track.state == "lost"


@pytest.mark.parametrize("box", [Box(-500, -500, 10, 10), Box(0, 0, 1e9, 1e9), Box(5, 5, 1e-9, 400)])
def test_odd_late_boxes_are_survived(box):
    assert len(follow("detections", [box] * 6, 1, 2)) == SCENE.frames


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("every", "late"), [(5, 0), (1, 1), (4, 4)])
def test_a_late_mask_gives_its_colours_and_not_its_place(method, every, late):
    tracks = follow("mask", masks(), every, late, method=method)[20:]
    assert {track.state for track in tracks} == {"tracking"}
    assert np.median(misses(tracks)) < (5 if method == "centroid" else 1)


@pytest.mark.parametrize("take", ["latest", "fresh", "previous"])
def test_a_pipeline_stays_on_the_ball(tmp_path, take):
    (tmp_path / "detector.py").write_text(DETECTOR)
    (tmp_path / "pipeline.yaml").write_text(f"""
nodes:
  source: {{type: video, params: {{uri: "demo:basketball", end: 1.5}}}}
  detector: {{type: "./detector.py:Detector", inputs: {{frame: source}}}}
  tracker: {{type: particle_filter, inputs: {{frame: source, detections: {{from: detector, take: {take}}}}}}}
  table: {{type: csv_writer, inputs: {{message: tracker.tracks}}, params: {{file: track.csv}}}}
""")
    done = run(tmp_path / "pipeline.yaml", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    scene = basketball()
    rows = table(tmp_path / "out" / "track.csv")[15:]
    found = [Box(*(float(row[key]) for key in "xywh")).centre for row in rows]
    true = [scene.truth(int(row["frame"]))[0].box.centre for row in rows]
    assert np.median(list(map(math.dist, found, true))) < 1

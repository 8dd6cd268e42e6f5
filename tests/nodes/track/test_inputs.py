"""What steers the tracker from outside: boxes, selections, detections and users' cues."""

import math
import subprocess

import cv2
import numpy as np
import pytest

from engine import EngineError
from engine.kit.picture import Picture
from engine.testing import Harness, frames, run_node
from nodes.messages import Blob, Box, Detection, Mask, Select
from nodes.track.boxes import as_detections
from nodes.track.history import History, Observation
from nodes.track.node import ParticleFilter
from tests.pipelines import PYTHON

TILE = np.random.default_rng(0).integers((150, 60, 0), (255, 160, 60), (6, 6, 3), np.uint8).repeat(5, 0).repeat(5, 1)
CUE = """
import numpy as np
from nodes.track.cues.cue import Cue
from nodes.track.cues.sampling import contrast

class Bright(Cue):
    def observe(self, view, camera):
        self.bright = (view.grey > 240).astype(np.float32)

    def score(self, circles):
        return contrast(self.bright, circles, -30.0, 0.0, 0.0)
"""
DETECTOR = """
from engine import Frame, Node
from engine.kit.picture import Picture
from nodes.messages import Box, Detection

class Detector(Node):
    def process(self, frame: Frame) -> list[Detection]:
        return [Detection(Box(600, 100, 80, 80), 0.9)]
"""


def place(index):
    return Box(20 + 6 * index, 60, 30, 30)


def sliding_tile(count):
    images = [np.full((180, 320, 3), 120, np.uint8) for _ in range(count)]
    for index, image in enumerate(images):
        image[60:90, place(index).x : place(index).x + 30] = TILE
    return frames(images)


def miss(track):
    return math.dist(track.box.centre, place(track.frame).centre)


@pytest.mark.parametrize("method", ["evidence", "object", "centroid"])
def test_a_box_is_followed_whatever_the_method(method):
    tracks = [result.track for result in run_node(ParticleFilter, sliding_tile(15), method=method, box=[*place(0)])]
    assert tracks[0].box == place(0)
    assert {track.id for track in tracks} == {1}
    assert max(map(miss, tracks)) < 5


def test_a_selection_starts_on_the_frame_that_was_seen_and_has_a_new_id():
    with Harness(ParticleFilter, method="object") as tracker:
        tracks = []
        for frame in sliding_tile(30):
            if frame.index in (12, 24):
                tracker.control(Select(place(frame.index - 9), frame.index - 9))
            tracks.append(tracker.step(frame=frame).track)
    assert [track.id for track in tracks] == [None] * 12 + [1] * 12 + [2] * 6
    assert max(map(miss, tracks[12:])) < 5


def test_bad_boxes_are_refused_and_bad_selections_ignored(caplog):
    with pytest.raises(ValueError, match="has no area"):
        Harness(ParticleFilter, box=[5, 5, 0, 10])
    with pytest.raises(EngineError, match="outside the 320x180 picture"):
        run_node(ParticleFilter, sliding_tile(1), box=[320, 5, 10, 10])
    with Harness(ParticleFilter, method="object") as tracker:
        tracker.control(Select(Box(900, 5, 10, 10)))
        assert tracker.step(frame=sliding_tile(1)[0]).track.state == "lost"
    assert "selection is ignored" in caplog.text


def test_the_history_is_bounded_in_bytes():
    history = History(max_bytes=1000)
    for index in range(10):
        history.record(Observation(index, index / 30, Picture(np.zeros((10, 10, 3), np.uint8))))
    assert [observation.frame for observation in history.from_frame(0)] == [7, 8, 9]
    assert [observation.frame for observation in history.from_frame(9)] == [9]


def test_every_kind_of_detection_is_read():
    box = Box(1, 2, 3, 4)
    mask = Mask(np.zeros((1, 1), np.uint8), box, (Blob(2, 3, 12, box),))
    for message in box, Detection(box), mask, [box], (Detection(box, 7), Box(0, 0, 0, 5), Box(math.nan, 0, 5, 5)):
        assert as_detections(message, (640, 360)) == (Detection(box, 1.0),)


@pytest.mark.parametrize("method", ["evidence", "centroid"])
def test_a_detector_makes_the_tracker_follow_a_blue_square(method):
    shown = sliding_tile(20)
    assert {result.track.state for result in run_node(ParticleFilter, shown, method=method)} == {"lost"}
    inputs = [{"frame": f, "detections": None if f.index % 4 == 3 else [Detection(place(f.index), 0.6)]} for f in shown]
    tracks = [result.track for result in run_node(ParticleFilter, inputs, method=method)][4:]
    assert {track.id for track in tracks} == {1}
    assert max(map(miss, tracks)) < (4 if method == "evidence" else 20)


def test_a_cue_of_ones_own_is_loaded_from_a_file_or_a_module(tmp_path, monkeypatch):
    (tmp_path / "glare_cue.py").write_text(CUE)
    monkeypatch.syspath_prepend(tmp_path)
    images = [np.full((90, 160, 3), 120, np.uint8) for _ in range(8)]
    for index, image in enumerate(images):
        cv2.circle(image, (20 + 8 * index, 45), 12, (215, 240, 255), -1, cv2.LINE_AA)
    assert run_node(ParticleFilter, frames(images))[-1].track.state == "tracking"
    for cues in f"{tmp_path}/glare_cue.py:Bright", ["glare_cue:Bright"]:
        assert run_node(ParticleFilter, frames(images), cues=cues)[-1].track.state == "lost"


@pytest.mark.parametrize(
    ("name", "fault"),
    [("./no.py:A", "no file"), ("math:pi", "has no cue 'pi'"), ("math", "names no class"), ("n.o:A", "cannot import")],
)
def test_a_wrong_cue_is_refused(name, fault):
    with pytest.raises(EngineError, match=fault):
        run_node(ParticleFilter, [], cues=name)


def test_a_pipeline_finds_its_cue_and_takes_detections_from_another_process(tmp_path):
    (tmp_path / "cue.py").write_text(CUE)
    (tmp_path / "detector.py").write_text(DETECTOR)
    clip = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (800, 360))
    for _ in range(4):
        clip.write(np.full((360, 800, 3), 120, np.uint8))
    clip.release()
    (tmp_path / "pipeline.yaml").write_text("""
nodes:
  source: {type: video, params: {uri: clip.avi}}
  detector: {type: "./detector.py:Detector", inputs: {frame: source}, process: apart}
  tracker: {type: particle_filter, inputs: {frame: source, detections: detector}, params: {cues: "./cue.py:Bright"}}
  table: {type: csv_writer, inputs: {message: tracker.tracks}, params: {file: track.csv}}
""")
    command = [*PYTHON, "-m", "engine", "run", tmp_path / "pipeline.yaml", "-o", tmp_path / "out"]
    subprocess.run(command, check=True)
    _, _, state, *box = (tmp_path / "out" / "track.csv").read_text().splitlines()[-1].split(",")[:7]
    assert (state, [float(value) for value in box]) == ("tracking", pytest.approx([600, 100, 80, 80], abs=4))

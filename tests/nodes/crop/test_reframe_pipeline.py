"""The scorer node, and reframe.yaml as a user runs it."""

import numpy as np
import pytest

from engine.testing import frames, run_node
from nodes.crop.node import CropScorer
from nodes.messages import Track
from tests.nodes.detect.models import red_finder, red_square
from tests.nodes.video.media import beeps_in, read, write
from tests.pipelines import run, running, summary, table
from tests.screen import virtual_screen


def test_windows_around_the_subject_are_scored_three_times_a_second():
    track = Track(0, 0, "tracking", 200, 50, 20, 20)
    clip = frames([np.full((180, 320, 3), 90, np.uint8)] * 21)
    results = run_node(CropScorer, [{"frame": frame, "track": track} for frame in clip])
    assert [index for index, views in enumerate(results) if views] == [0, 10, 20]
    boxes = results[0].boxes
    assert (boxes[:, :2] <= (200, 50)).all()
    assert (boxes[:, :2] + boxes[:, 2:] >= (220, 70)).all()
    assert results[0].scores.shape == (len(boxes),)


def test_only_windows_between_black_bars_are_scored():
    image = np.zeros((180, 320, 3), np.uint8)
    image[24:156] = 90
    boxes = run_node(CropScorer, frames([image]))[0].boxes
    assert boxes[:, 1].min() >= 24
    assert (boxes[:, 1] + boxes[:, 3]).max() <= 156


def test_the_video_has_the_aspect_and_its_sound_in_sync(tmp_path):
    clip = write(tmp_path / "wide.mp4", [np.full((180, 320, 3), 90, np.uint8)] * 45, sound="aac", beeps=[0.2, 1.1])
    done = run("reframe", tmp_path / "out", "-i", clip, "--set", "reframe.aspect=1:1", "--skip", "detector")
    assert done.returncode == 0, done.stderr
    times, images = read(tmp_path / "out" / "reframed.mp4")
    assert images[0].shape == (1080, 1080, 3)
    assert times == pytest.approx(np.arange(45) / 30, abs=0.001)
    assert beeps_in(tmp_path / "out" / "reframed.mp4") == pytest.approx([0.2, 1.1], abs=0.003)
    rows = table(tmp_path / "out" / "crops.csv")
    assert (len(rows), list(rows[0])) == (45, ["frame", "time", "x", "y", "w", "h", "cut"])


def test_the_detectors_subject_is_held_from_the_first_frame(tmp_path):
    places = [40 + 8 * number for number in range(60)]
    out = tmp_path / "out"
    clip = write(tmp_path / "wide.mp4", [red_square(x) for x in places])
    done = run(
        "reframe", out, "-i", clip, "--skip", "reframed", "--set", f"detector.model={red_finder(tmp_path / 'm.onnx')}"
    )
    assert "subject: red thing in 100% of the frames." in done.stdout, done.stderr
    assert all(0 <= x - float(row["x"]) <= 202 - 60 for x, row in zip(places, table(out / "crops.csv"), strict=True))


def test_it_runs_live(tmp_path):
    settings = "source.end=1", "reframed.segment=60", f"detector.model={red_finder(tmp_path / 'finder.onnx')}"
    tmp_path = tmp_path / "out"
    done = run("reframe", tmp_path, "--mode", "live", *(f"--set={each}" for each in settings))
    assert done.returncode == 0, done.stderr
    (video,) = tmp_path.glob("*.mp4")
    assert len(read(video)[0]) == len(table(tmp_path / "crops.csv")) == summary(tmp_path)["frames"] > 0


@pytest.mark.system
def test_a_dragged_box_becomes_the_subject(tmp_path):
    image = np.full((360, 640, 3), 90, np.uint8)
    image[100:160, 80:140] = np.kron(np.random.default_rng(0).integers(0, 256, (6, 6, 3)), np.ones((10, 10, 1)))
    clip = write(tmp_path / "wide.mp4", [image] * 120)
    out = tmp_path / "out"
    options = ["-i", clip, "--skip", "preview", "--skip", "detector"]
    with virtual_screen() as screen, running("reframe", out, *options, env=screen.env) as process:
        screen.drag(screen.window("Vision engine"), (140, 160), (85, 105), (80, 100))
        assert process.wait(60) == 0, process.stderr.read()
    assert float(table(out / "crops.csv")[-1]["x"]) < 80

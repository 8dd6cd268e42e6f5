"""The shipped pipelines, run as a user runs them."""

import subprocess

import av
import cv2
import numpy as np
import pytest

from engine.graph.registry import shipped_pipelines
from nodes.video.demo import Throw, basketball
from tests.nodes.detect.models import red_finder
from tests.pipelines import ROOT, free_port, load, run, running, summary, table
from tests.screen import virtual_screen


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    out = tmp_path_factory.mktemp("basketball")
    done = run(ROOT / "configs" / "basketball.yaml", out)
    assert done.returncode == 0, done.stderr
    return out


def test_the_demo_ball_is_tracked_wherever_it_is_in_plain_view(results):
    scene = basketball()
    rows = table(results / "track.csv")
    assert list(rows[0])[:8] == ["frame", "time", "state", "x", "y", "w", "h", "confidence"]
    assert [int(row["frame"]) for row in rows] == list(range(scene.frames))
    right = []
    absent = []
    for index, row in enumerate(rows):
        box, visible = max(scene.truth(index), key=lambda truth: truth.visible)
        if visible > 0.95:
            found = [float(row[key] or "inf") for key in "xywh"]
            right.append(np.allclose(found, tuple(box), atol=tuple(box)[2] / 3))
        elif visible == 0:
            absent.append(row["state"])
    assert np.mean(right) > 0.95
    assert absent
    assert "tracking" not in absent


def test_the_demo_shot_is_measured_and_made(results):
    (row,) = table(results / "shots.csv")
    throw = Throw(distance=4.4)
    assert (int(row["release_frame"]), row["outcome"]) == (324, "made")
    assert [float(row[key]) for key in ("angle", "speed", "distance")] == pytest.approx(
        [52, throw.speed, 4.4], rel=0.03
    )


def test_the_video_plot_and_clusters_are_written(results):
    with av.open(results / "annotated.mp4") as video:
        assert video.streams.video[0].codec_context.name == "h264"
        assert sum(1 for _ in video.decode(video=0)) == summary(results)["frames"]
    assert cv2.imread(results / "trajectory.png").std() > 10
    assert 0 < float(table(results / "clusters.csv")[-1]["weight"]) <= 1


def test_three_processes_write_the_same_bytes(results, tmp_path):
    assert run("distributed", tmp_path).returncode == 0
    assert len({node["process"] for node in summary(tmp_path)["nodes"].values()}) == 3
    for name in (
        "track.csv",
        "clusters.csv",
        "flights.csv",
        "shots.csv",
        "report.html",
        "trajectory.png",
        "annotated.mp4",
    ):
        assert (tmp_path / name).read_bytes() == (results / name).read_bytes(), name


@pytest.mark.parametrize("content", [None, b"", b"<html>not found</html>"])
def test_a_bad_input_gets_one_message(tmp_path, content):
    clip = tmp_path / "shot [1].mp4"
    if content is not None:
        clip.write_bytes(content)
    done = run("basketball", tmp_path / "out", "-i", clip)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert clip.name in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("name", "advice"), [("track", "tracker.box=[X,Y,W,H]"), ("basketball", "mask.colour")])
def test_a_run_that_tracks_nothing_says_so_and_what_to_try(tmp_path, name, advice):
    cv2.imwrite(tmp_path / "wall.png", np.full((90, 160, 3), 128, np.uint8))
    done = run(name, tmp_path / "out", "-i", tmp_path / "wall.png")
    assert "tracker: nothing was tracked" in done.stdout
    assert advice in summary(tmp_path / "out")["findings"]["tracker"]


def test_the_summary_says_what_was_found(results):
    seen = sum(row["state"] == "tracking" for row in table(results / "track.csv"))
    assert summary(results)["findings"]["tracker"].endswith(f"tracks, seen in {seen} of 405 frames.")


@pytest.mark.system
def test_a_full_disk_ends_the_run_with_status_1(tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=300k", "tmpfs", tmp_path], check=True)
    try:
        done = run("basketball", tmp_path / "out")
        assert done.returncode == 1
        assert "disk is full" in done.stderr
        assert "Traceback" not in done.stderr
    finally:
        subprocess.run(["umount", tmp_path], check=True)


def assert_on_the_ball(out, frame):
    row = next(row for row in table(out / "track.csv") if int(row["frame"]) == frame)
    assert np.allclose([float(row[key]) for key in "xywh"], tuple(basketball().truth(frame)[0][0]), atol=20)


def test_any_object_is_followed_from_a_given_box(tmp_path):
    box = [round(float(side), 1) for side in basketball().truth(15)[0][0]]
    done = run("track", tmp_path, "--set", f"tracker.box={box}", "--set", "source.start=0.5", "--set", "source.end=2.5")
    assert done.returncode == 0, done.stderr
    assert_on_the_ball(tmp_path, 70)


@pytest.mark.system
def test_a_file_waits_in_the_window_for_a_dragged_box(tmp_path):
    x, y, w, h = (round(side / 2) for side in basketball().truth(15)[0][0])
    options = ["--set", "source.start=0.5", "--set", "source.end=2.5", "--set", "window.max_width=640"]
    with virtual_screen() as screen, running("track", tmp_path, *options, env=screen.env) as process:
        screen.drag(screen.window("drag a box"), (x + w, y + h), (x + 5, y + 5), (x, y))
        assert process.wait(60) == 0, process.stderr.read()
    assert_on_the_ball(tmp_path, 70)


@pytest.mark.system
@pytest.mark.parametrize(
    "name", sorted(shipped_pipelines().keys() - {"rig"})
)  # It has three sources, and its own tests.
def test_every_shipped_pipeline_runs(tmp_path, tmp_path_factory, name):
    options = ["-i", "demo:basketball", "--set", "source.start=0.5", "--set", "source.end=1"]
    if "detector" in load(name).nodes and name != "motion":
        options += ["--set", f"detector.model={red_finder(tmp_path_factory.mktemp('model') / 'finder.onnx')}"]
    if "publish" in load(name).nodes:
        options += ["--set", f"publish.address=tcp://127.0.0.1:{free_port()}"]
    done = run(name, tmp_path, *options)
    assert done.returncode == 0, done.stderr
    figures = summary(tmp_path)
    assert figures["frames"] + figures["dropped"] == 15
    assert all(node["frames_in"] for key, node in figures["nodes"].items() if key not in ("refiner", "clusters"))

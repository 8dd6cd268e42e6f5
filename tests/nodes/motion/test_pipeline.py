import math
import subprocess

import cv2
import numpy as np
import pytest

import engine
from nodes import Video
from nodes.video.demo.arena import FLOOR_POINTS, Arena
from nodes.video.survey import survey
from tests.pipelines import run, summary, table

MICE = Arena().mice
POINTS = f"world.points={[list(point) for point in FLOOR_POINTS]}"
LEFT_HALF = "counter.zones={'<b>=left': [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]}"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Frames of the arena, three a second, of which the first four are the same."""
    path = tmp_path_factory.mktemp("arena") / "<i>mice.mp4"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), 3, (400, 300))
    arena = Arena()
    for index in [0] * 3 + list(range(0, 200, 10)):
        writer.write(cv2.resize(arena.render(index), (400, 300)))
    writer.release()
    return path


def test_the_demo_gives_each_mouse_s_place_distance_and_time_in_a_zone(tmp_path):
    settings = "--set", "tracker.count=3", "--set", POINTS, "--set", LEFT_HALF, "--set", "source.scale=0.5"
    done = run("motion", tmp_path, *settings, "--skip", "annotated")
    assert done.returncode == 0, done.stderr
    positions = [row for row in table(tmp_path / "world.csv") if float(row["time"]) > 0.5]
    objects = table(tmp_path / "objects.csv")
    assert [row["id"] for row in objects] == ["1", "2", "3"]
    for row in objects:
        path = np.array(
            [[float(each[name]) for name in ("time", "x", "y")] for each in positions if each["id"] == row["id"]]
        )
        paths = [(np.array([mouse.position(time) for time in path[:, 0]]) - (120, 60)) / 800 for mouse in MICE]
        true = min(paths, key=lambda true: math.dist(true[0], path[0, 1:]))
        assert np.linalg.norm(true - path[:, 1:], axis=1).max() < 0.02
        assert float(row["distance"]) == pytest.approx(np.linalg.norm(np.diff(true, axis=0), axis=1).sum(), rel=0.08)
        assert float(row["seconds_in_<b>=left"]) == pytest.approx((true[:, 0] < 0.35).sum() / 30, abs=0.8)
    page = (tmp_path / "report.html").read_text()
    assert (page.count("<img"), "3 objects" in page, "<b>" in page) == (2, True, False)


def test_without_a_count_or_a_floor_the_demo_has_three_tracks_in_pixels(tmp_path):
    assert run("motion", tmp_path, "--set", "source.scale=0.5", "--skip", "annotated").returncode == 0
    assert [row["unit"] for row in table(tmp_path / "objects.csv")] == ["px"] * 3
    assert not (tmp_path / "world.csv").exists()
    assert "world" not in summary(tmp_path)["nodes"]


@pytest.mark.parametrize(("options", "found"), [({}, 3), ({"detector": {"survey": False}}, 0), ({"mode": "live"}, 0)])
def test_a_file_is_sampled_ahead_so_that_resting_animals_show_in_the_first_frame(clip, options, found):
    with engine.stream("motion", "tracker", input=clip, tracker={"count": 3}, **options) as results:
        assert len(next(iter(results))) == found


@pytest.mark.parametrize("params", [{}, {"rotate": 90, "mirror": True}, {"scale": 0.5, "start": 2, "end": 5}])
def test_the_survey_gives_the_source_s_own_pictures(clip, params):
    source = Video(uri=str(clip), **params)
    images = [frame.image for frame in source]
    with source:
        pictures = list(survey(source.describe(), 5))
    for picture, number in zip(pictures, np.linspace(0, len(images) - 1, 5).round().astype(int), strict=True):
        assert np.array_equal(picture.image, images[number])


@pytest.mark.system
@pytest.mark.parametrize("name", ["long.mp4", "long.ts", "long.mkv"])
def test_the_survey_seeks_through_a_long_file(tmp_path, name):
    ramp = "nullsrc=s=32x32:r=2:d=100,geq=lum=20+2*T:cb=128:cr=128"
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", ramp, "-g", "8", tmp_path / name], check=True)
    with Video(uri=str(tmp_path / name)) as source:
        levels = [picture.image.mean() for picture in survey(source.describe(), 11)]
    assert levels == pytest.approx(np.linspace(4, 236, 11), abs=14)


def test_several_inputs_give_one_table_and_one_page(clip, tmp_path):
    done = run("motion", tmp_path, "-i", clip, "-i", "demo:arena", "--set", "source.end=2", "--set", "tracker.count=3")
    assert done.returncode == 0, done.stderr
    rows = table(tmp_path / "objects.csv")
    assert (len(rows), len({row["input"] for row in rows})) == (6, 2)
    page = (tmp_path / "report.html").read_text()
    assert (page.count("<img"), "<i>" in page) == (4, False)


def test_the_results_are_the_same_bytes_in_several_processes(clip, tmp_path):
    spread = tmp_path / "spread.yaml"
    spread.write_text("extends: motion\nnodes: {tracker: {process: a}, world: {process: b}}")
    for name, config in ("one", "motion"), ("several", spread):
        assert run(config, tmp_path / name, "-i", clip, "--set", POINTS, "--set", "tracker.count=3").returncode == 0
    for file in "track.csv", "world.csv", "objects.csv", "report.html":
        assert (tmp_path / "one" / file).read_bytes() == (tmp_path / "several" / file).read_bytes()

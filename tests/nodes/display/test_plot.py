import tracemalloc

import cv2
import numpy as np
import pytest

from engine.testing import frames, run_node
from nodes.display.node import TrajectoryPlot
from nodes.display.plot import LEGEND_HEIGHT, PathPlot, time_label
from nodes.messages import Track

SCENE = np.full((180, 320, 3), 100, np.uint8)
DIMMED = [60, 60, 60]
LOST = Track(0, 0, "lost")


def at(x, id=1, y=90):
    return Track(0, 0, "tracking", x - 5, y - 5, 10, 10, 1, id=id)


def plotted(folder, tracks, images=None):
    scenes = frames(images or [SCENE] * len(tracks))
    inputs = [{"frame": frame, "tracks": (track,)} for frame, track in zip(scenes, tracks, strict=True)]
    run_node(TrajectoryPlot, inputs, folder=folder, size=640)
    return cv2.imread(str(folder / "trajectory.png"))


def test_path_runs_from_blue_to_red(tmp_path):
    picture = plotted(tmp_path, [at(x) for x in range(20, 301, 20)])
    assert picture.shape == (360 + LEGEND_HEIGHT, 640, 3)
    assert [picture[180, x].argmax() for x in (60, 300, 580)] == [0, 1, 2]
    assert picture[100, 300].tolist() == DIMMED


def test_path_joins_neither_two_ids_nor_across_a_loss(tmp_path):
    picture = plotted(tmp_path, [at(25), at(75), at(125, 2), at(175, 2), LOST, at(225, 2), at(275, 2)])
    assert [picture[180, x].tolist() != DIMMED for x in range(100, 501, 100)] == [True, False, True, False, True]


def test_still_is_the_first_frame_with_a_target(tmp_path):
    picture = plotted(tmp_path, [LOST, LOST, at(20), at(40)], [SCENE * 0, SCENE * 0, SCENE, SCENE * 2])
    assert picture[20, 20].tolist() == DIMMED


def test_path_keeps_its_place_when_the_size_changes(tmp_path):
    picture = plotted(tmp_path, [at(100), at(400, y=180)], [SCENE, cv2.resize(SCENE, (640, 360))])
    assert [picture[180, x].tolist() != DIMMED for x in (390, 420)] == [True, False]


@pytest.mark.parametrize("count", [0, 5])
def test_nothing_tracked_gives_the_still_and_a_notice(tmp_path, count):
    picture = plotted(tmp_path, [LOST] * count)
    assert (picture[:360] == (60 if count else 0)).all()
    assert picture[360:].max() > 200


def test_same_input_gives_the_same_bytes(tmp_path):
    for name in "ab":
        plotted(tmp_path / name, [at(20), at(1e12), at(90)])
    assert (tmp_path / "a/trajectory.png").read_bytes() == (tmp_path / "b/trajectory.png").read_bytes()


def test_memory_does_not_grow():
    plot = PathPlot(640)
    plot.add(SCENE, 0, [at(0)])
    tracemalloc.start()
    for index in range(2000):
        plot.add(SCENE, index, [at(index % 300, index // 3)])
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 30_000


def test_time_labels():
    assert [time_label(65.04, longest) for longest in (70, 700, 7000)] == ["65.0 s", "1:05", "0:01:05"]

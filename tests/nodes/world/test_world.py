import math

import cv2
import numpy as np
import pytest

from engine import EngineError, Refused
from engine.testing import Harness
from nodes import World
from nodes.messages import Track
from nodes.vision.intrinsics import Intrinsics
from nodes.vision.lens_files import lens_text
from tests.pipelines import run, table

SIZE = 1000, 500
SQUARE = [[0, 0, 0, 0], [1, 0, 10, 0], [1, 1, 10, 5], [0, 1, 0, 5]]
ROAD = [[0.4, 0.5, 0, 20], [0.6, 0.5, 4, 20], [0.9, 1, 4, 0], [0.1, 1, 0, 0]]
MATRIX = np.array([[600.0, 0, 510], [0, 600, 240], [0, 0, 1]])
LENSES = {
    "none": None,
    "pinhole": Intrinsics(SIZE, MATRIX, np.array([-0.25, 0.06, 1e-3, -1e-5, 0])),
    "fisheye": Intrinsics(SIZE, MATRIX, np.array([0.02, -0.01, 0, 0]), is_fisheye=True),
}


def track(x, y, vx=0.0, vy=0.0, state="tracking", number=1):
    return Track(0, 0.0, state, x - 10, y - 10, 20, 20, 1.0, vx, vy, number, "rat")


@pytest.mark.parametrize("name", LENSES)
@pytest.mark.parametrize("seed", range(5))
def test_a_tilted_camera_measures_the_floor(tmp_path, name, seed):
    random = np.random.default_rng(seed)
    floor = np.vstack([[[-1, -1], [1, -1], [1, 1], [-1, 1]], random.uniform(-1, 1, (20, 2))])
    rays = np.column_stack([floor, np.zeros(24)]) @ cv2.Rodrigues(random.uniform(-0.5, 0.5, 3))[0].T + (0, 0, 4)
    lens = LENSES[name] or Intrinsics(SIZE, MATRIX, np.zeros(5))
    fractions = lens.distort(rays[:, :2] / rays[:, 2:])
    (tmp_path / "lens.yaml").write_text(lens_text(lens))
    metres = np.add(floor, (500_000, 4_000_000))
    world = World(
        points=np.hstack([fractions, metres])[: 4 + seed].tolist(), lens=LENSES[name] and tmp_path / "lens.yaml"
    )
    positions = world(tuple(track(*place) for place in fractions * (500, 250)), size=(500, 250))
    assert np.abs([(each.x, each.y) for each in positions] - metres).max() < 1e-4


def test_velocity_and_anchor():
    (position,) = World(points=SQUARE, anchor="bottom")((track(300, 100, 30, -40),), size=SIZE)
    assert (position.id, position.label) == (1, "rat")
    assert (position.x, position.y, position.vx, position.vy, position.speed) == pytest.approx((3, 1.1, 0.3, -0.4, 0.5))


def test_there_is_nothing_beyond_the_horizon_or_for_a_lost_track():
    tracks = track(500, 160), track(500, 175, number=2), Track(0, 0.0, "lost")
    assert [position.id for position in World(points=ROAD)(tracks, size=SIZE)] == [2]


def test_a_slow_walk_adds_up_but_jitter_and_prediction_do_not():
    world = World(points=SQUARE)
    for x, y in np.random.default_rng(0).normal(100, 0.4, (500, 2)):
        (position,) = world((track(x, y),), size=SIZE)
    assert position.distance == world((track(400, 400, state="coasting"),), size=SIZE)[0].distance == 0
    for step in range(1001):
        (position,) = world((track(100 + step / 5, 100),), size=SIZE)
    assert position.distance == pytest.approx(2, abs=0.04)


@pytest.mark.parametrize(
    ("points", "words"),
    [
        (SQUARE[:3], "4 or more"),
        ([[0, 0, 0, 0], [0.3, 0.3, 1, 1], [0.6, 0.6, 2, 2], [0.9, 0.9, 3, 3]], "in a line"),
        ([[0, 0, 0, 0], [0.5, 0, 1, 0], [1, 0.001, 2, 0], [0, 1, 0, 1]], "in a line"),
        ([[0, 0, 0, 0], [1, 0, 1, 0], [1, 1, 2, 0], [0, 1, 0, 1]], "in a line"),
        ([SQUARE[0]] * 4, "in a line"),
        ([[0, 0, 0, 0], [1, 0, 1, 0], [1, 1, 0, 1], [0, 1, 1, 1]], "another order"),
        ([*SQUARE, [0.5, 0.5, 9, 2.5]], "one flat floor"),
        ([[640 * x, 480 * y, x, y] for x, y, _, _ in SQUARE], "fractions"),
        ([*SQUARE[:3], [0, 1, math.nan, 5]], "finite"),
    ],
)
def test_points_that_fix_no_floor_are_refused(points, words):
    with pytest.raises(Refused, match=words):
        World(points=points)


def test_a_lens_for_another_shape_of_picture_is_an_error(tmp_path):
    (tmp_path / "lens.yaml").write_text(lens_text(LENSES["fisheye"]))
    with pytest.raises(EngineError, match="1000x500, but these are 500x1000"):
        World(points=ROAD, lens=tmp_path / "lens.yaml")((), size=SIZE[::-1])


def test_it_gives_nothing_without_points():
    with Harness(World) as harness:
        assert harness.step(tracks=(track(1, 1),)) is None


@pytest.mark.parametrize("name", ["ball", "basketball", "track"])
def test_the_shipped_trackers_write_metres_once_they_have_points(tmp_path, name):
    settings = ["source.start=1", "source.end=2", "source.scale=0.5", f"world.points={SQUARE}"]
    settings += ["tracker.box=[130,250,40,40]"] * (name == "track")
    done = run(name, tmp_path, *(f"--set={each}" for each in settings), "--skip", "annotated")
    assert done.returncode == 0, done.stderr
    boxed = [row for row in table(tmp_path / "track.csv") if row["x"]]
    assert len(boxed) > 5
    expected = [(float(row["x"]) + float(row["w"]) / 2) / 64 for row in boxed]
    assert [float(row["x"]) for row in table(tmp_path / "world.csv")] == pytest.approx(expected, abs=1e-3)

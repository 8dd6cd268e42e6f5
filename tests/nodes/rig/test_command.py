import cv2
import numpy as np
import pytest

from nodes.rig.files import read_rig
from nodes.video.demo.room import ROOM_VIEWS
from nodes.vision.lens_files import lens_text
from tests.nodes.rig.scenes import aligned_errors, filmed, random_cameras, tossed, waved
from tests.pipelines import engine, snapshot, table

TABLES = "a/track.csv", "b/track.csv", "c/track.csv"
LENSES = "--lens=a.yaml", "--lens=b.yaml", "--lens=c.yaml"


def path_in(out):
    rows = np.array([[float(row[name]) for name in ("time", "x", "y", "z")] for row in table(out / "path3d.csv")])
    return rows[:, 0], rows[:, 1:]


def save_track(track, folder):
    (folder / track.name).mkdir(exist_ok=True)
    rows = np.column_stack([track.times, track.pixels])
    np.savetxt(folder / track.name / "track.csv", rows, "%.4f", ",", header="time,x,y", comments="")
    (folder / f"{track.name}.yaml").write_text(lens_text(track.lens))


@pytest.fixture
def folder(tmp_path):
    for track in filmed(waved(0), random_cameras(0)):
        save_track(track, tmp_path)
    return tmp_path


def test_clips_that_start_at_different_moments_give_the_room_in_metres(tmp_path):
    """The clips are smaller than the lens files say, and the first is the rendered scene itself."""
    starts = 0, 3, 5.5
    for name, view, start in zip("abc", ROOM_VIEWS, starts, strict=True):
        (tmp_path / f"{name}.yaml").write_text(lens_text(view.lens))
        if start:
            clip = cv2.VideoWriter(tmp_path / f"{name}.avi", cv2.VideoWriter.fourcc(*"MJPG"), view.rate, (640, 360))
            for index in range(round(start * view.rate), round(20 * view.rate)):
                clip.write(cv2.resize(view.render(index), (640, 360), interpolation=cv2.INTER_AREA))
            clip.release()
    done = engine("triangulate", "demo:room-1", "b.avi", "c.avi", *LENSES, cwd=tmp_path)
    assert done.returncode == 0 and "metres, from gravity" in done.stdout, done.stderr
    rig = read_rig(tmp_path / "rig/rig.yaml")
    assert [camera.clock.offset for camera in rig.cameras] == pytest.approx(starts, abs=0.005)
    assert rig.is_metric and rig.is_upright and rig.cameras[1].lens.size == (640, 360)
    times, points = path_in(tmp_path / "rig")
    errors, scale = aligned_errors(points, tossed(times))
    assert errors.mean() < 0.01 and scale == pytest.approx(1, abs=0.015) and len(times) > 16 * 30
    assert np.abs(points[:, 2] + ROOM_VIEWS[0].position[2] - tossed(times)[:, 2]).mean() < 0.02

    # The kept tracks give the same again, even from within the folder that is written.
    before = snapshot(tmp_path / "rig")
    kept = [f"rig/tracks/{name}.csv" for name in ("room-1", "b", "c")]
    sizes = "--size=960x540", "--size=640x360", "--size=640x360"
    assert engine("triangulate", *kept, *LENSES, *sizes, "--overwrite", cwd=tmp_path).returncode == 0
    after = snapshot(tmp_path / "rig")
    assert all(after[name] == before[name] for name in ("rig.yaml", "path3d.csv", "tracks/b.csv"))


def test_tables_give_a_rig_a_path_and_a_picture(folder):
    cameras = random_cameras(0)
    metres = np.linalg.norm(cameras[0].position - cameras[2].position)
    done = engine("triangulate", *TABLES, *LENSES, "--distance", "A", 3, metres, "-o", "out", cwd=folder)
    assert done.returncode == 0 and not done.stderr
    offset = next(line.split()[1] for line in done.stdout.splitlines() if line.startswith("b "))
    assert float(offset) == pytest.approx(cameras[1].clock.offset, abs=0.003)
    times, points = path_in(folder / "out")
    errors, scale = aligned_errors(points, waved(0)(times))
    assert errors.mean() < 0.005 and scale == pytest.approx(1, abs=0.01)
    assert (cv2.imread(folder / "out/rig.png")[:800].std(axis=2) > 40).sum() > 2000


def test_it_says_what_it_lacks(folder):
    save_track(filmed(waved(99), random_cameras(0))[0], folder)
    done = engine("triangulate", *TABLES, "--size", "1280x720", cwd=folder)
    assert done.returncode == 0 and "units are arbitrary" in done.stdout and "clock of b" in done.stdout
    assert "a is left out" in done.stderr and "focal lengths are estimates" in done.stderr
    assert read_rig(folder / "rig/rig.yaml").slots[0].name == "a"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (TABLES, "holds no picture size"),
        (TABLES[:1], "2 to 12 cameras"),
        ((*TABLES, *LENSES[:2]), "2 times for 3 cameras"),
        ((*TABLES, "--size=320x180"), "outside a picture of 320x180"),
        ((*TABLES, "--size=720x1280", *LENSES), "another shape"),
        ((*TABLES, *LENSES, "--distance", "a", "z", "2"), "unknown camera 'z'"),
        ((*TABLES, *LENSES, "--distance", "a", "b", "nan"), "above zero"),
        ((*TABLES, "0", LENSES[0]), "0 is no file"),
        ((TABLES[0], TABLES[0], LENSES[0]), "from one place"),
        (("demo:room-1", "demo:room-2", "--pipeline=bal"), "Did you mean 'ball'"),
        ((*TABLES, *LENSES, "-o", "a"), "not empty"),
        ((*TABLES, *LENSES, "-o", ".", "--overwrite"), "rig.yaml"),
    ],
)
def test_a_bad_request_is_refused_and_changes_nothing(folder, arguments, message):
    (folder / "rig.yaml").write_text("somebody else's")
    before = snapshot(folder)
    done = engine("triangulate", *arguments, cwd=folder)
    assert done.returncode == 2 and message in " ".join(done.stderr.split()), done.stderr
    assert snapshot(folder) == before


def test_the_tracks_of_clips_are_kept_when_they_give_no_rig(folder):
    (folder / "short.yaml").write_text(
        "nodes:\n  source: {type: video, params: {end: 0.5}}\n"
        "  tracker: {type: particle_filter, inputs: {frame: source}, params: {method: ball}}\n"
    )
    done = engine("triangulate", "demo:room-1", "demo:room-2", "--pipeline=short.yaml", cwd=folder)
    assert done.returncode == 1 and "30 are needed" in done.stderr
    assert len(table(folder / "rig/tracks/room-1.csv")) == 15

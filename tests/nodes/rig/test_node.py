"""The `triangulate` node, and the shipped `rig` pipeline on one machine."""

from dataclasses import replace

import numpy as np
import pytest

import engine
from engine import EngineError
from nodes.messages import Track
from nodes.rig.cameras import CameraClock, LeftOutCamera
from nodes.rig.files import read_rig, rig_text
from nodes.rig.node import Triangulate
from nodes.video.demo.room import BALL_RADIUS, ROOM_VIEWS, ball_position
from tests.pipelines import ROOT, nearest, run, summary, table

ROOM = ROOT / "configs/rigs/room.yaml"
SHORT = [f"--set=camera_{number}.end=3" for number in (1, 2, 3)]
QUIET = "--skip", "publish"


def errors_in(out):
    rows = table(out / "path3d.csv")
    points = [[float(row[axis]) for axis in "xyz"] for row in rows]
    return np.linalg.norm(np.subtract(points, [ball_position(float(row["time"])) for row in rows]), axis=1)


def saved(rig, folder):
    (folder / "rig.yaml").write_text(rig_text(rig))
    return folder / "rig.yaml"


def test_the_shipped_rig_is_the_rendered_rooms():
    for camera, view in zip(read_rig(ROOM).cameras, ROOM_VIEWS, strict=True):
        assert camera.project(ball_position(1.0))[0] == pytest.approx(view.ball_at(1.0)[:2], abs=0.001)


def test_the_demo_is_followed_to_a_centimetre_and_placement_changes_no_byte(tmp_path):
    assert run("rig", tmp_path / "apart", *SHORT, *QUIET).returncode == 0
    errors = errors_in(tmp_path / "apart")
    assert len(errors) > 0.95 * 3 * 79
    assert np.median(errors) < 0.01
    moved = "".join(f"  {name}: {{process: server}}\n" for name in ("camera_1", "camera_2", "camera_3"))
    (tmp_path / "together.yaml").write_text(f"extends: rig\nnodes:\n{moved}")
    assert run(tmp_path / "together.yaml", tmp_path / "together", *SHORT, *QUIET).returncode == 0
    assert (tmp_path / "together/path3d.csv").read_bytes() == (tmp_path / "apart/path3d.csv").read_bytes()


def joined_by_nearest(folder):
    inputs = {"first": "tracker_1.tracks", "second": nearest("tracker_2.tracks"), "third": nearest("tracker_3.tracks")}
    (folder / "joined.yaml").write_text(
        f"extends: rig\nnodes:\n  triangulate: {{inputs: {inputs}}}".replace("None", "null")
    )
    return folder / "joined.yaml"


def test_the_cameras_may_also_be_joined_to_the_first_ones_frames(tmp_path):
    assert run(joined_by_nearest(tmp_path), tmp_path / "out", *SHORT, *QUIET).returncode == 0
    errors = errors_in(tmp_path / "out")
    assert 85 <= len(errors) <= 90
    assert np.median(errors) < 0.01


def test_clips_that_began_seconds_apart_are_followed_to_their_end(tmp_path):
    rig = read_rig(ROOM)
    starts = 0, 2, 1
    cameras = [replace(camera, clock=CameraClock(start)) for camera, start in zip(rig.cameras, starts, strict=True)]
    options = [f"--set=triangulate.rig={saved(replace(rig, cameras=cameras), tmp_path)}", *QUIET]
    for number, start in enumerate(starts, 1):
        options += [f"--set=camera_{number}.start={start}", f"--set=camera_{number}.end={start + 3}"]
    assert run("rig", tmp_path / "out", *options).returncode == 0
    times = [float(row["time"]) for row in table(tmp_path / "out/path3d.csv")]
    assert (times[0], times[-1]) == pytest.approx((1.1, 4.1), abs=0.15)
    assert np.median(errors_in(tmp_path / "out")) < 0.01
    assert "take: each" in run(joined_by_nearest(tmp_path), tmp_path / "joined", *options).stderr


def test_swapped_cameras_are_pointed_out(tmp_path):
    swapped = "--set=camera_2.uri=demo:room-3", "--set=camera_3.uri=demo:room-2"
    assert run("rig", tmp_path, *SHORT, *QUIET, *swapped).returncode == 0
    assert "in the rig's order" in summary(tmp_path)["findings"]["triangulate"]


def seen(view, time, scale=1):
    x, y, radius = np.multiply(view.ball_at(time), scale)
    return Track(0, time, "tracking", x - radius, y - radius, 2 * radius, 2 * radius, confidence=0.9)


def test_it_is_called_in_your_own_loop_with_pictures_of_another_size():
    triangulate = Triangulate(rig=ROOM)
    for time in np.arange(20) / 30:
        first, third = (seen(ROOM_VIEWS[number], time, scale=2) for number in (0, 2))
        doubt = replace(first, x=5, confidence=0.2)
        position = triangulate(first=(doubt, first), third=third, time=time, size=(1920, 1080))
    assert (position.x, position.y, position.z) == pytest.approx(ball_position(time), abs=BALL_RADIUS / 10)
    assert position.cameras == 2
    with pytest.raises(EngineError, match="for pictures of 960x540"):
        triangulate(first=first, size=(640, 480))
    with pytest.raises(EngineError, match="Did you mean 'first'"):
        triangulate(frist=first, size=(960, 540))


def test_inputs_go_by_order_past_a_camera_that_was_left_out_and_a_doubtful_match_is_refused(tmp_path):
    rig = read_rig(ROOM)
    cameras = replace(rig.cameras[0], name="a"), replace(rig.cameras[2], name="c")
    path = saved(replace(rig, cameras=cameras, left_out=(LeftOutCamera(1, "b", "It fits nothing."),)), tmp_path)
    options = *SHORT, *QUIET, f"--set=triangulate.rig={path}"
    assert run("rig", tmp_path / "out", *options).returncode == 0
    assert np.median(errors_in(tmp_path / "out")) < 0.01
    assert (
        "do not match the rig's cameras (a, b, c)" in run("rig", tmp_path / "two", *options, "--skip=camera_2").stderr
    )


def test_the_view_shows_the_ball_at_a_screens_rate():
    params = {f"camera_{number}.end": 2 for number in (1, 2, 3)}
    frames = list(engine.stream("rig", "view", skip=["publish"], **params))
    assert 40 <= len(frames) <= 60
    is_green = (frames[-1].image == (130, 240, 80)).all(axis=2)
    assert is_green[:400, :480].sum() > 50
    assert is_green[:400, 480:].sum() > 50

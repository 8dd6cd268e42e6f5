from dataclasses import replace

import numpy as np
import pytest

from engine import Refused
from nodes.rig.cameras import CameraClock, LeftOutCamera, Rig
from nodes.rig.files import camera_names, read_rig, rig_text
from nodes.rig.track_files import read_track
from tests.nodes.rig.scenes import random_cameras

VERSION_1 = """\
version: 1
units: metres
upright: true
cameras:
  - name: left
    position: [0, 0, 1]
    rotation: [[1, 0, 0], [0, 0, -1], [0, 1, 0]]
    lens: {size: [640, 480], focal_length: [500, 500], principal_point: [319.5, 239.5]}
  - name: broken
    left_out: it fell over
  - name: right
    position: [2, 0, 1]
    rotation: [[0.71, 0.71, 0], [0, 0, -1], [-0.71, 0.71, 0]]
    error: 0.4
    lens:
      model: fisheye
      size: [640, 480]
      focal_length: [300, 300]
      principal_point: [319.5, 239.5]
      distortion: [0.1, 0, 0, 0]
    clock: {offset: 2, rate: 1.001, readout: 0.02, drift: [[0, 0], [20, 0.01]]}
"""


def saved(folder, text, name="rig.yaml"):
    (folder / name).write_text(text, "utf-8")
    return folder / name


def test_a_rig_of_version_1_opens(tmp_path):
    rig = read_rig(saved(tmp_path, VERSION_1))
    left, right = rig.cameras
    assert rig.is_metric and rig.is_upright and rig.slots[1] == LeftOutCamera(1, "broken", "it fell over")
    assert left.project([1, 2, 1]) == pytest.approx(np.array([[570, 240]]))
    assert np.isnan(left.project([0, -2, 1])).all()
    assert right.project([0, 2, 1]) == pytest.approx(np.array([[320, 240]]))
    assert left.clock.rig_time(10, 1) == 10 and right.clock.rig_time(10, 1) == pytest.approx(12.025)


def test_a_written_rig_reads_back(tmp_path):
    cameras = random_cameras(0)
    cameras[1] = replace(cameras[1], name="1e3", clock=CameraClock(-1.7e9, 1.000123456789, 0.01, ((0, 1e-3), (9, 0))))
    rig = read_rig(saved(tmp_path, rig_text(Rig(tuple(cameras), left_out=(LeftOutCamera(0, "né", 'a: "b" #'),)))))
    assert [camera.name for camera in rig.slots] == ["né", "a", "1e3", "c"] and not rig.is_metric
    for read, written in zip(rig.cameras, cameras, strict=True):
        assert read.project([0.3, 0.2, 1]) == pytest.approx(written.project([0.3, 0.2, 1]), abs=1e-3)
        assert read.clock.rig_time(1.7e9, 0.2) == pytest.approx(written.clock.rig_time(1.7e9, 0.2), abs=1e-5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2\nlasers: 3", ":1: this rig is of version 2"),
        ("version: 1", "", "no rig"),
        ("metres", "feet", ":2: unknown value of 'units'"),
        ("[0, 0, 1]", "[0, 0, .nan]", ":6: 'position' must be three"),
        ("[0, 1, 0]]", "[0, -1, 0]]", ":7: 'rotation' is no rotation"),
        ("[500, 500]", "[500, 0]", ":8: 'focal_length'"),
        ("name: right", "name: Left", ":11: two cameras are named"),
        ("error: 0.4", "left_out: too", "two or more cameras"),
        ("[0.1, 0, 0, 0]", "[0.1]", ":20: 'distortion' must be 4"),
        ("offset", "ofset", "Did you mean 'offset'"),
        ("[20, 0.01]", "[0, 0.01]", "rising time"),
    ],
)
def test_a_bad_rig_is_refused_with_its_line(tmp_path, old, new, message):
    with pytest.raises(Refused, match=f"rig.yaml.*{message}"):
        read_rig(saved(tmp_path, VERSION_1.replace(old, new)))


def test_cameras_are_named_by_their_files_or_folders():
    sources = ["a/track.csv", "b/track.csv", "x/b/track.csv", "my phone (2).mp4", "demo:room-1"]
    assert camera_names(sources) == ["a", "b", "b-2", "my_phone_2", "room-1"]


@pytest.mark.parametrize(
    "text",
    [
        "frame,time,state,x,y,w,h,id,label\n0,0.0,lost,,,,,,\n1,0.5,tracking,8,18,4,4,1,\n2,0.7,coasting,9,9,4,4,1,\n"
        "3,1.5,tracking,28.5,38,4,4,2,\n",
        "Camera 1\r\n\r\nTime;X;Y\r\n0,5;10;20\r\n1;;\r\n1,5;30,5;40\r\n",
        "y\tx\tt\n20\t10\t0.5\nNaN\tNaN\t1\n40\t30.5\t1.5\n",
        "time,id,x,y\n0.5,1,99,99\n0.5,2,10,20\n1.5,1,99,98\n1.5,2,30.5,40\n",
    ],
)
def test_a_track_is_read_however_it_was_saved(tmp_path, text):
    track = read_track(saved(tmp_path, text, "track.csv"))
    assert track.times.tolist() == [0.5, 1.5] and track.pixels.tolist() == [[10, 20], [30.5, 40]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,x,y\n0,1,2\n", "no column is named time"),
        ("time,x,y\n0,1,2\n1,one,2\n", ":3: 'one' is not a finite number"),
        ("time,x,y,x\n0,1,2,3\n", "two columns are named x"),
        ("time,x,y\n0,1,2\n0,2,3\n0,3,4\n", "most times repeat"),
    ],
)
def test_a_bad_track_is_refused(tmp_path, text, message):
    with pytest.raises(Refused, match=message):
        read_track(saved(tmp_path, text, "track.csv"))

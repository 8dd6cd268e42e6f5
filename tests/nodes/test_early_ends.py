"""The nodes' commands when an input is cut off, a signal comes or the disk fills. Earlier results are never lost."""

import os
import signal
import subprocess
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from tests.nodes.detect.models import red_square
from tests.nodes.video import media
from tests.pipelines import ENGINE, engine, snapshot, table, wait_for

BOX = "--box", "40,100,60,60"
CROP = "crop", "photos", "-o", "out", "--overwrite", "--detector", "none"
DEGRADE = "degrade", "photos", "-o", "out", "--overwrite", "--workers", "1", "--recipe", "bicubic"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def photos(count):
    Path("photos").mkdir(exist_ok=True)
    data = cv2.imencode(".png", red_square(40, size=(241, 180)))[1].tobytes()
    for number in range(count):
        Path(f"photos/{number}.png").write_bytes(data)


def frames_in(path):
    with av.open(path) as video:
        return len(list(video.decode(video=0)))


def signalled(number, is_ready, *arguments):
    with subprocess.Popen(
        [ENGINE, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            wait_for(is_ready)
            process.send_signal(number)
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in errors) == (128 + number, False), errors


def test_a_folder_of_frames_of_an_odd_width_is_cut_out_as_a_video():
    photos(3)
    done = engine("segment", "photos/", *BOX)
    assert done.stdout == "Wrote photos-cutout.mov: the subject is in 3 of 3 frames\n", done.stderr
    assert frames_in("photos-cutout.mov") == 3


def test_a_cut_off_video_keeps_its_cutout_so_far_and_replaces_nothing():
    media.write(Path("clip.mkv"), [red_square(40 + number) for number in range(24)], codec="ffv1")
    os.truncate("clip.mkv", Path("clip.mkv").stat().st_size // 2)
    done = engine("segment", "clip.mkv", *BOX)
    assert done.returncode == 1 and "Wrote clip-cutout.mov, which ends early" in done.stderr, done.stderr
    assert 8 <= frames_in("clip-cutout.mov") <= 12
    Path("clip-cutout.mov").write_bytes(b"earlier")
    assert engine("segment", "clip.mkv", *BOX, "--overwrite").returncode == 1
    assert Path("clip-cutout.mov").read_bytes() == b"earlier"
    assert 8 <= frames_in("clip-cutout-partial.mov") <= 12


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_cutout_opens_and_leaves_no_draft(number):
    photos(2000)
    Path("cut.mov").write_bytes(b"earlier")

    def has_frames():
        return any(path.stat().st_size > 100_000 for path in Path().glob(".*"))

    signalled(number, has_frames, "segment", "photos", *BOX, "-o", "cut.mov", "--overwrite")
    assert sorted(path.name for path in Path().iterdir()) == ["cut-partial.mov", "cut.mov", "photos"]
    assert Path("cut.mov").read_bytes() == b"earlier" and frames_in("cut-partial.mov")


def test_a_stopped_crop_lists_its_crops_so_far():
    photos(2000)
    signalled(signal.SIGTERM, Path("out/2-crop.png").exists, *CROP)
    assert [row["file"] for row in table("out/crops.csv")][:2] == ["0-crop.png", "1-crop.png"]
    assert not list(Path("out").glob(".*draft"))


@pytest.mark.parametrize("command", [CROP, DEGRADE])
def test_a_photo_that_is_now_cut_off_costs_no_earlier_result(command):
    photos(2)
    cv2.imwrite("photos/1.png", red_square(90, size=(241, 180)))
    assert engine(*command).returncode == 0
    earlier = {data for name, data in snapshot(Path("out")).items() if not name.startswith(".")}
    os.truncate("photos/1.png", 300)
    assert engine(*command).returncode == 1
    assert earlier <= set(snapshot(Path("out")).values())


def test_a_cutout_that_cannot_be_written_gets_one_line_and_changes_nothing():
    photos(6)
    assert engine("segment", "photos", *BOX).returncode == 0
    before = snapshot(Path())
    command = "sh", "-c", 'ulimit -f 20; exec "$@"', "sh", ENGINE, "segment", "photos", *BOX, "--overwrite"
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert done.stderr.splitlines()[-1].startswith("error: a file grew larger than")
    assert snapshot(Path()) == before


@pytest.mark.cold
def test_a_full_disk_under_stdout_gets_one_line():
    np.savetxt("edges.txt", [(1, 2, 1), (2, 3, 5)], "%d")
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with Path("/dev/full").open("w") as full:
        command = ENGINE, "cluster", "edges.txt", "-k", "2"
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, env=variables, timeout=300)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("error: the disk is full")

"""The webcam and colour pipelines, driven through the real window."""

import re

import cv2
import numpy as np
import pytest

from tests.pipelines import free_port, run, running, table, wait_for
from tests.screen import virtual_screen

GREEN = (100, 80, 90, 60)
BLUE = (400, 150, 60, 100)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    image = cv2.resize(np.random.default_rng(0).integers(105, 135, (18, 32, 3), np.uint8), (640, 360))
    for (x, y, w, h), colour in (GREEN, (40, 190, 40)), (BLUE, (200, 70, 20)):
        image[y : y + h, x : x + w] = colour
    path = tmp_path_factory.mktemp("clip") / "still.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 15, (640, 360))
    for _ in range(20):
        writer.write(image)
    writer.release()
    return path


def options(clip):
    return "-i", clip, "--skip", "annotated", "--set", f"publish.address=tcp://127.0.0.1:{free_port()}"


def latest_row(out):
    rows = table(out / "track.csv") if (out / "track.csv").exists() else []
    return rows[-1] if rows else {}


def is_on(out, box):
    row = latest_row(out)
    return np.allclose([float(row.get(key) or "inf") for key in "xywh"], box, atol=12)


def test_a_named_colour_is_found_with_no_mouse(clip, tmp_path):
    done = run("colour", tmp_path, *options(clip), "--set", "mask.colour=Blue")
    assert done.returncode == 0, done.stderr
    assert is_on(tmp_path, BLUE)


@pytest.mark.system
def test_drag_reset_click_mask_save_and_start_again(clip, tmp_path):
    out = tmp_path / "first"
    live = ("--mode", "live", "--set", "source.loop=true", "--set", "window.max_width=320")
    with virtual_screen() as screen, running("webcam", out, *options(clip), *live, env=screen.env) as process:
        window = screen.window()

        def prompts():
            return screen.picture(window)[126:146, 16:150].max() > 230

        def tinted():
            return screen.picture(window)[80:90, 205:210, 2].mean() > 90

        wait_for(lambda: screen.picture(window).shape == (180, 320, 3) and prompts())
        screen.drag(window, (50, 40), (70, 60), (95, 70))
        wait_for(lambda: is_on(out, GREEN) and not prompts())
        screen.press(window, "r")
        wait_for(lambda: latest_row(out)["state"] == "lost" and prompts())
        screen.drag(window, (215, 100))
        wait_for(lambda: is_on(out, BLUE))
        for shown in True, False:
            screen.press(window, "m")
            wait_for(lambda shown=shown: tinted() == shown)
        screen.press(window, "s")
        wait_for((out / "target.npz").exists)
        screen.press(window, "q")
        said = "".join(process.communicate(timeout=60))
    assert process.returncode == 0, said
    setting = re.search(r"--set (tracker\.target=\S+)", said)[1]
    done = run("webcam", tmp_path / "second", *options(clip), "--set", setting)
    assert done.returncode == 0, done.stderr
    assert is_on(tmp_path / "second", BLUE)

import os

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from nodes.segment import BACKGROUND, OBJECT, UNMARKED
from nodes.segment.files import read_strokes
from tests.nodes.crop.test_reframe import scene
from tests.nodes.detect.models import red_finder, red_square
from tests.nodes.video import media
from tests.pipelines import engine

TRUTH = np.zeros((120, 160), bool)
TRUTH[30:80, 50:110] = True
NOISE = np.random.default_rng(0).integers(0, 20, (120, 160, 3))
PHOTO = (np.where(TRUTH[..., None], (40, 180, 230), (110, 60, 30)) + NOISE).astype(np.uint8)
WHITE = (255,) * 3
BLACK = (0,) * 3
GREY = (128,) * 3
GREEN = (76, 177, 34)
RED = (36, 28, 237)
BLUE = (255, 0, 0)
BOX = "40,20,80,70"


@pytest.fixture
def segment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("photo.png", PHOTO)
    return lambda *arguments: engine(
        "segment", *arguments, env=os.environ | {"DISPLAY": "", "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": "none"}
    )


def read(path):
    return cv2.imread(path, cv2.IMREAD_UNCHANGED)


def painted(path, canvas, inside, outside):
    """Strokes on a colour, on a picture, or with `None` on transparency."""
    picture = np.zeros((120, 160, 4), np.uint8)
    if canvas is not None:
        picture[..., :3] = canvas
        picture[..., 3] = 255
    cv2.line(picture, (60, 50), (100, 50), (*inside, 255), 5, cv2.LINE_AA)
    cv2.line(picture, (10, 105), (150, 105), (*outside, 255), 5, cv2.LINE_AA)
    cv2.imwrite(str(path), picture[..., :3] if path.suffix == ".jpg" else picture)
    return path


def test_a_turned_photo_gives_an_upright_mask_and_its_figures(segment):
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(np.rot90(PHOTO[..., ::-1])).save("turned.png", exif=exif)
    result = segment("turned.png", "--box", "[40, 20 80.0, 70]")
    assert result.stdout == "Wrote turned-mask.png: area 3000 px, box 50,30,60,50\n"
    assert np.array_equal(read("turned-mask.png"), TRUTH * 255)


def test_a_cutout_keeps_depth_and_alpha(segment):
    deep = np.dstack([PHOTO.astype(np.uint16) * 256 + 7, np.full(TRUTH.shape, 40000, np.uint16)])
    deep[40:50, 60:70, 3] = 0
    cv2.imwrite("deep.png", deep)
    assert "area 2900 px" in segment("deep.png", "--box", BOX, "--cutout").stdout
    assert np.array_equal(read("deep-cutout.png"), deep * (TRUTH & (deep[..., 3] > 0))[..., None])


def test_grey_with_a_box_partly_outside_replaces_a_file_when_asked(segment, tmp_path):
    cv2.imwrite("grey.png", PHOTO[..., 2])
    (tmp_path / "old.png").touch()
    segment("grey.png", "--box", "-20,-20,145,115", "--cutout", "--hard", "-o", "old.png", "--overwrite")
    assert np.array_equal(read("old.png")[..., 3], TRUTH * 255)


def test_strokes_need_no_box(segment, tmp_path):
    segment("photo.png", "--strokes", painted(tmp_path / "strokes.png", None, GREEN, RED))
    assert np.array_equal(read("photo-mask.png"), TRUTH * 255)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--detector", "missing.onnx"), "--box X,Y,W,H"),
        (("--box", "1,2,3"), "four numbers"),
        (("--box", "500,500,10,10"), "box"),
        (("--box", BOX, "-o", "old.png"), "--overwrite"),
        (("--box", BOX, "-o", "photo.png", "--overwrite"), "never replaced"),
        (("--box", BOX, "-o", "mask.jpg"), ".png"),
        (("--strokes", "old.png"), "80x60"),
    ],
)
def test_refusals_name_the_cause_and_touch_nothing(segment, tmp_path, arguments, cause):
    cv2.imwrite("old.png", PHOTO[::2, ::2])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = segment("photo.png", *arguments)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert cause in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "canvas", "inside", "outside"),
    [
        ("a.png", GREY, WHITE, BLACK),
        ("a.jpg", GREY, WHITE, BLACK),
        ("a.png", None, WHITE, BLACK),
        ("a.png", None, GREEN, RED),
        ("a.png", BLACK, GREEN, RED),
        ("a.jpg", WHITE, GREEN, RED),
        ("a.png", PHOTO, GREEN, RED),
    ],
)
def test_ways_to_paint_strokes(tmp_path, name, canvas, inside, outside):
    strokes = read_strokes(painted(tmp_path / name, canvas, inside, outside), PHOTO)
    assert (strokes[49:52, 60:100] == OBJECT).all()
    assert (strokes[104:107, 10:150] == BACKGROUND).all()
    assert (strokes[np.r_[:44, 57:99, 112:120]] == UNMARKED).all()


@pytest.mark.parametrize(
    ("canvas", "inside", "outside", "cause"),
    [
        (BLACK, WHITE, WHITE, "may be the canvas"),
        (WHITE, GREEN, BLACK, "may be the canvas"),
        (None, BLUE, GREEN, "another colour"),
        (PHOTO, WHITE, BLACK, "only green and red"),
        (GREY, GREY, GREY, "no strokes"),
    ],
)
def test_ambiguous_strokes_are_refused(tmp_path, canvas, inside, outside, cause):
    with pytest.raises(ValueError, match=cause):
        read_strokes(painted(tmp_path / "a.png", canvas, inside, outside), PHOTO)


@pytest.mark.parametrize("given", [("--box", "40,100,60,60"), ("--detector", "finder.onnx")])
def test_a_video_becomes_one_with_alpha_and_its_sound(segment, tmp_path, given):
    red_finder(tmp_path / "finder.onnx")
    media.write(tmp_path / "clip.mp4", [red_square(40 + 4 * number) for number in range(24)], sound="aac", beeps=[0.3])
    done = segment("clip.mp4", *given)
    assert done.stdout == "Wrote clip-cutout.mov: the subject is in 24 of 24 frames\n", done.stderr
    with av.open("clip-cutout.mov") as video:
        assert video.streams.video[0].codec_context.codec_tag == "ap4h"
        frames = [(frame.time, frame.to_ndarray(format="bgra")) for frame in video.decode(video=0)]
    for number, (time, image) in enumerate(frames):
        assert time == pytest.approx(number / 30, abs=0.001)
        assert cv2.boundingRect(image[..., 3] // 128) == pytest.approx((40 + 4 * number, 100, 60, 60), abs=3)
        assert image[110:150, 50 + 4 * number : 90 + 4 * number].mean(axis=(0, 1))[2:] == pytest.approx(250, abs=8)
    assert media.beeps_in(tmp_path / "clip-cutout.mov") == pytest.approx([0.3], abs=0.003)


@pytest.mark.parametrize("given", [("--box", "40,100,60,60"), ("--detector", "finder.onnx")])
def test_a_cutout_ends_with_its_shot(segment, tmp_path, given):
    red_finder(tmp_path / "finder.onnx")
    garden = scene() * np.uint8([1, 1, 0])
    media.write(tmp_path / "clip.mp4", [red_square(40 + 4 * number) for number in range(11)] + [garden] * 10)
    done = segment("clip.mp4", *given)
    with av.open("clip-cutout.mov") as video:
        areas = [np.count_nonzero(frame.to_ndarray(format="bgra")[..., 3] > 127) for frame in video.decode(video=0)]
    assert areas == pytest.approx([3600] * 11 + [0] * 10, rel=0.15), done.stderr


def test_a_video_with_no_subject_leaves_no_file(segment, tmp_path):
    media.write(tmp_path / "clip.mp4", [np.full((90, 160, 3), 90, np.uint8)] * 4)
    done = segment("clip.mp4", "--detector", red_finder(tmp_path / "finder.onnx"))
    assert (done.returncode, "no subject was found" in done.stderr) == (2, True)
    assert not list(tmp_path.glob("*cutout*"))


def test_with_no_box_and_no_screen_the_main_subject_is_cut_out(segment, tmp_path):
    cv2.imwrite("square.png", red_square(200))
    done = segment("square.png", "--detector", red_finder(tmp_path / "finder.onnx"))
    assert "Taking the red thing" in done.stderr
    assert cv2.boundingRect(read("square-mask.png")) == (200, 100, 60, 60)

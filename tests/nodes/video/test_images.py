import struct
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from nodes.video.clip import Span, VideoError
from nodes.video.images import list_images, read_image, read_unchanged
from nodes.video.readers import open_clip
from tests import pipelines
from tests.nodes.video.media import number_in, numbered, read


def save(path, image):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1])
    return path


def test_images_are_listed_in_natural_order_without_litter(tmp_path):
    names = ["a.png", "a2.PNG", "A10.Jpg", "b 100% às 10:30.png", "c9/1.tif", "c10/1.bmp"]
    for name in [*names, "._a2.PNG", ".cache/1.png"]:
        save(tmp_path / name, numbered(0))
    (tmp_path / "Thumbs.db").touch()
    (tmp_path / "folder.png").mkdir()
    assert list_images(tmp_path) == [tmp_path / name for name in names[:4]]
    assert list_images(tmp_path, recursive=True) == [tmp_path / name for name in names]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif"])
def test_exif_is_applied_once(tmp_path, name, orientation):
    image = Image.new("RGB", (64, 32))
    image.paste("white", (0, 0, 24, 8))
    image.getexif()[ExifTags.Base.Orientation] = orientation
    image.save(tmp_path / name, exif=image.getexif())
    expected = np.asarray(ImageOps.exif_transpose(image)) > 128
    assert np.array_equal(read_image(tmp_path / name) > 128, expected)


@pytest.mark.parametrize(("dtype", "unit"), [(np.uint8, 1), (np.uint16, 257)])
@pytest.mark.parametrize(("pixel", "bgr"), [(90, [90] * 3), ([1, 2, 250], [1, 2, 250]), ([1, 2, 250, 99], [1, 2, 250])])
def test_any_depth_and_channels(tmp_path, dtype, unit, pixel, bgr):
    stored = np.full((4, 6, *np.shape(pixel)), pixel, dtype) * unit
    path = save(tmp_path / "a.png", stored)
    np.testing.assert_array_equal(read_unchanged(path), stored, strict=True)
    np.testing.assert_array_equal(read_image(path), np.full((4, 6, 3), bgr, np.uint8), strict=True)


@pytest.mark.parametrize("share", [0, 0.01, 0.7])
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.bmp"])
def test_a_cut_off_image_is_named(tmp_path, name, share):
    path = save(tmp_path / name, np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(VideoError, match=f"{name}' is damaged"):
        read_image(path)


@pytest.mark.parametrize("size", [(16_385, 1), (1, 16_385), (60_000, 60_000)])
def test_too_large_an_image_is_refused_from_its_header(tmp_path, size):
    header = save(tmp_path / "a.bmp", numbered(0)).read_bytes()[:54]
    (tmp_path / "a.bmp").write_bytes(header[:18] + struct.pack("<ii", *size) + header[26:])
    with pytest.raises(VideoError, match=r"a\.bmp.*16,384 px"):
        read_image(tmp_path / "a.bmp")


def test_a_folder_plays_with_a_span_a_scale_and_a_rate(tmp_path):
    for number in range(12):
        save(tmp_path / f"{number}.png", numbered(number, (128, 64 + 2 * number)))
    clip = open_clip(str(tmp_path), Span(0.9, 1.1), 0.5, 10)
    found = [(number_in(each.image), each.image.shape, each.index, each.time) for each in clip.frames()]
    assert found == [(9, (41, 64, 3), 9, 0), (10, (42, 64, 3), 10, 0.1)]
    assert (clip.info.frames, clip.measure()) == (2, 0.2)


def test_a_folder_with_nothing_readable_is_refused(tmp_path):
    with pytest.raises(VideoError, match="holds no images"):
        open_clip(str(tmp_path), Span())
    for name in "a.png", "b.png":
        (tmp_path / name).touch()
    with pytest.raises(VideoError, match=r"a\.png.*Also unreadable: b\.png"):
        open_clip(str(tmp_path), Span())


@pytest.mark.parametrize(("name", "status", "numbers"), [("", 1, [1, 3]), ("3.png", 0, [3]), ("2.png", 2, None)])
def test_a_run_gives_what_is_readable_and_names_the_rest(tmp_path, name, status, numbers):
    for number in range(4):
        path = save(tmp_path / "in" / f"{number}.png", numbered(number))
        if number % 2 == 0:
            path.write_bytes(b"<html>")
    writer = {"type": "video_writer", "inputs": {"frame": "source"}}
    config = pipelines.write(tmp_path, source={"type": "video"}, annotated=writer)
    done = pipelines.run(config, tmp_path / "out", "-i", tmp_path / "in" / name)
    assert (done.returncode, "2.png" in done.stderr.replace("\n", "")) == (status, bool(status))
    if numbers:
        assert [number_in(image) for image in read(tmp_path / "out" / "annotated.mp4")[1]] == numbers


def test_reading_images_loads_no_video_codecs():
    subprocess.run([sys.executable, "-c", "import sys, nodes.video.images; sys.exit('av' in sys.modules)"], check=True)

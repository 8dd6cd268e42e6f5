import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from nodes.video.encoding import encode_image
from nodes.video.images import read_image

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def profile_for(space):
    """Long enough to need several of a JPEG's segments."""
    return SRGB[:16] + space + SRGB[20:] + bytes(150_000)


def photo(path, mode="RGB", **options):
    Image.new("RGB", (16, 16), (200, 90, 30)).convert(mode).save(path, **options)
    return path


def info(data):
    with Image.open(io.BytesIO(data)) as image:
        image.load()
        return image.info | {"mode": image.mode}


def pixels(data):
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)


@pytest.mark.parametrize("source", ["a.jpg", "a.png", "a.tif", "a.webp"])
@pytest.mark.parametrize("suffix", [".png", ".JPG"])
def test_the_profile_is_carried_between_formats(tmp_path, source, suffix):
    path = photo(tmp_path / source, icc_profile=profile_for(b"RGB "))
    data = encode_image(read_image(path)[2:9, 3:8], suffix, path)
    assert info(data)["icc_profile"] == profile_for(b"RGB ")
    assert np.allclose(pixels(data), (30, 90, 200), atol=4)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [(), (3,), (4,)])
@pytest.mark.parametrize(("mode", "space"), [("L", b"GRAY"), ("RGB", b"RGB "), ("CMYK", b"CMYK")])
def test_png_is_exact_and_only_a_fitting_profile_is_written(tmp_path, dtype, channels, mode, space):
    path = photo(tmp_path / "a.jpg", mode, icc_profile=profile_for(space))
    image = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=(8, 9, *channels), dtype=dtype)
    expected = profile_for(space) if mode == ("RGB" if channels else "L") else None
    png, jpeg = (encode_image(image, suffix, path) for suffix in (".png", ".jpg"))
    assert np.array_equal(pixels(png), image)
    assert info(png).get("icc_profile") == info(jpeg).get("icc_profile") == expected


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_a_grey_photo_read_as_bgr_keeps_its_profile(tmp_path, suffix):
    path = photo(tmp_path / "a.jpg", "L", icc_profile=profile_for(b"GRAY"))
    found = info(encode_image(read_image(path), suffix, path))
    assert (found["mode"], found["icc_profile"]) == ("L", profile_for(b"GRAY"))


def test_sixteen_bits_are_scaled_for_jpeg(tmp_path):
    data = encode_image(np.full((8, 8, 4), 100 * 257, np.uint16), ".jpg", photo(tmp_path / "a.png"))
    assert np.array_equal(pixels(data), np.full((8, 8, 3), 100))


def test_a_pngs_other_colour_chunks_are_carried(tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (100_000).to_bytes(4))
    chunks.add(b"cHRM", b"".join(value.to_bytes(4) for value in range(10_000, 90_000, 10_000)))
    chunks.add_text("Author", "someone")
    path = photo(tmp_path / "a.png", pnginfo=chunks)
    found = info(encode_image(read_image(path), ".png", path))
    assert found == {"mode": "RGB", "gamma": 1.0, "chromaticity": (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)}

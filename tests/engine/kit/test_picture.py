import copy
import dataclasses
import pickle
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Frame
from engine.kit.picture import Coding, Picture, Planes, conversion, prefetch, sampling
from engine.transport import codec, remote_frames

seeded = settings(derandomize=True, deadline=None, max_examples=40)
codings = st.builds(Coding, st.sampled_from(["bt601", "bt709", "bt2020"]), st.booleans())
BT601 = Coding()


def noise(width, height, coding=BT601, padding=0):
    """Planes whose rows run on beyond the picture, as a decoder's do."""
    random = np.random.default_rng(width * height)
    y, u, v = (random.integers(0, 256, (height // k, width // k + padding), np.uint8) for k in (1, 2, 2))
    return Planes(y, u, v, width, coding)


@seeded
@given(st.integers(1, 12), st.integers(1, 12), codings, st.integers(0, 9), st.integers(1, 8))
def test_a_reduced_picture_is_the_same_from_planes_as_from_the_image(across, down, coding, padding, factor):
    planes = noise(12 * across, 12 * down, coding, padding)
    image = conversion.to_bgr(planes)
    longest = max(planes.size) // factor
    assert np.array_equal(Picture(planes).reduced(longest), Picture(image).reduced(longest))
    assert np.array_equal(Picture(planes).image, image)


@seeded
@given(codings, st.lists(st.integers(0, 70), min_size=4, max_size=4))
def test_parts_and_samples_are_those_of_the_image(coding, edges):
    planes = noise(62, 50, coding, 2)
    left, top, right, bottom = edges
    image = conversion.to_bgr(planes)
    assert np.array_equal(Picture(planes).part(*edges), image[top:bottom, left:right])
    columns = np.array(edges) % 62
    rows = np.array(edges[1:]) % 50
    for pixels in planes, image:
        assert np.array_equal(Picture(pixels).at(columns, rows), image[rows[:, None], columns])


def test_on_x86_planes_are_read_directly():
    """Otherwise results are still right, but FFmpeg has changed its rounding and the speed is lost."""
    assert sampling.reduce(noise(24, 24), 2) is not None or platform.machine().lower() not in ("x86_64", "amd64")


@seeded
@given(codings, st.tuples(*[st.integers(0, 255)] * 3))
def test_a_colour_survives_the_way_through_planes(coding, colour):
    levels = np.rint(coding.from_bgr @ (*colour, 1)).clip(0, 255)
    y, u, v = (np.full((side, side), level, np.uint8) for side, level in zip((16, 8, 8), levels, strict=True))
    assert Picture(Planes(y, u, v, 16, coding)).image[5, 5].tolist() == pytest.approx(colour, abs=4)


def test_each_form_is_made_once_and_is_read_only():
    frame = Frame.of(Picture(noise(640, 480)), 0, 0.0)
    for form in lambda _: frame.image, lambda _: frame.grey, lambda _: frame.reduced(100), lambda _: frame.reduced(320):
        with ThreadPoolExecutor(4) as threads:
            first, *others = threads.map(form, range(8))
        assert all(other is first for other in others) and not first.flags.writeable
    assert np.array_equal(frame.grey, cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY))
    assert frame.reduced(640) is frame.image and frame.reduced(100).shape == (75, 100, 3)


def test_a_frame_of_planes_is_still_a_dataclass():
    frame = Frame.of(Picture(noise(16, 12)), 3, 0.1, 5.0)
    assert [field.name for field in dataclasses.fields(frame)] == ["image", "index", "time", "captured"]
    for same in dataclasses.replace(frame), copy.deepcopy(frame), pickle.loads(pickle.dumps(frame)):
        assert np.array_equal(same.image, frame.image) and same.stamp == frame.stamp
    with pytest.raises(dataclasses.FrozenInstanceError):
        frame.image = frame.image


def test_planes_cross_to_another_process_as_planes():
    frame = Frame.of(Picture(noise(320, 240, Coding("bt709", True), 32)), 3, 0.1)
    buffers = []
    wire = codec.encode(frame, buffers)
    assert sum(buffer.nbytes for buffer in buffers) == 320 * 240 * 3 // 2
    assert np.array_equal(codec.decode(wire, Frame, codec.flat(buffers)).image, frame.image)
    wire[1][2] = [361, 319]
    with pytest.raises(codec.WireError, match="no I420 picture"):
        codec.decode(wire, Frame, [np.zeros(361 * 319, np.uint8)])


def test_planes_cross_to_another_host_as_jpeg():
    planes = Planes.in_array(np.full((360, 320), 90, np.uint8), Coding("bt709"))
    frame = Frame.of(Picture(planes), 0, 0.0)
    arrays = []
    wires = {"one": codec.encode(frame, arrays), "again": codec.encode([frame], arrays)}
    buffers = codec.flat(arrays)
    assert remote_frames.compress(wires, buffers, 90) == [0] and buffers[0].nbytes < 5000
    buffers[0] = remote_frames.expand(buffers[0], remote_frames.images_in(wires)[0])
    for arrived in codec.decode(wires["one"], Frame, buffers), *codec.decode(wires["again"], list[Frame], buffers):
        assert np.allclose(arrived.image, frame.image, atol=2)


def test_the_image_needs_no_numba():
    program = """
import sys, numpy as np
from engine.kit.picture import Coding, Picture, Planes
picture = Picture(Planes.in_array(np.full((24, 16), 128, np.uint8), Coding()))
assert not {"cv2", "av"} & set(sys.modules)
assert picture.image.shape == (16, 16, 3) and "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_prefetcher_makes_only_the_forms_that_most_pictures_are_asked_for(monkeypatch):
    prefetcher = prefetch.Prefetcher()
    for index in range(2 * prefetch.PERIOD):
        picture = Picture(noise(96, 48, BT601))
        prefetcher.prepare(picture)
        picture.reduced(48)
        if index % 4 == 0:
            picture.reduced(64)
    made = []
    monkeypatch.setattr(Picture, "_reduced", lambda _, longest: made.append(longest) or np.zeros(1))
    prefetcher.prepare(Picture(noise(96, 48, BT601)))
    assert made == [48]

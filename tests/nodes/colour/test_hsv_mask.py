import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.graph.registry import shipped_pipelines
from engine.kit.compiled import kernel
from engine.testing import frames, run_node
from nodes.colour.blobs import find_blobs
from nodes.colour.node import HsvMask
from nodes.colour.ranges import HsvRange
from nodes.colour.threshold import hsv_of, select
from nodes.messages import Box
from nodes.track.node import ParticleFilter
from nodes.video.demo import Ball, Scene, bouncing
from tests.pipelines import load

seeded = settings(derandomize=True, deadline=None, max_examples=40)
levels = st.tuples(st.integers(0, 255), st.integers(0, 255)).map(lambda pair: tuple(sorted(pair)))
ranges = st.builds(HsvRange, st.tuples(st.integers(0, 179), st.integers(0, 179)), levels, levels)


def picture(*patches, size=(200, 120)):
    hsv = np.zeros((size[1], size[0], 3), np.uint8)
    for hue, (x, y, w, h) in patches:
        hsv[y : y + h, x : x + w] = hue, 220, 200
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)


def mask_of(image, **params):
    return run_node(HsvMask, frames([image]), **params)[0]


@seeded
@given(st.lists(ranges, max_size=3))
def test_selection_is_the_union_of_its_ranges(chosen):
    image = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
    hue, saturation, value = np.moveaxis(cv2.cvtColor(image, cv2.COLOR_BGR2HSV).astype(int), 2, 0)
    expected = np.zeros(hue.shape, bool)
    for (first, last), (pale, vivid), (dark, bright) in chosen:
        in_hue = (hue - first) % 180 <= (last - first) % 180
        expected |= in_hue & (pale <= saturation) & (saturation <= vivid) & (dark <= value) & (value <= bright)
    assert np.array_equal(select(image, chosen), expected * 255)


def test_every_colour_has_opencvs_hue_saturation_and_value():
    colours = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3].copy()
    assert np.array_equal(as_hsv(colours), cv2.cvtColor(colours, cv2.COLOR_BGR2HSV))


@kernel
def as_hsv(image):
    colours = image.reshape(-1, 3).copy()
    for colour in colours:
        colour[0], colour[1], colour[2] = hsv_of(colour[0], colour[1], colour[2])
    return colours.reshape(image.shape)


@seeded
@given(st.integers(0, 999), st.integers(1, 30), st.integers(1, 30))
def test_blobs_share_out_the_mask(seed, width, height):
    pixels = (np.random.default_rng(seed).random((height, width)) < 0.3).astype(np.uint8) * 255
    blobs = find_blobs(pixels, Box(5, 7, 2 * width, 3 * height))
    areas = [blob.area for blob in blobs]
    assert sum(areas) == 6 * np.count_nonzero(pixels)
    assert areas == sorted(areas, reverse=True)
    assert all(0 < b.cx - b.box.x < b.box.w and 0 < b.cy - b.box.y < b.box.h for b in blobs)


def test_hue_wraps_through_red_and_further_ranges_add_colours():
    image = picture((172, (10, 10, 30, 30)), (8, (60, 10, 20, 20)), (60, (100, 50, 10, 10)))
    reds = [Box(10, 10, 30, 30), Box(60, 10, 20, 20)]
    assert [blob.box for blob in mask_of(image, hue=[165, 15]).blobs] == reds
    assert [blob.box for blob in mask_of(image, ranges=[{"hue": [50, 70]}]).blobs] == [*reds, Box(100, 50, 10, 10)]
    assert len(mask_of(image, ranges=[{"hue": [50, 70], "value": [0, 100]}]).blobs) == 2


def test_a_reduced_mask_reports_picture_pixels():
    mask = mask_of(picture((5, (400, 200, 120, 80)), size=(1280, 720)), size=320)
    (blob,) = mask.blobs
    assert (mask.pixels.shape, mask.box) == ((180, 320), Box(0, 0, 1280, 720))
    assert (blob.cx, blob.cy, blob.area, blob.box) == (460, 240, 9600, Box(400, 200, 120, 80))


@pytest.mark.parametrize(
    ("params", "count"),
    [
        ({}, 3),
        ({"opening": 1}, 2),
        ({"closing": 2}, 2),
        ({"blur": 2, "value": [100, 255]}, 1),
        ({"min_area": 2}, 2),
        ({"max_blobs": 1}, 1),
        ({"max_blobs": 0}, 0),
    ],
)
def test_cleaning_a_split_patch_and_a_speck(params, count):
    image = picture((5, (10, 10, 20, 30)), (5, (31, 10, 20, 30)), (5, (150, 90, 1, 1)))
    assert len(mask_of(image, **params).blobs) == count


@pytest.mark.parametrize("params", [{"hue": [0, 360]}, {"value": [200, 100]}, {"ranges": [{"heu": [1, 2]}]}])
def test_wrong_ranges_are_refused(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        mask_of(picture(), **params)


SWATCHES = {
    "red": (30, 20, 210),
    "orange": (10, 130, 250),
    "yellow": (30, 220, 230),
    "green": (50, 170, 30),
    "cyan": (220, 220, 20),
    "blue": (200, 70, 20),
    "purple": (150, 30, 120),
    "pink": (203, 192, 255),
    "white": (240, 245, 245),
    "black": (20, 15, 15),
}


@pytest.mark.parametrize("name", SWATCHES)
def test_a_name_in_any_case_selects_its_colour_alone(name):
    row = np.array([[*SWATCHES.values(), (120, 120, 120)]], np.uint8)
    assert np.flatnonzero(mask_of(row, colour=name.title()).pixels).tolist() == [list(SWATCHES).index(name)]


def test_a_given_hue_replaces_that_of_the_name():
    image = picture((60, (0, 0, 20, 20)), (110, (50, 50, 30, 30)))
    assert [blob.box for blob in mask_of(image, colour="green", hue=[100, 120]).blobs] == [Box(50, 50, 30, 30)]


def test_an_unknown_name_is_refused_with_the_known_ones():
    with pytest.raises(ValueError, match=r"'teal' is not a colour name\. Use red, orange"):
        mask_of(picture(), colour="teal")


SPELT_OUT = {"hue": [155, 17], "saturation": [30, 255], "value": [15, 255]}


def test_a_name_wins_over_defaults_that_a_file_spells_out(caplog):
    image = picture((60, (0, 0, 20, 20)), (5, (50, 50, 30, 30)))
    assert [blob.box for blob in mask_of(image, colour="green", **SPELT_OUT).blobs] == [Box(0, 0, 20, 20)]
    assert not mask_of(image, colour="green", **SPELT_OUT | {"value": [220, 255]}).blobs
    assert [blob.box for blob in mask_of(image, colour="green", hue=[155, 17]).blobs] == [Box(50, 50, 30, 30)]
    assert not caplog.text
    mask_of(image, colour="green", hue=[0, 9], saturation=[9, 255], value=[9, 255])
    assert "green has no effect" in caplog.text


def test_blobs_under_the_least_area_are_not_marked_either():
    mask = mask_of(picture((5, (0, 0, 20, 20)), (5, (50, 50, 30, 30))), min_area=401, max_blobs=0)
    assert np.array_equal(mask.pixels, mask_of(picture((5, (50, 50, 30, 30)))).pixels)


@pytest.mark.parametrize("pipeline", shipped_pipelines())
def test_no_shipped_pipeline_overrides_a_named_colour(pipeline):
    assert not any(node.params.keys() & SPELT_OUT.keys() for node in load(pipeline).nodes.values())


@pytest.mark.parametrize("name", SWATCHES)
def test_a_named_colour_finds_its_ball_beside_a_basketball(name):
    balls = [
        Ball(bouncing((30, 60), (300, -50), floor=230, gravity=900), 14, SWATCHES[name]),
        *[Ball(bouncing((450, 120), (-120, -300), floor=250, gravity=900), 14)] * (name not in ("red", "orange")),
    ]
    scene = Scene(balls, (480, 270), 20)
    shown = frames(map(scene.render, range(scene.frames)))
    masks = run_node(HsvMask, shown, colour=name, **SPELT_OUT)
    results = run_node(ParticleFilter, [{"frame": f, "mask": mask} for f, mask in zip(shown, masks, strict=True)])
    for track, *_ in results[8:]:
        assert track.box.centre == pytest.approx(scene.truth(track.frame)[0].box.centre, abs=3)

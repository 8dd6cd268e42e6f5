import subprocess
import sys

import numpy as np
import pytest

from nodes.segment import BACKGROUND, OBJECT, Settings, grabcut
from nodes.segment.solve import solve

BOX = (70.4, 40.2, 160.0, 159.7)
ROWS, COLUMNS = np.mgrid[:240, :320]
DISC = np.hypot(ROWS - 120, COLUMNS - 150) < 60
NOISE = np.random.default_rng(0).normal(0, 6, (240, 320, 3))
IMAGE = (np.where(DISC[..., None], (40, 150, 220), (120, 60, 40)) + NOISE).astype(np.uint8)
IMAGE.flags.writeable = False
FLAT = np.full_like(IMAGE, 90)


def overlap(mask, truth=DISC):
    assert mask.dtype == bool
    return (mask & truth).sum() / (mask | truth).sum()


FORMS = {
    "read-only": IMAGE,
    "grey": IMAGE[..., 1],
    "grey and alpha": np.dstack([IMAGE[..., 1], FLAT[..., 0]]),
    "alpha": np.dstack([IMAGE, FLAT[..., 0]]),
    "16-bit": IMAGE.astype(np.uint16) * 257,
    "12-bit": IMAGE.astype(np.uint16) * 16,
    "float": IMAGE / 255,
    "fortran": np.asfortranarray(IMAGE),
    "reversed": IMAGE[..., ::-1],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_array_gives_the_disc(form):
    assert overlap(grabcut(FORMS[form], BOX)) > 0.995


@pytest.mark.parametrize("box", [(0, 0, 320, 240), (-50, -50, 280, 250), (70, -9, 900, 900)])
def test_boxes_that_reach_the_border(box):
    assert overlap(grabcut(IMAGE, box)) > 0.995


@pytest.mark.parametrize("settings", [{"components": 1}, {"gamma": 0}, {"iterations": 1}])
def test_the_smallest_settings(settings):
    assert overlap(grabcut(IMAGE, BOX, **settings)) > 0.99


@pytest.mark.parametrize("side", [0.2, 1, 3])
def test_a_tiny_box_gives_pixels_in_it(side):
    mask = grabcut(IMAGE, (150, 120, side, side))
    assert mask.sum() == mask[120:123, 150:153].sum() > 0


@pytest.mark.parametrize("shape", [(1, 1), (1, 9000), (9000, 1), (2, 2)])
def test_a_sliver_of_an_image(shape):
    mask = grabcut(np.zeros(shape, np.uint8), (0, 0, *shape[::-1]))
    assert mask.shape == shape
    assert mask.any()


def test_flat_colour_gives_the_ellipse_in_the_box():
    assert overlap(grabcut(FLAT, (90, 60, 120, 120))) > 0.9


def test_the_same_input_gives_the_same_mask():
    image = np.random.default_rng(1).integers(0, 256, IMAGE.shape, np.uint8)
    np.testing.assert_array_equal(grabcut(image, BOX), grabcut(image, BOX))


@pytest.mark.parametrize("fine_nodes", [1, 10**6])
def test_thin_strokes_are_obeyed_even_outside_the_box(fine_nodes):
    strokes = np.zeros(DISC.shape, np.uint8)
    strokes[120, 100:200] = BACKGROUND
    strokes[121, 100:200] = OBJECT
    strokes[5, 300] = OBJECT
    mask = solve(IMAGE, BOX, strokes, Settings(fine_nodes=fine_nodes))
    assert mask[strokes == OBJECT].all()
    assert not mask[strokes == BACKGROUND].any()
    assert overlap(mask) > 0.9


@pytest.mark.parametrize(("colour", "stroke"), [((0, 255, 255), BACKGROUND), ((30, 220, 30), OBJECT)])
def test_a_stroke_turns_the_whole_region_that_it_touches(colour, stroke):
    image = IMAGE.copy()
    patch = np.s_[45:70, 75:100]
    image[patch] = colour
    strokes = np.zeros(DISC.shape, np.uint8)
    strokes[57, 79:96] = stroke
    truth = DISC.copy()
    truth[patch] = stroke == OBJECT
    assert (grabcut(image, BOX)[patch] == truth[patch]).mean() < 0.1
    assert overlap(grabcut(image, BOX, strokes), truth) > 0.99


def test_a_prior_decides_where_colour_cannot():
    prior = np.where(DISC, 4, -4).astype(np.float32)
    assert overlap(solve(FLAT, COLUMNS > 60, None, Settings(), prior)) > 0.95


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image": None}, "2-D or 3-D"),
        ({"image": np.zeros((0, 5))}, "2-D or 3-D"),
        ({"image": np.zeros((3, 240, 320))}, "channels"),
        ({"image": np.full((240, 320), np.nan)}, "NaN"),
        ({"box": (1, 2, 3)}, "four numbers"),
        ({"box": (1, 2, 0, 4)}, "positive"),
        ({"box": (np.nan, 2, 3, 4)}, "finite"),
        ({"box": (320, 0, 9, 9)}, "outside the 320x240"),
        ({"strokes": np.zeros((9, 9))}, "shape"),
        ({"strokes": DISC * 255}, "only 0"),
        ({"components": 0}, "components"),
        ({"gamma": -1}, "gamma"),
        ({"iterations": 1.5}, "iterations"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        grabcut(**{"image": IMAGE, "box": BOX} | change)


def test_importing_the_package_loads_no_slow_library():
    code = "import sys, nodes.segment; assert not {'numba', 'cv2'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

import cv2
import numpy as np
import pytest

from engine import Frame, Refused
from engine.testing import Harness
from nodes import Background
from nodes.motion.kernels import contrast_of, order_statistics

FLOOR = cv2.GaussianBlur(np.random.default_rng(0).integers(120, 180, (120, 160, 3), np.uint8), (0, 0), 2)


def scene(*centres, level=30, light=1.0):
    image = FLOOR.copy()
    for x, y in centres:
        cv2.circle(image, (round(x), round(y)), 8, (level,) * 3, cv2.FILLED)
    return cv2.convertScaleAbs(image * light)


def marked(mask):
    """The centres of the mask's blobs, from the left."""
    centres = cv2.connectedComponentsWithStats(mask.pixels)[3][1:]
    return sorted(map(tuple, np.rint(centres).astype(int).tolist()))


def last_mask(images, seconds=0.1, **params):
    with Background(**params) as node:
        return [node(image, time=number * seconds) for number, image in enumerate(images)][-1]


@pytest.mark.parametrize("count", [1, 2, 7, 25])
def test_the_kernels_agree_with_numpy(count):
    images = np.random.default_rng(count).integers(0, 256, (count + 1, 43, 31, 3), np.uint8)
    ordered = order_statistics(list(images[1:]), list(range(count)))
    assert np.array_equal(ordered, np.sort(images[1:], axis=0))
    outside = np.abs(images[0].astype(int) - images[0].clip(ordered[0], ordered[-1])).max(axis=2)
    assert np.array_equal(contrast_of(images[0], ordered[0], ordered[-1]), outside)


@pytest.mark.parametrize("level", [30, 250])
def test_an_animal_that_was_there_from_the_start_leaves_no_ghost(level):
    images = [scene((30, 60), level=level)] * 100 + [scene((30 + 4 * step, 60), level=level) for step in range(11)]
    assert marked(last_mask(images)) == [(70, 60)]


def test_an_animal_that_has_barely_moved_is_marked_whole():
    mask = last_mask([scene((30, 60))] * 20 + [scene((33, 60))] * 20)
    assert marked(mask) == [(33, 60)]
    assert cv2.countNonZero(mask.pixels) > 190


def test_an_animal_that_rests_for_an_hour_is_kept():
    images = [scene((20 + 10 * step, 60)) for step in range(8)] + [scene((100, 60))] * 360
    assert marked(last_mask(images, seconds=10)) == [(100, 60)]


@pytest.mark.parametrize("light", [0.5, 1.3, np.linspace(0.6, 1.2, 160)[:, None]], ids=["dim", "bright", "lamp"])
def test_a_change_of_light_is_no_foreground(light):
    images = [scene((20 + 3 * step, 60)) for step in range(30)] + [scene((110, 60), light=light)]
    assert marked(last_mask(images)) == [(110, 60)]


def test_a_light_object_shows_among_dark_ones():
    last = scene((110, 60))
    cv2.circle(last, (40, 20), 8, (255, 255, 255), cv2.FILLED)
    assert marked(last_mask([*(scene((20 + 3 * step, 60)) for step in range(30)), last])) == [(40, 20), (110, 60)]


def test_another_view_marks_nothing_and_is_then_learned():
    other = cv2.resize(np.random.default_rng(1).integers(0, 256, (30, 40, 3), np.uint8), (160, 120))
    before = [scene((20 + 3 * step, 60)) for step in range(30)]
    assert marked(last_mask([*before, other])) == []
    entered = cv2.rectangle(other.copy(), (70, 50), (90, 70), (0, 0, 0), cv2.FILLED)
    assert marked(last_mask([*before, *[other] * 10, entered])) == [(80, 60)]


def test_a_still_noisy_scene_marks_nothing():
    noise = np.random.default_rng(2).normal(0, 6, (40, 120, 160, 3))
    assert cv2.countNonZero(last_mask([cv2.convertScaleAbs(FLOOR + each) for each in noise]).pixels) < 3


def test_edges_that_tremble_by_a_pixel_mark_nothing():
    tiles = np.kron(np.random.default_rng(3).integers(0, 256, (12, 16, 3), np.uint8), np.ones((10, 10, 1), np.uint8))
    assert marked(last_mask([tiles[:-1, :-1]] * 20 + [tiles[1:, 1:]])) == []


def test_only_the_regions_are_looked_at():
    images = [scene((20 + 3 * step, 30), (20 + 3 * step, 90)) for step in range(21)]
    assert marked(last_mask(images, regions={"pen": [[0, 0.5], [1, 0.5], [1, 1], [0, 1]]})) == [(80, 90)]
    with pytest.raises(Refused, match="the region 'pen' needs three"):
        Background(regions={"pen": [[0, 0], [1, 1]]})


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (900, 3)])
def test_any_size_of_picture_may_follow_another(size):
    mask = last_mask([scene(), *[np.zeros((*size, 3), np.uint8)] * 3])
    assert (tuple(mask.box), mask.pixels.any()) == ((0, 0, *size[::-1]), False)


@pytest.mark.parametrize(
    ("shifts", "warnings"),
    [(range(90), 1), ([0] * 90, 0), ([0] * 30 + [6] * 60, 0)],
    ids=["panning", "fixed", "knocked once"],
)
def test_a_camera_that_keeps_moving_is_reported_once(caplog, shifts, warnings):
    view = cv2.resize(np.random.default_rng(0).integers(0, 256, (20, 40, 3), np.uint8), (480, 240))
    with Harness(Background) as background:
        for index, shift in enumerate(shifts):
            background.step(frame=Frame(view[:, shift : shift + 320].copy(), index, index / 30))
    assert caplog.text.count("The camera is moving") == warnings

import cv2
import numpy as np
import pytest

from engine.kit.picture import Picture
from nodes.vision.block_matching import match_blocks
from nodes.vision.cuts import CutDetector
from tests.nodes.count.traffic import ROAD, SIZE, texture


def cuts_in(images):
    detector = CutDetector()
    return [index for index, image in enumerate(images) if detector.is_cut(Picture(np.ascontiguousarray(image)))]


def warped(image, right=0, degrees=0, zoom=1):
    move = cv2.getRotationMatrix2D((320, 180), degrees, zoom) + np.array([[0, 0, right], [0, 0, 0]])
    return cv2.warpAffine(image, move, SIZE, borderMode=cv2.BORDER_REFLECT)


def with_disc(x):
    return cv2.circle(np.full((360, 640, 3), 90, np.uint8), (x, 180), 70, (20, 20, 230), -1)


@pytest.mark.parametrize(
    "after",
    [texture(*SIZE, 1), ROAD[:, ::-1], warped(ROAD, zoom=1.5), texture(360, 640, 1), np.zeros_like(ROAD)],
    ids=["another scene", "mirrored", "closer", "another shape", "black"],
)
def test_another_view_is_a_cut(after):
    assert cuts_in([ROAD] * 3 + [after] * 3) == [3]


@pytest.mark.parametrize(
    "after",
    [warped(ROAD, 80, 2), ROAD // 3, cv2.add(ROAD, (70, 70, 70, 0)), cv2.resize(ROAD, (1280, 720))],
    ids=["knocked", "dimmed", "flash", "another resolution"],
)
def test_the_same_view_is_no_cut(after):
    assert cuts_in([ROAD] * 3 + [after] * 3) == []


def test_a_large_object_that_jumps_before_a_plain_wall_is_no_cut():
    assert cuts_in([with_disc(100)] * 3 + [with_disc(500), with_disc(2000)]) == []


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (16, 16)])
def test_a_tiny_picture_has_no_cuts(shape):
    assert cuts_in(np.random.default_rng(0).integers(0, 256, (4, *shape, 3), np.uint8)) == []


def test_a_cut_back_is_known_as_the_first_view():
    detector = CutDetector()
    known = []
    for image in [ROAD] * 4 + [texture(*SIZE, 1)] * 4 + [warped(ROAD, 10)] * 4:
        detector.is_cut(Picture(image))
        known.append(detector.is_first_view)
    assert known == [True] * 4 + [False] * 4 + [True] * 4


@pytest.mark.parametrize("seed", range(5))
def test_block_matching_finds_any_shift_within_its_reach(seed):
    right, down = np.random.default_rng(seed).integers(-16, 17, 2)
    scene = texture(200, 140, seed)
    shift = match_blocks(scene[30:102, 30:158], scene[30 - down : 102 - down, 30 - right : 158 - right])
    assert (shift.x, shift.y) == (right, down)
    assert shift.support > 0.5

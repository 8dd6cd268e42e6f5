import cv2
import numpy as np
import pytest

from nodes.vision.black_bars import BlackBars

WHOLE = (0, 0, 640, 360)
LETTERBOX = pytest.approx((0, 46, 640, 268), abs=4)


def picture(bar=0, black=0, gain=1.0):
    image = np.full((360, 640, 3), black, np.uint8)
    scene = np.random.default_rng(0).integers(40, 256, (9, 16, 3), np.uint8)
    image[bar : 360 - bar] = black + (1 - black / 255) * gain * cv2.resize(scene, (640, 360 - 2 * bar))
    return image


def areas(images, cuts=(0,)):
    bars = BlackBars()
    return [tuple(bars.picture_area(image, index / 30, index in cuts)) for index, image in enumerate(images)]


@pytest.mark.parametrize("black", [0, 16])
def test_compressed_bars_with_a_subtitle_are_found(black):
    image = cv2.putText(picture(46, black), "Where are you going?", (170, 345), 0, 0.8, (255, 255, 255), 2)
    image = cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], cv2.IMREAD_COLOR)
    assert areas([image]) == [LETTERBOX]


def test_a_fade_neither_makes_bars_nor_ends_them():
    gains = np.abs(np.linspace(-1, 1, 41))
    assert set(areas([picture(gain=gain) for gain in gains])) == {WHOLE}
    (area,) = set(areas([picture(46, gain=gain) for gain in gains]))
    assert area == LETTERBOX


def test_bars_are_found_as_a_clip_fades_in():
    assert areas([picture(46, gain=gain) for gain in np.linspace(0, 1, 20)])[3] == LETTERBOX


def test_bars_come_and_go_with_the_shots():
    assert areas([picture(), picture(46), picture()], cuts=(0, 1, 2)) == [WHOLE, LETTERBOX, WHOLE]


def test_within_a_shot_bars_must_last_a_second():
    found = areas([picture()] + [picture(46)] * 35)
    assert (set(found[:29]), found[-1]) == ({WHOLE}, LETTERBOX)


def test_dark_scenes_have_no_bars():
    moon = cv2.circle(np.zeros((360, 640, 3), np.uint8), (320, 180), 170, (200, 200, 200), -1)
    night_sky = picture()
    night_sky[:120] = 0
    stage = cv2.rectangle(picture(120), (300, 40), (340, 200), (90, 90, 200), -1)
    vignette = (picture() * np.hanning(360)[:, None, None] ** 2).astype(np.uint8)
    for image in moon, night_sky, stage, vignette:
        assert areas([image]) == [WHOLE]


@pytest.mark.parametrize("shape", [(1, 1), (2, 5), (9, 3), (30, 30)])
def test_a_tiny_frame_keeps_some_area(shape):
    images = np.random.default_rng(0).choice(np.uint8([0, 200]), (40, shape[0], 1, 1)) + np.zeros((*shape, 3), np.uint8)
    assert all(w > 0 and h > 0 for _, _, w, h in areas(images, cuts=range(40)))

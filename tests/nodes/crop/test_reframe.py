"""The virtual camera, on made-up tracks."""

import cv2
import numpy as np
import pytest

from engine import Frame
from engine.kit.picture import Picture
from engine.testing import run_node
from nodes.crop.node import Reframe
from nodes.crop.reframe_windows import cut_out
from nodes.messages import Track, Views


def scene(seed=0, size=(640, 360)):
    return cv2.resize(np.random.default_rng(seed).integers(0, 256, (9, 16, 3), np.uint8), size)


def film(centres, images=None, views=None, rate=30, **params):
    """The results for a subject 20 pixels across at each x; None is lost."""
    inputs = []
    for index, (x, image) in enumerate(zip(centres, images or [scene()] * len(centres), strict=True)):
        time = index / rate
        track = Track(index, time, "lost") if x is None else Track(index, time, "tracking", x - 10, 40, 20, 20)
        inputs.append({"frame": Frame(image, index, time), "track": track, "views": views and views(time)})
    return run_node(Reframe, inputs, **params)


def path(centres, **options):
    return np.array([window.x + window.w / 2 for _, window in film(centres, **options)])


def liking(centre, time, width=202):
    places = np.arange(0.0, 640 - width, 2)
    return Views(time, np.array([(x, 0, width, 360) for x in places]), -abs(places + width / 2 - centre))


def test_a_still_subject_gives_a_still_window_however_box_and_scores_waver():
    random = np.random.default_rng(0)
    places = path(200 + random.normal(0, 2, 150), views=lambda time: liking(random.uniform(0, 640), time))
    assert np.ptp(places) == 0
    assert abs(places[0] - 200) < 30


@pytest.mark.parametrize("rate", [15, 30, 60])
def test_a_fast_subject_is_kept_in_view_with_bounded_acceleration(rate):
    centres = 320 + 280 * np.cos(np.arange(4 * rate) / rate * 2.5)
    places = path(centres, rate=rate)
    assert abs(places - centres).max() < 101 - 10
    # Coming to rest, it settles on a whole pixel from 0.05 away.
    assert abs(np.diff(places, 2)).max() < 6 * 640 / rate**2 + 0.05


def test_a_steady_pan_is_smooth_to_a_fraction_of_a_pixel():
    assert np.diff(path(120 + 0.7 * np.arange(300)))[150:] == pytest.approx(0.7, abs=0.1)


@pytest.mark.parametrize("usual", [200, None])
def test_one_frame_false_tracks_are_not_chased(usual):
    assert np.ptp(path(([usual] * 20 + [600]) * 3)) == 0


def test_a_lost_subject_is_waited_for_and_then_the_camera_eases_home():
    places = path([120] * 10 + [None] * 200)
    assert set(places[:54]) == {120}
    assert places[-1] == 320
    assert 0 <= np.diff(places).min() <= np.diff(places).max() < 7


def test_a_subject_found_out_of_view_is_jumped_or_panned_to():
    centres = [None] * 10 + [530] * 60
    assert list(path(centres)[10:12]) == [320, 530]
    panned = path(centres, rejoin="pan")
    assert abs(np.diff(panned, 2)).max() * 900 < 6 * 640 * 1.01
    assert abs(panned[-1] - 530) < 50


def test_the_camera_jumps_at_a_cut_but_not_at_a_flash():
    results = film([150] * 3 + [500] * 2, [scene(), scene() // 2 + 120, scene(), scene(1), scene(1)])
    assert [(window.x, window.cut) for _, window in results] == [(49, 1), (49, 0), (49, 0), (399, 1), (399, 0)]


def test_scores_compose_the_subject_unless_they_are_of_an_earlier_shot():
    places = path([301, 301], images=[scene(), scene(1)], views=lambda time: liking(321, 0))
    assert list(places) == [321, 301]


@pytest.mark.parametrize(
    ("size", "params", "expected"),
    [
        ((1280, 720), {}, (404, 720)),
        ((641, 361), {"aspect": "1:1"}, (360, 360)),
        ((200, 640), {}, (200, 356)),
        ((360, 640), {}, (360, 640)),
        ((640, 360), {"height": 1920}, (1080, 1920)),
    ],
)
def test_the_output_is_even_and_keeps_its_size_when_the_input_changes(size, params, expected):
    results = film([50] * 3, [scene(0, size), scene(0, (320, 200)), scene(0, (90, 400))], **params)
    assert {frame.size for frame, _ in results} == {expected}
    assert results[0].window.y == 0
    for _, window in results:
        assert window.w / window.h == pytest.approx(expected[0] / expected[1], rel=0.01)


def test_a_fractional_window_blends_neighbouring_pixels():
    ramp = np.tile(np.arange(0, 240, 40, dtype=np.uint8)[None, :, None], (2, 1, 3))
    assert cut_out(ramp, np.array([1.25, 0, 2, 2]), (2, 2))[0, :, 0].tolist() == [50, 90]


def test_a_much_enlarged_window_keeps_its_colours_and_its_place():
    image = scene()
    enlarged = Picture(cut_out(image, np.array([100.0, 0, 202, 360]), (606, 1080))).image
    expected = cv2.resize(image[:, 100:302], (606, 1080), interpolation=cv2.INTER_CUBIC)
    assert cv2.absdiff(enlarged, expected).mean() < 1.5


@pytest.mark.parametrize("aspect", ["9:16", "1:1", "21:9"])
@pytest.mark.parametrize(("across", "down"), [(0, 46), (80, 0), (218, 0), (80, 40)])
def test_the_window_stays_between_black_bars(across, down, aspect):
    image = np.zeros((360, 640, 3), np.uint8)
    image[down : 360 - down, across : 640 - across] = scene(size=(640 - 2 * across, 360 - 2 * down)) // 2 + 60
    for frame, window in film([across + 15] * 3, [image] * 3, aspect=aspect):
        assert frame.image.min() >= 50
        assert across <= window.x <= across + 15
        assert down <= window.y <= 360 - down - window.h
    assert film([across + 15], [image], aspect=aspect, keep_bars=True)[0].frame.image.min() == 0

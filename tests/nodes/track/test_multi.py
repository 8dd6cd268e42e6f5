import numpy as np
import pytest

from engine import EngineError, Frame
from engine.testing import Harness
from nodes import MultiTracker
from nodes.messages import Box, Detection
from nodes.track.history import Origin
from nodes.track.multi.matching import _match_values, median
from nodes.track.multi.tracker import MultiObjectTracker
from nodes.track.settings.multi import Association, MultiSettings
from tests.nodes.detect.models import red_square


def person(x, y=100, score=0.9, label="person"):
    return Detection(Box(x, y, 40, 100), score, label)


def follow(frames, rate=30, **params):
    tracker = MultiTracker(**params)
    return [tracker(found, time=number / rate) for number, found in enumerate(frames)]


def ids_in(results):
    return {track.id for tracks in results for track in tracks}


@pytest.mark.parametrize("rate", [1, 5, 30, 60])
def test_ids_and_velocities_hold_at_any_frame_rate(rate):
    """At one frame a second, no box overlaps its last."""
    results = follow([[person(80 * n / rate), person(900 - 60 * n / rate, 400)] for n in range(6 * rate)], rate)
    assert ids_in(results) == {1, 2}
    assert [(track.vx, track.w, track.h) for track in results[-1]] == [
        pytest.approx((80, 40, 100), abs=4),
        pytest.approx((-60, 40, 100), abs=4),
    ]


def test_two_that_pass_each_other_keep_their_ids():
    frames = [[person(3 * n), *([] if 45 < n < 55 else [person(300 - 3 * n, 95)])] for n in range(100)]
    results = follow(frames)
    assert [track.state for track in results[50]] == ["tracking", "coasting"]
    assert [(track.id, round(track.x, -1)) for track in results[-1]] == [(1, 300), (2, 0)]


def test_weak_detections_keep_a_track_but_begin_none():
    results = follow([[person(2 * n, score=0.9 if n < 10 else 0.2), person(500, score=0.2)] for n in range(90)])
    assert ids_in(results) == {1} and {tracks[0].state for tracks in results} == {"tracking"}


def test_a_box_that_shows_once_gets_no_id_and_one_that_stays_does():
    results = follow(
        [[person(0), *[person(300, score=0.6)] * (n == 5), *[person(600, score=0.6)] * (n > 5)] for n in range(60)]
    )
    assert ids_in(results) == {1, 2} and results[-1][1].x == 600


def test_a_hidden_object_is_forgotten_after_coast():
    results = follow([[person(5 * n)] * (not 10 <= n < 50) for n in range(55)], coast=1)
    assert (len(results[38]), len(results[42]), ids_in(results[50:])) == (1, 0, {2})


def test_the_label_is_steady_but_a_wrong_first_one_does_not_stick():
    labels = ["person", *["car"] * 10, "truck", "car", "truck", "truck", "car"]
    results = follow([[person(0, label=label)] for label in labels])
    assert ids_in(results) == {1} and {tracks[0].label for tracks in results[2:]} == {"car"}


def test_each_tracker_numbers_its_own():
    first = MultiTracker()
    first([person(0), person(200)])
    assert MultiTracker()([person(0)])[0].id == 1
    assert [track.id for track in first([person(0), person(200), person(400)])] == [1, 2, 3]


def test_a_thousand_objects_and_boxes_that_are_none():
    crowd = [person(60 * (n % 40), 120 * (n // 40)) for n in range(1000)]
    broken = [Detection(Box(np.nan, 0, 9, 9)), Detection(Box(0, 0, 0, 9)), person(9000, score=np.nan)]
    assert ids_in(follow([crowd + broken] * 3)) == set(range(1, 1001))
    with pytest.raises(EngineError, match="over 5,000 detections"):
        follow([crowd * 6])


def square_at(x):
    return [Detection(Box(x, 100, 60, 60), 0.9, "box")]


def test_between_detections_a_box_follows_the_picture_round_a_turn():
    tracker = MultiTracker()
    xs = [*range(100, 160, 4), *range(160, 100, -4)]
    for number, x in enumerate(xs):
        (track,) = tracker(None if number else square_at(x), red_square(x))
        assert (track.state, track.x) == ("tracking", pytest.approx(x, abs=3))
    assert track.vx < -50


def test_the_cameras_movement_is_no_velocity():
    scene = red_square(400, size=(1000, 360))
    tracker = MultiTracker()
    for number in range(30):
        (track,) = tracker(None if number % 10 else square_at(400 - 6 * number), scene[:, 6 * number :][:, :640])
    assert (track.x, track.vx) == (pytest.approx(400 - 6 * 29, abs=3), pytest.approx(0, abs=15))


@pytest.mark.parametrize("lateness", [4, 20])
def test_a_late_detection_is_brought_forward(lateness):
    frames = [Frame(red_square(100 + 3 * number), number, number / 30) for number in range(lateness + 1)]
    with Harness(MultiTracker, unaligned=["detections"]) as tracker:
        for frame in frames[:-1]:
            assert tracker.step(frame=frame) == ()
        (track,) = tracker.step({"detections": frames[0].stamp}, detections=square_at(100), frame=frames[-1])
    assert track.x == pytest.approx(100 + 3 * lateness, abs=3)


def test_colours_say_which_of_two_came_back():
    def picture(*things):
        image = np.full((360, 640, 3), 128, np.uint8)
        for x, colour in things:
            image[100:200, x : x + 40] = colour
        return [person(x) for x, _ in things], image

    tracker = MultiTracker()
    red = (30, 30, 220)
    blue = (220, 60, 30)
    for things in [[(300, red)]] * 5 + [[]] * 20 + [[(290, blue), (325, red)]]:
        tracks = tracker(*picture(*things))
    assert [(track.id, round(track.x, -1)) for track in tracks] == [(1, 320), (2, 290)]


@pytest.mark.parametrize("count", range(1, 16))
def test_the_median_is_numpys(count):
    values = np.random.default_rng(count).normal(size=count)
    assert median(values.copy()) == np.median(values)


def test_other_tuning_takes_effect_without_recompiling():
    def ids_after_a_sidestep(settings):
        tracker = MultiObjectTracker(settings)
        for number, left in enumerate([0, 0, 0, 0, 0, 16, 16, 16]):
            tracks = tracker.update(Origin(number, number / 30), None, [Detection(Box(left, 10, 40, 80))])
        return [track.id for track in tracks if track.state == "tracking"]

    assert ids_after_a_sidestep(MultiSettings()) == [1]
    assert ids_after_a_sidestep(MultiSettings(association=Association(strong_min_affinity=0.9))) == [2]
    assert len(_match_values.signatures) == 1

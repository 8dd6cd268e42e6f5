"""The object tracker on rendered scenes."""

from collections.abc import Iterable

import cv2
import numpy as np
import pytest

from nodes.messages import Box, Detection
from nodes.track.cues.cue import Cue
from nodes.track.estimate import Estimate
from nodes.track.object.tracker import ObjectTracker
from nodes.track.settings import ObjectSettings

SETTINGS = ObjectSettings(coast=0.3)
STEP = 1 / 30


def texture(seed: int, size: tuple[int, int], grain: int, low, high) -> np.ndarray:
    blocks = np.random.default_rng(seed).uniform(low, high, (size[1] // grain, size[0] // grain, 3))
    return cv2.resize(blocks.astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)


BACKGROUND = texture(0, (320, 240), 8, (70, 80, 60), (160, 170, 140))
THING = texture(1, (60, 60), 12, (0, 0, 90), (140, 110, 255))


def render(*boxes: Box) -> np.ndarray:
    image = BACKGROUND.copy()
    for x, y, w, h in boxes:
        placing = np.array([[w / 60, 0, x], [0, h / 60, y]])
        cv2.warpAffine(THING, placing, (320, 240), image, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)
    return image


def overlap(a: Box | None, b: Box) -> float:
    return a.iou(b) if a else 0


def start(box: Box, *cues: Cue) -> ObjectTracker:
    return ObjectTracker(SETTINGS, np.random.default_rng(0), box, cues)


def follow(tracker: ObjectTracker, images: Iterable[np.ndarray]) -> list[Estimate]:
    return [tracker.update(image, None, STEP)[0] for image in images]


def worst(estimates: list[Estimate], path: list[Box]) -> float:
    return min(overlap(estimate.box, box) for estimate, box in zip(estimates, path, strict=True))


WALK = [Box(20 + 4 * frame, 100, 36, 44) for frame in range(60)]


def test_reports_the_given_box_then_follows_it_the_same_way_each_time():
    first, second = (follow(start(WALK[0]), map(render, WALK)) for _ in range(2))
    assert first[0].box == WALK[0]
    assert worst(first, WALK) > 0.8
    assert first[-1].velocity == pytest.approx((120, 0), abs=20)
    assert first[-1].confidence > 0.9
    assert [estimate.box for estimate in first] == [estimate.box for estimate in second]


def test_is_not_sure_while_hidden_and_picks_up_behind_the_wall():
    images = [render(box) for box in WALK]
    for image in images:
        image[:, 110:180] = 90
    found = follow(start(WALK[0]), images)
    assert all(estimate.confidence < 0.5 for estimate in found[24:31])
    assert worst(found[48:], WALK[48:]) > 0.65


def test_coasts_is_lost_learns_nothing_and_finds_it_again_elsewhere():
    tracker = start(WALK[0])
    back = Box(250, 20, 36, 44)
    follow(tracker, map(render, WALK[:15]))
    before = tracker.model()
    away = follow(tracker, [render()] * 60)
    assert away[0].state == "coasting"
    assert all(estimate.state == "lost" and estimate.box is None for estimate in away[10:])
    assert all(np.array_equal(array, before[name]) for name, array in tracker.model().items())
    assert overlap(follow(tracker, [render(back)] * 10)[-1].box, back) > 0.7


def test_leaves_the_picture_and_returns():
    path = [Box(380 - 6 * abs(frame - 30), 100, 36, 44) for frame in range(61)]
    found = follow(start(path[0]), map(render, path))
    assert found[30].state == "lost"
    assert worst(found[55:], path[55:]) > 0.65


def test_keeps_to_its_own_when_a_look_alike_crosses():
    images = (render(Box(276 - box.x, 118, 36, 44), box) for box in WALK)
    assert worst(follow(start(WALK[0]), images), WALK) > 0.65


def test_holds_as_the_light_falls_by_half():
    gains = np.interp(range(60), (20, 26), (1, 0.5))
    images = (cv2.convertScaleAbs(render(box), alpha=gain) for box, gain in zip(WALK, gains, strict=True))
    assert worst(follow(start(WALK[0]), images), WALK) > 0.7


@pytest.mark.parametrize(("wider", "taller"), [(2, 2), (0.6, 0.6), (1.6, 1)])
def test_follows_size_and_proportions(wider, taller):
    path = [Box(100 + frame, 80, 40 * wider ** (frame / 60), 40 * taller ** (frame / 60)) for frame in range(61)]
    assert worst(follow(start(path[0]), map(render, path)), path) > 0.75


def test_dropped_frames_and_a_long_gap():
    tracker = start(WALK[0])
    frames = [0, 1, 2, 3, 7, 8, 14, 15, 17, 27, 28, 40]
    for frame, gap in zip(frames, np.diff(frames, prepend=-1), strict=True):
        assert overlap(tracker.update(render(WALK[frame]), None, gap * STEP)[0].box, WALK[frame]) > 0.7
    tracker.update(render(WALK[0]), None, 3600.0)
    assert overlap(follow(tracker, [render(WALK[0])] * 10)[-1].box, WALK[0]) > 0.7


def test_keeps_the_target_when_the_frame_size_changes():
    tracker = start(WALK[0])
    follow(tracker, map(render, WALK[:10]))
    found = follow(tracker, (cv2.resize(render(box), None, fx=4, fy=4) for box in WALK[10:20]))
    assert worst(found, [Box(*(4 * value for value in box)) for box in WALK[10:20]]) > 0.7


@pytest.mark.parametrize("first", [Box(50, 50, 6, 6), Box(-12, -10, 40, 40)])
def test_tiny_and_partly_outside_boxes(first):
    path = [Box(first.x + frame, first.y + frame, first.w, first.h) for frame in range(25)]
    assert worst(follow(start(first), map(render, path)), path) > 0.5


@pytest.mark.parametrize("box", [Box(10, 10, 20, 20), Box(0, 0, 64, 48), Box(5, 5, 0.5, 40), Box(60, 44, 500, 500)])
def test_a_flat_picture_gives_finite_results(box):
    for estimate in follow(start(box), [np.zeros((48, 64, 3), np.uint8)] * 15):
        assert np.isfinite([*(estimate.box or ()), *estimate.velocity, estimate.confidence]).all()


def restarted(*cues: Cue) -> ObjectTracker:
    tracker = start(WALK[0])
    follow(tracker, map(render, WALK[:15]))
    return ObjectTracker.from_model(SETTINGS, np.random.default_rng(1), tracker.model(), cues)


def test_starts_lost_from_a_model_and_finds_the_object():
    tracker = restarted()
    there = Box(230, 170, 45, 55)
    assert {estimate.state for estimate in follow(tracker, [render()] * 20)} == {"lost"}
    assert overlap(follow(tracker, [render(there)] * 25)[-1].box, there) > 0.7


def test_refuses_a_damaged_model():
    model = restarted().model() | {"shape_weights": np.zeros(3)}
    with pytest.raises(ValueError, match="shape_weights"):
        ObjectTracker.from_model(SETTINGS, np.random.default_rng(0), model)


@pytest.mark.parametrize("chosen", [0, 1])
def test_a_detection_or_a_users_cue_decides_between_twins(chosen):
    twins = Box(30, 30, 36, 44), Box(240, 170, 36, 44)

    class Side(Cue):
        def score(self, circles):
            return np.where((circles[:, 0] > 160) == chosen, 0.0, -30.0)

    assert overlap(follow(restarted(Side()), [render(*twins)] * 10)[-1].box, twins[chosen]) > 0.7
    detected = restarted().update(render(*twins), None, STEP, [Detection(twins[chosen])])
    assert overlap(detected[0].box, twins[chosen]) > 0.7

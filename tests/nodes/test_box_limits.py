"""Boxes that a user gives, far too large or merely large."""

import math

import pytest

from engine import EngineError
from engine.testing import Harness, frames
from nodes import ParticleFilter, Shots
from nodes.messages import Box, Detection, MarkHoop, Select
from tests.nodes.detect.models import red_square

FRAMES = frames([red_square(40 + number) for number in range(3)])
ABSURD = [
    (Box(0, 0, 1e9, 1e9), "over 4 times as wide or as tall as the 640x360 picture"),
    (Box(-1e9, 100, 2e9, 20), "over 4 times as wide"),
    (Box(10, 10, 20, 1e300), "over 4 times as wide"),
    (Box(math.nan, 10, 20, 20), "finite"),
    (Box(10, 10, math.inf, 20), "finite"),
]


@pytest.mark.parametrize(("box", "cause"), ABSURD)
def test_as_a_parameter_it_is_refused(box, cause):
    with pytest.raises(EngineError, match=cause), Harness(ParticleFilter, box=tuple(box)) as tracker:
        tracker.step(frame=FRAMES[0])
    with pytest.raises(EngineError, match=cause), Harness(Shots, hoop=tuple(box)) as shots:
        shots.step(frame=FRAMES[0], tracks=())


@pytest.mark.parametrize(("box", "cause"), ABSURD)
@pytest.mark.parametrize(
    ("kind", "message", "more"),
    [(ParticleFilter, Select, {}), (Shots, MarkHoop, {"tracks": ()})],
    ids=["select", "hoop"],
)
def test_as_a_message_it_is_ignored_before_the_first_frame_and_after(kind, message, more, box, cause, caplog):
    with Harness(kind) as node:
        for frame in FRAMES[:2]:
            node.control(message(box))
            node.step(frame=frame, **more)
    assert [cause in said for said in caplog.messages] == [True, True]


def test_as_a_detection_it_is_passed_over():
    with Harness(ParticleFilter, method="object", box=(40, 100, 60, 60)) as tracker:
        for frame in FRAMES:
            track = tracker.step(frame=frame, detections=(Detection(Box(0, 0, 1e300, 1e300), 0.9),)).track
    assert track.box.centre == pytest.approx((72, 130), abs=5)


@pytest.mark.parametrize(("hoop", "is_doubted"), [((300, 123, 260, 70), False), ((20, 30, 600, 200), True)])
def test_a_hoop_may_fill_the_picture(hoop, is_doubted, caplog):
    with Harness(Shots, hoop=hoop) as shots:
        board = shots.step(frame=FRAMES[0], tracks=()).board
    assert board.hoop.w == pytest.approx(hoop[2], rel=0.01)
    assert ("not two corners" in caplog.text) == is_doubted

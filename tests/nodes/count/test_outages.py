"""The counter through a restart, and through seconds in which no frames came."""

import random
from dataclasses import replace

import pytest

from engine import Frame
from engine.frame import Stamp
from engine.testing import Harness
from nodes import Counter, MultiTracker
from nodes.messages import Box, Detection
from tests.nodes.count.test_counter import MIDDLE, SIZE, at, band
from tests.nodes.detect.models import red_square

PLACES = MIDDLE | {"zones": {"a": band(300, 800)}}


def play(harness, frames, start):
    """The events and the last totals, for lists of tracks at 10 frames a second."""
    events = []
    for number, tracks in enumerate(frames):
        time = start + number / 10
        counted = harness.run({"tracks": tuple(tracks)}, Stamp(round(10 * time), time, 0.0, *SIZE))
        events += counted.events
    return [event.event for event in events], counted.totals


def around_an_outage(folder, before, seconds, after, restarts):
    with Harness(Counter, folder=folder, live=True, **PLACES) as counter:
        play(counter, before, 0)
        if not restarts:
            return play(counter, after, len(before) / 10 + seconds)[0]
    with Harness(Counter, folder=folder, live=True, restarted=True, **PLACES) as counter:
        return play(counter, after, len(before) / 10 + seconds)[0]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(
    ("before", "seconds", "after", "expected"),
    [
        (at(400), 2, at(400, number=101), []),
        (at(400), 30, at(400, number=101), []),
        (at(400), 600, at(400, number=101), ["exit", "enter"]),
        (at(400), 2, at(400, number=101, label="dog"), ["enter", "exit"]),
        (at(400), 2, at(100, 50, number=101), ["exit"]),
        (replace(at(400), vx=100.0), 2, at(610, number=101), ["right"]),
        (at(420), 2, at(580, number=101), []),
    ],
    ids=["stays", "stays long", "too long to tell", "another kind", "left", "walks on", "perhaps another"],
)
def test_an_outage_makes_no_event_of_its_own(tmp_path, restarts, before, seconds, after, expected):
    assert around_an_outage(tmp_path, [[before]] * 5, seconds, [[after]] * 50, restarts) == expected


def test_a_faint_object_has_time_to_be_found_again(tmp_path):
    assert not around_an_outage(tmp_path, [[at(400)]] * 5, 2, [[]] * 20 + [[at(400, number=101)]] * 30, True)


@pytest.mark.parametrize("seed", range(5))
def test_a_restart_between_any_two_frames_changes_no_event_and_no_total(tmp_path, seed):
    draw = random.Random(seed)
    walkers = [(draw.uniform(100, 900), draw.uniform(-25, 25)) for _ in range(6)]
    frames = [
        [at(x + speed * step, 150 * number, number) for number, (x, speed) in enumerate(walkers, 1)]
        for step in range(40)
    ]
    with Harness(Counter, live=True, **PLACES) as counter:
        whole = play(counter, frames, 0)
    events = []
    for step, tracks in enumerate(frames):
        with Harness(Counter, folder=tmp_path, live=True, restarted=step > 0, **PLACES) as restarted:
            found, totals = play(restarted, [tracks], step / 10)
        events += found
    assert whole[0] and (events, totals) == whole
    assert restarted.finding == counter.finding


@pytest.mark.parametrize(("times", "blames"), [([0, 0.1, 15], False), ([step / 2 for step in range(12)], True)])
def test_only_a_slow_model_is_blamed_for_late_detections(caplog, times, blames):
    frames = [Frame(red_square(100), index, time) for index, time in enumerate(times)]
    with Harness(MultiTracker, live=True, unaligned=["detections"]) as tracker:
        for frame in frames[:-1]:
            tracker.step(frame=frame)
        stale = (Detection(Box(100, 100, 60, 60), 0.9),)
        assert not tracker.step({"detections": frames[1].stamp}, frame=frames[-1], detections=stale)
    assert ("quicker model" in caplog.text) == blames

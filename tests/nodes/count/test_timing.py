"""When a zone's events fire: `at_once`, `dwell` and `cooldown`, and their clock time."""

from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import EngineError, Frame
from engine.testing import Harness
from nodes import Counter
from tests.nodes.count.test_counter import at, band, events, kinds

ZONE = {"zones": {"a": band(500, 800)}}
OUTSIDE = [400] * 15


def visit(frames):
    return [600] * frames + OUTSIDE


@pytest.mark.parametrize("speed", [1, 3, 20])
def test_at_once_fires_in_the_first_frame_inside(speed):
    path = [500.5 + speed * step for step in range(-5, 14)]
    assert events(path, at_once=True, **ZONE)[0].frame == 5
    assert events(path, **ZONE)[0].frame > 5


def test_at_once_fires_only_once_for_jitter_on_the_border():
    assert kinds([450, 450, *[498, 502] * 50, *OUTSIDE], at_once=True, **ZONE) == ["enter", "exit"]


def test_a_dwell_leaves_out_a_short_visit_and_fires_when_a_long_one_reaches_it():
    enter, leave = events(OUTSIDE + visit(20) + visit(60), dwell=1, **ZONE)
    assert (enter.event, enter.frame) == ("enter", 50 + 30)
    assert (leave.event, leave.seconds) == ("exit", pytest.approx(2, abs=0.05))


def test_a_dwell_by_name_leaves_other_zones_alone():
    zones = {"a": band(500, 800), "b": band(500, 900)}
    assert {event.place for event in events(OUTSIDE + visit(20), zones=zones, dwell={"a": 1})} == {"b"}


def test_a_cooldown_leaves_out_a_quick_return_and_delays_one_that_stays():
    found = events(OUTSIDE + visit(5) + visit(5) + visit(90), at_once=True, cooldown=3, **ZONE)
    assert [event.event for event in found] == ["enter", "exit"] * 2
    assert [event.frame for event in found[::2]] == [15, 15 + 90]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 50), max_size=5), st.booleans(), st.floats(0, 1), st.floats(0, 3))
def test_entries_and_exits_pair_up_and_keep_to_both_times(stays, at_once, dwell, cooldown):
    path = OUTSIDE + [x for stay in stays for x in visit(stay)]
    found = events(path, at_once=at_once, dwell=dwell, cooldown=cooldown, **ZONE)
    assert [event.event for event in found] == ["enter", "exit"] * (len(found) // 2)
    assert all(np.diff([event.time for event in found[::2]]) >= cooldown - 1e-5)
    assert all(event.seconds >= dwell - 1e-3 for event in found[1::2])


def test_a_misspelt_zone_is_refused():
    with pytest.raises(EngineError, match=r"'tll', which is no zone.*till"):
        Counter(zones={"till": band(500, 800)}, dwell={"tll": 2})


@pytest.mark.parametrize("live", [True, False])
def test_only_a_live_event_has_a_clock(live):
    frame = Frame(np.zeros((1000, 1000, 3), np.uint8), 0, 0.0, 1_700_000_000.25)
    with Harness(Counter, live=live, at_once=True, **ZONE) as harness:
        (event,) = harness.step(tracks=(at(600),), frame=frame).events
    assert (event.clock and datetime.fromisoformat(event.clock).timestamp()) == (frame.captured if live else None)
    assert not live or datetime.fromisoformat(event.clock).tzinfo

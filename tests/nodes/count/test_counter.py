"""Many of these are faults that users of other counters have reported."""

import gc
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Refused
from nodes import Counter, MultiTracker
from nodes.count.geometry import crossings, depth
from nodes.messages import Box, Detection, Track

SIZE = (1000, 1000)
MIDDLE = {"lines": {"middle": [(0.5, 0), (0.5, 1)]}}


def band(left, right):
    return [(left / 1000, 0.1), (right / 1000, 0.1), (right / 1000, 0.9), (left / 1000, 0.9)]


def at(x, y=500, number=1, w=40, h=100, state="tracking", label="person"):
    return Track(0, 0.0, state, x - w / 2, y - h / 2, w, h, 0.9, 0.0, 0.0, number, label)


def events(frames, rate=30, size=SIZE, **params):
    """What is counted, once every object has been gone for two seconds. A frame is an x, a track or several."""
    counter = Counter(**params)
    found = []
    for number, item in enumerate([*frames, *[()] * (2 * rate)]):
        tracks = item if isinstance(item, tuple) else (item if isinstance(item, Track) else at(item),)
        found += counter(tracks, time=number / rate, size=size).events
    return found


def kinds(*arguments, **params):
    return [event.event for event in events(*arguments, **params)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_crossing_is_named_by_its_direction_however_the_line_was_drawn(order):
    there_and_back = [*range(400, 600, 10), *range(600, 400, -10)]
    assert kinds(there_and_back, lines={"a": [(0.5, 0), (0.5, 1)][::order]}) == ["right", "left"]
    assert kinds([at(500, y) for y in there_and_back], lines={"a": [(0, 0.5), (1, 0.5)][::order]}) == ["down", "up"]


def test_a_line_ends_where_it_ends():
    assert not kinds([at(x, 800) for x in range(400, 600, 10)], lines={"a": [(0.5, 0), (0.5, 0.6)]})


@pytest.mark.parametrize("width", [8, 40])
def test_jitter_on_a_line_or_a_border_counts_nothing(width):
    path = [at(x, w=width) for x in (450, 450, *[498, 502] * 50, 450, 450)]
    assert not kinds(path, **MIDDLE) and not kinds(path, zones={"a": band(500, 800)})
    assert kinds([*path[:-2], at(550), at(550)], **MIDDLE) == ["right"]


def test_one_stray_box_invents_nothing():
    path = [450] * 3 + [550] + [450] * 3
    assert not kinds(path, **MIDDLE)
    assert not kinds(path, zones={"wide": band(500, 800), "thin": band(490, 510)})


@pytest.mark.parametrize("number", [-1, None])
def test_objects_without_an_id_are_not_one_object(number):
    assert not kinds([at(x, number=number) for x in [450, 450, 550, 550] * 5], **MIDDLE)


def test_a_line_at_the_pictures_edge_counts_a_tall_box():
    edge = {"lines": {"top": [(0, 0.01), (1, 0.01)]}}
    assert kinds([at(500, top + 50) for top in (*range(60, -1, -10), 0)], **edge) == ["up"]
    clipped = [at(500, bottom / 2, h=bottom) for bottom in range(20, 101, 20)]
    assert kinds([*clipped, *(at(500, y) for y in range(60, 120, 10))], **edge) == ["down"]


def test_a_box_over_two_zones_is_in_one():
    found = events([at(480, w=200)] * 5, zones={"a": band(300, 490), "b": band(510, 700)})
    assert [(event.place, event.event) for event in found] == [("a", "enter"), ("a", "exit")]


def test_a_new_id_just_past_the_line_is_the_same_object():
    assert kinds([460, 475, 490, *(at(x, number=2) for x in (505, 520, 535))], **MIDDLE) == ["right"]
    assert not kinds([460, 475, 490, *(at(x, 900, number=2) for x in (505, 520, 535))], **MIDDLE)
    assert not kinds([at(490), *[(at(490), at(530, number=2))] * 5], **MIDDLE)


def test_one_who_comes_in_where_another_went_out_is_counted():
    leaving = [replace(at(x), vx=300.0) for x in range(940, 990, 10)]
    assert kinds([*leaving, *(at(x, number=2) for x in range(980, 900, -10))]).count("enter") == 2


@pytest.mark.parametrize("start", range(300, 360, 7))
def test_a_fast_object_cannot_skip_a_thin_zone(start):
    assert kinds(range(start, 800, 60), zones={"a": band(490, 510)}) == ["enter", "exit"]


def test_a_prediction_crosses_nothing():
    assert not kinds([450, 470, *(at(x, state="coasting") for x in range(490, 600, 20))], **MIDDLE)


def test_one_frame_a_second_needs_no_second_sighting():
    assert kinds([300, 700, 300], rate=1, **MIDDLE) == ["right", "left"]


def test_occupancy_and_time_spent_go_by_label():
    counter = Counter(zones={"a": band(400, 800)})
    for number in range(61):
        tracks = (at(600), at(600 if 15 <= number < 45 else 100, 200, 2, label="dog"))
        counted = counter(tracks, size=SIZE)
        if number == 30:
            assert [(each.label, each.count) for each in counted.totals[0].occupancy] == [("person", 1), ("dog", 1)]
        if number == 46:
            assert [(event.event, event.id, event.seconds) for event in counted.events] == [("exit", 2, 1.0)]
    assert [(each.count, each.seconds) for each in counted.totals[0].occupancy] == [(1, 2.0), (0, 1.0)]


def test_a_change_of_label_is_an_event():
    found = events([at(600)] * 5 + [at(600, label="dog")] * 5, zones={"a": band(400, 800)})
    assert [(event.event, event.label) for event in found] == [
        ("enter", "person"),
        ("relabel", "dog"),
        ("exit", "dog"),
    ]


@pytest.mark.parametrize("dip", [0.2, None])
def test_a_parked_car_enters_once_though_its_score_dips(dip):
    tracker = MultiTracker()
    scores = [0.9] * 300 + [dip] * 200 + [0.9] * 30
    frames = [tracker([Detection(Box(550, 450, 120, 80), score, "car")] if score else []) for score in scores]
    assert kinds(frames, zones={"a": band(400, 800)}) == ["enter", "exit"]


def test_places_follow_a_change_of_resolution():
    counter = Counter(zones={"a": band(400, 800)}, **MIDDLE)
    found = []
    for width, height in [(1280, 720)] * 5 + [(2688, 1520)] * 5:
        found += counter((at(0.45 * width, height / 2),), size=(width, height)).events
    assert [event.event for event in found] == ["enter"]


def test_with_no_place_whatever_comes_into_the_picture_is_counted():
    assert [(event.place, event.event) for event in events([at(5, 990)] * 3)] == [
        ("picture", "enter"),
        ("picture", "exit"),
    ]


def test_memory_is_flat_over_100_000_ids():
    tracker = MultiTracker(coast=0.1)
    counter = Counter()
    sizes = []
    entered = 0
    for wave in range(1000):
        boxes = [Detection(Box(99 * (at % 10) + 30 * (wave % 3), 99 * (at // 10), 5, 5)) for at in range(100)]
        for moment, found in (0, boxes), (0.03, boxes), (0.5, []), (2, []):
            time = 2.1 * wave + moment
            counted = counter(tracker(found, time=time), time=time, size=SIZE)
            entered += sum(event.event == "enter" for event in counted.events)
        if wave == 900:
            tracemalloc.start()
        if wave in (910, 999):
            gc.collect()
            sys._clear_type_cache()  # It holds up to 4,096 of the attribute names that Numba looks up.
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    # Keeping even one number for each of the last 9,000 ids would take 72 kB.
    assert entered == 100_000 and sizes[1] - sizes[0] < 30_000


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"lines": {"a": [(640, 0), (640, 720)]}}, "fractions of the picture"),
        ({"lines": {"a": [(0.5, 0.5)]}}, "two different ends"),
        ({"zones": {"a": [(0, 0), (1, 1)]}}, "three or more corners"),
        ({"zones": {"a": [(0, 0), (1, 1), (1, 0), (0, 1)]}}, "crosses itself"),
        ({"zones": {"middle": band(0, 9)}, **MIDDLE}, "names both"),
    ],
)
def test_a_wrong_place_is_refused(params, message):
    with pytest.raises(Refused, match=message):
        Counter(**params)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8)), min_size=2, max_size=8))
def test_a_walk_that_starts_and_ends_outside_crosses_a_ring_as_often_in_as_out(path):
    """Whole numbers put many steps exactly on sides and corners."""
    ring = np.array([(2, 2), (6, 2), (4, 4), (6, 6), (2, 6), (2, 2)], float)
    walk = np.array([(-1, -1), *path, (9, 9)], float)
    assert depth(ring, 3.0, 4.0) > 0 > depth(ring, 5.0, 4.0)
    assert sum(crossings(ring, *walk[step], *walk[step + 1]) for step in range(len(walk) - 1)) == 0


def test_places_can_be_redrawn_without_a_false_crossing_or_unbalanced_totals():
    counter = Counter(**MIDDLE, zones={"kept": band(100, 900), "moved": band(100, 900)})
    found = []
    for number, x in enumerate([*range(400, 600, 10), *[600] * 10, *range(600, 800, 10)]):
        if number == 25:
            counter.lines = {"middle": [(0.7, 0), (0.7, 1)]}
            counter.zones = counter.zones | {"moved": band(0, 100)}
        counted = counter((at(x),), time=number / 30, size=SIZE)
        found += counted.events
    crossings = [("middle", "right"), ("moved", "exit"), ("middle", "right")]
    assert [(event.place, event.event) for event in found] == [("kept", "enter"), ("moved", "enter"), *crossings]
    assert [total.count for total in counted.totals[0].totals] == [2]

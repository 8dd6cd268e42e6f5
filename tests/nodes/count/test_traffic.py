"""The tracker and the counter together, on objects that are quick, cut off, hidden or mislabelled."""

import pytest

from nodes import Counter, MultiTracker
from nodes.messages import Box, Detection
from tests.nodes.count.test_counter import MIDDLE, SIZE, at, band, kinds
from tests.nodes.count.traffic import GATE, count, passing


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize(("size", "speed", "start"), [((160, 90), 8, -96), ((160, 90), 8, -120), ((100, 160), 5, -160)])
def test_a_car_that_the_edges_cut_enters_once(way, size, speed, start):
    events, _ = count(Counter(), passing([(240, y) for y in range(start, 360, speed)][::way], size))
    assert [event.event for event in events].count("enter") == 1


@pytest.mark.parametrize("score", [0.45, 0.55])
@pytest.mark.parametrize("start", [640, 700, 760])
def test_a_quick_faint_car_is_counted_from_where_it_was_first_seen(start, score):
    events, _ = count(Counter(lines=GATE), passing([(x, 140) for x in range(start, -100, -30)], (100, 56), score))
    assert [event.event for event in events] == ["left"]


@pytest.mark.parametrize(("speed", "seconds"), [(2, 1.5), (4, 1.5), (3, 2.5)])
def test_someone_who_is_hidden_at_the_line_is_counted(speed, seconds):
    half = round(15 * seconds * speed) + 10
    scene = passing([(x, 140) for x in range(60, 560, speed)], (40, 100), wall=(320 - half, 320 + half))
    assert [event.event for event in count(Counter(lines=GATE), scene)[0]] == ["right"]


def test_one_who_stands_and_vanishes_is_not_whoever_appears_across_the_line():
    assert not kinds([460] * 30 + [()] * 45 + [at(540, number=2)] * 10, **MIDDLE)


@pytest.mark.parametrize("places", [{}, {"lines": GATE}], ids=["zone", "line"])
def test_a_first_wrong_label_is_put_right_in_the_totals(places):
    path = [(x, 140) for x in range(230, 440, 4)]
    scene = passing(path, (120, 66), label=lambda frame: "skateboard" if frame < 12 else "car")
    events, [place] = count(Counter(**places), scene)
    assert [(event.event, event.label) for event in events][1:] == [("relabel", "car")]
    assert [(total.label, total.count) for total in place.totals if total.label != "bench"] == [("car", 1)]
    assert not any(each.seconds or each.count for each in place.occupancy if each.label == "skateboard")


@pytest.mark.parametrize(("labels", "objects"), [(("car", "truck"), 1), (("person", "motorcycle"), 2)])
def test_two_boxes_on_one_vehicle_are_one_object_but_a_rider_is_not_the_bike(labels, objects):
    found = [Detection(Box(100, 100, 100, 50), 0.8, labels[0]), Detection(Box(95, 85, 115, 70), 0.7, labels[1])]
    tracker = MultiTracker()
    assert len([tracker(found) for _ in range(10)][-1]) == objects


def test_a_margin_of_zero_is_zero():
    path = [499, 499, 501, 501, 501]
    assert (kinds(path, margin=0, **MIDDLE), kinds(path, **MIDDLE)) == (["right"], [])


def test_a_called_counter_goes_by_its_tracks_times_even_when_there_are_none():
    tracker = MultiTracker()
    counter = Counter(zones={"a": band(200, 800)})
    events = []
    for step in range(130):
        found = [Detection(Box(400, 400, 40, 100), 0.9, "person")] if step <= 52 else []
        events += counter(tracker(found, time=step / 10), size=SIZE).events
    assert events[-1].event == "exit"
    assert events[-1].seconds == pytest.approx(5.2, abs=0.35)
    assert events[-1].time == pytest.approx(events[-1].frame / 10)

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.testing import run_node
from nodes.display.plot import MAX_FLIGHTS, PathPlot
from nodes.messages import Track
from nodes.vision.flights import FlightFinder
from nodes.write.flight_writer import FlightWriter
from tests.pipelines import table

RADIUS = 10
GRAVITY = 820


def tracks(centres, rate=30, ids=None):
    return [
        (Track(n, n / rate, "tracking", x - RADIUS, y - RADIUS, 2 * RADIUS, 2 * RADIUS, id=ids[n] if ids else 1),)
        for n, (x, y) in enumerate(centres)
    ]


def thrown(seconds, rate=30, x=100, y=500, across=150):
    """A throw that lands where it started after `seconds`."""
    return [(x + across * t, y - GRAVITY / 2 * t * (seconds - t)) for t in np.arange(0, seconds, 1 / rate)]


def flights_of(frames):
    finder = FlightFinder()
    return [flight for frame in frames for flight in finder.add(frame)] + finder.finish()


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.floats(0.5, 2), min_size=1, max_size=4), st.sampled_from([24, 30, 60]), st.integers(0, 99))
def test_each_bounce_between_rests_is_one_flight_with_its_apex(durations, rate, seed):
    centres = [(100, 500)] * rate
    apexes = []
    for seconds in durations:
        apexes.append((len(centres) / rate + seconds / 2, 500 - GRAVITY * seconds**2 / 8))
        centres += thrown(seconds, rate, x=centres[-1][0])
    centres += [(centres[-1][0], 500)] * rate
    found = flights_of(tracks(centres + np.random.default_rng(seed).normal(0, 0.7, (len(centres), 2)), rate))
    assert [flight.apex.time for flight in found] == pytest.approx([time for time, _ in apexes], abs=0.03)
    assert [flight.apex.y for flight in found] == pytest.approx([height for _, height in apexes], abs=3)
    assert [flight.seconds for flight in found] == pytest.approx(durations, abs=0.15)


def test_a_ball_that_rolls_or_is_carried_has_no_flight():
    assert not flights_of(tracks([(5 * n, 300 + 4 * np.sin(n / 9)) for n in range(400)]))


def test_no_flight_joins_two_ids():
    assert [flight.id for flight in flights_of(tracks(thrown(1), ids=[1] * 15 + [2] * 15))] == [1, 2]


def test_the_table_has_a_header_always_and_the_flight_under_way_at_the_end(tmp_path):
    run_node(FlightWriter, [], folder=tmp_path)
    assert (tmp_path / "flights.csv").read_text().startswith("id,start_frame,start_time,start_x,start_y,apex_frame")
    run_node(FlightWriter, tracks(thrown(1)), folder=tmp_path)
    (row,) = table(tmp_path / "flights.csv")
    assert [float(row[key]) for key in ("start_frame", "apex_frame", "apex_y", "end_frame")] == [0, 15, 397.5, 29]


def test_a_long_plot_shows_the_longest_flights_and_not_the_walk_between():
    plot = PathPlot(640, flights=True)
    image = np.zeros((640, 640, 3), np.uint8)
    centres = [(5 * n, 620) for n in range(120)] + thrown(1) * MAX_FLIGHTS + thrown(0.5, x=400)
    for frame in tracks(centres):
        plot.add(image, frame[0].time, frame)
    picture = plot.render()
    assert picture[395:400, 170:180].any()
    assert not picture[600:640].any()
    assert not picture[:640, 400:].any()

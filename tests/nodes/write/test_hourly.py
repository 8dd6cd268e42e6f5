import time
from datetime import datetime

import pytest

from engine import Refused
from engine.frame import Stamp
from engine.testing import Harness
from nodes.messages import Event, Place
from nodes.write.hourly_writer import HourlyWriter
from tests.pipelines import table

NINE = "2026-03-02T09:00+01:00"
TEN = "2026-03-02T10:00+01:00"


@pytest.fixture(autouse=True)
def in_berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def event(kind="left", label="person", number=1, place="door"):
    return Event(0, 0.0, place, kind, number, label)


def count(folder, *frames, totals=None, restarted=False):
    """A frame is an hour, the minutes since, and its events. Returns the table's rows."""
    with Harness(HourlyWriter, folder=folder, live=True, restarted=restarted) as harness:
        for hour, minutes, *events in frames:
            captured = datetime.fromisoformat(hour).timestamp() + 60 * minutes
            harness.run({"events": tuple(events), "totals": totals}, Stamp(0, 0.0, captured, 8, 8))
    return [tuple(row.values()) for row in table(folder / "hourly.csv")]


def test_each_hour_has_its_totals_and_a_quiet_one_zeros(tmp_path):
    door = Place("door", False, (), kinds=("left", "right"))
    rows = count(tmp_path, (NINE, 1, event(), event(label="dog")), (NINE, 59.9, event()), (TEN, 0), totals=(door,))
    assert rows == [
        (NINE, "door", "left", "dog", "1"),
        (NINE, "door", "left", "person", "2"),
        (NINE, "door", "right", "", "0"),
        (TEN, "door", "left", "", "0"),
        (TEN, "door", "right", "", "0"),
    ]


@pytest.mark.parametrize(("place", "written"), [("door", "door"), ("=1", "'=1"), ('a,"b"\nc', 'a,"b"\nc')])
def test_an_hour_goes_on_after_a_crash_that_left_half_a_row(tmp_path, place, written):
    count(tmp_path, (NINE, 0, event(place=place)), (TEN, 1, event(place=place)))
    with (tmp_path / "hourly.csv").open("a") as file:
        file.write(f"{TEN},till,en")
    rows = count(tmp_path, (TEN, 30, event(place=place)), restarted=True)
    assert rows == [(NINE, written, "left", "person", "1"), (TEN, written, "left", "person", "2")]


@pytest.mark.parametrize(
    ("old", "new"), [(",", ";"), (",", "\t"), ("hour,", "\ufeffhour,"), ("\n", ",note\n"), (",2\n", ",about 2\n")]
)
def test_a_table_that_was_edited_after_a_crash_is_left_as_it_is(tmp_path, old, new):
    count(tmp_path, (NINE, 0, event()), (TEN, 1, event(), event(number=2)))
    path = tmp_path / "hourly.csv"
    edited = path.read_bytes().replace(old.encode(), new.encode())
    path.write_bytes(edited)
    with pytest.raises(Refused, match="was changed since"):
        count(tmp_path, (TEN, 30, event()), restarted=True)
    assert path.read_bytes() == edited


def test_a_new_label_takes_its_objects_counts_along(tmp_path):
    rows = count(tmp_path, (NINE, 1, event(), event(number=2)), (NINE, 2, event("relabel", "dog")))
    assert rows == [(NINE, "door", "left", "dog", "1"), (NINE, "door", "left", "person", "1")]


def test_the_hour_that_repeats_in_autumn_has_rows_of_its_own(tmp_path):
    summer = "2026-10-25T02:00+02:00"
    rows = count(tmp_path, (summer, 30, event()), (summer, 90, event()))
    assert [row[0] for row in rows] == [summer, "2026-10-25T02:00+01:00"]

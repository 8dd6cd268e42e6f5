import pytest

import engine
from engine import Stamp
from engine.runtime.horizon import MAX_BYTES, MAX_FRAMES, Horizon
from tests.pipelines import load, previous, probe, write


@pytest.mark.parametrize(("size", "most"), [((3840, 2160), MAX_BYTES // (3 * 3840 * 2160)), ((8, 8), MAX_FRAMES)])
def test_what_waits_is_bounded_even_if_time_stands_still(size, most):
    horizon = Horizon(60)
    counts = [count for index in range(1000) for _, count in horizon.add(Stamp(index, 0.0, 0.0, *size))]
    assert counts == [most] * (1000 - most)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"ahead": "soon"}, "takes seconds"),
        ({"ahead": -1}, "takes seconds"),
        ({"ahead": 61}, "takes seconds"),
        ({"ahead": True}, "takes seconds"),
        ({"ahead": 1, "take": "latest"}, "cannot look ahead"),
    ],
)
def test_a_wrong_look_ahead_is_refused(tmp_path, given, cause):
    log = probe("Log", {"frame": "source", "other": {"from": "source"} | given})
    with pytest.raises(engine.Refused, match=cause):
        load(write(tmp_path, source=probe("Count"), log=log))


def test_feedback_cannot_wait_for_a_look_ahead(tmp_path):
    nodes = {
        "source": probe("Count"),
        "log": probe("Log", {"frame": "source", "other": previous("later")}),
        "later": probe("Pass", {"frame": engine.ahead("log", 1)}),
    }
    with pytest.raises(engine.Refused, match="'later' looks ahead at 'log', which waits for its results"):
        load(write(tmp_path, **nodes))

"""A user's own output node behind `queue:`."""

import pytest

from engine import EngineError
from tests.pipelines import load, logged, probe, run, summary, write


def run_with(folder, caller, feed="knocker", mode="live", status=0):
    caller["inputs"] = {"message": feed}
    nodes = {"source": probe("Count", count=20, rate=10), "knocker": probe("Knocker", "source", every=4)}
    done = run(write(folder, mode, **nodes, caller={"queue": True} | caller), folder / "out")
    assert done.returncode == status, done.stderr
    return logged(folder / "out", "calls"), summary(folder / "out"), done


@pytest.mark.parametrize("process", [None, "aside"])
def test_a_slow_node_gets_every_event_and_costs_no_frame(tmp_path, process):
    calls, result, _ = run_with(tmp_path, probe("Caller", process=process, seconds=0.6))
    assert calls == [0, 4, 8, 12, 16]
    assert (result["frames"], result["dropped"]) == (20, 0)
    assert result["totals"]["caller"] == {"delivered": 5, "dropped_events": 0, "skipped_states": 0}


def test_a_slow_node_gets_the_newest_state(tmp_path):
    calls, result, _ = run_with(tmp_path, probe("Caller", seconds=0.6), "source")
    assert calls[-1] == 19
    assert result["dropped"] == 0
    assert result["totals"]["caller"]["skipped_states"] == 20 - len(calls) > 10


def test_the_kind_can_be_overridden(tmp_path):
    calls, _, _ = run_with(tmp_path, probe("Caller", seconds=0.15) | {"queue": "event"}, "source")
    assert calls == list(range(20))


def test_an_event_whose_call_raises_is_tried_again(tmp_path):
    calls, _, done = run_with(tmp_path, probe("Caller", failures=3))
    assert calls == [0, 4, 8, 12, 16]
    assert done.stderr.count("the line is busy") == 1


def test_with_on_error_skip_it_is_dropped_and_reported(tmp_path):
    calls, _, done = run_with(tmp_path, probe("Caller", failures=2) | {"on_error": "skip"})
    assert calls == [8, 12, 16]
    assert "2 events could not be delivered" in done.stdout


def test_with_on_error_fail_it_ends_the_run(tmp_path):
    _, _, done = run_with(tmp_path, probe("Caller", failures=1) | {"on_error": "fail"}, status=1)
    assert "the line is busy" in done.stderr


def test_a_lossless_run_waits_for_the_node_as_for_any_other(tmp_path):
    calls, _, _ = run_with(tmp_path, probe("Caller", seconds=0.01), "source", "lossless")
    assert calls == list(range(20))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (probe("Pass", "source") | {"queue": True}, "take: latest"),
        (probe("Caller", {"message": "source"}) | {"queue": "evnt"}, "event"),
    ],
)
def test_a_wrong_queue_is_refused(tmp_path, entry, message):
    with pytest.raises(EngineError, match=message):
        load(write(tmp_path, source=probe("Count"), node=entry))

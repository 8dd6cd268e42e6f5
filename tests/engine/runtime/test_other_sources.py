"""Joining several sources: `take: nearest`, and `take: each`."""

import time

import numpy as np
import pytest

import engine
from engine import Refused, Stamp
from engine.runtime.join import Join
from engine.transport.packets import ALL_LANES, Ticket
from tests import probes
from tests.pipelines import each, latest, lines, load, logged, nearest, probe, run, summary, table, write


def random_times(seed, count, interval):
    return np.cumsum(np.random.default_rng(seed).exponential(interval, count) + 0.002).round(5).tolist()


def rows(node, process=None):
    return {"type": "csv_writer", "inputs": {"message": node}, "params": {"decimals": 6}, "process": process}


@pytest.mark.parametrize(
    ("seed", "interval", "within", "process"),
    [(0, 0.03, 0.02, None), (1, 0.004, 0.5, "far"), (2, 0.2, 0.05, "far"), (3, 0.03, 10, None)],
)
def test_a_lossless_run_joins_the_nearest_value_within_the_tolerance(tmp_path, seed, interval, within, process):
    own = random_times(seed, 120, 0.03)
    other = random_times(seed + 10, round(3 / interval), interval)
    config = write(
        tmp_path,
        a=probe("Jittery", times=own),
        b=probe("Jittery", process=process, times=other),
        sparse=probe("Pass", "b", process, every=11),
        log=probe("Log", {"frame": "a", "other": nearest("sparse", within)}),
    )
    assert run(config, tmp_path / "out").returncode == 0
    distances = np.abs(np.subtract.outer(own, other[::11]))
    expected = [11 * int(row.argmin()) if row.min() <= within else None for row in distances]
    assert logged(tmp_path / "out", key="other") == expected


def test_a_failure_in_the_other_source_ends_a_lossless_run(tmp_path):
    log = probe("Log", {"frame": "a", "other": nearest("broken")})
    config = write(tmp_path, a=probe("Count", count=90), b=probe("Count"), broken=probe("Pass", "b", at=10), log=log)
    done = run(config, tmp_path / "out")
    assert (done.returncode, "'broken' failed at frame 10" in done.stderr) == (1, True)
    # The failure stops the first source too, wherever that is.
    assert logged(tmp_path / "out", key="other") == logged(tmp_path / "out")
    assert len(logged(tmp_path / "out")) <= 10


def live_join(tmp_path, within):
    log = probe("Log", {"frame": "a", "other": nearest("b", within)})
    plan = load(write(tmp_path, "live", a=probe("Count"), b=probe("Count"), log=log))
    return Join(plan.nodes["log"], plan, consumed=None)


def put(join, name, captured, waited=0.0):
    """The frame's own time says nothing of when it was captured. The value is the capture time."""
    join.put(name, Ticket(0, 0, Stamp(0, 0.0, captured, 2, 2), ALL_LANES), captured, time.monotonic() - waited)


def test_a_live_frame_waits_for_a_nearer_value_until_the_tolerance_has_passed(tmp_path):
    join = live_join(tmp_path, within=10)
    put(join, "other", 97)
    put(join, "frame", 100)
    assert not join.is_ready()
    assert 0 < join.seconds_left() <= 10
    put(join, "other", 101)
    assert join.is_ready()
    assert join.take()[1] == {"frame": 100, "other": 101}
    for captured, partner in (104, 101), (120, None):
        put(join, "frame", captured, waited=10)
        assert join.is_ready()
        assert join.take()[1]["other"] == partner


def test_a_live_frame_on_a_slower_path_finds_its_partner_and_old_values_are_dropped(tmp_path):
    join = live_join(tmp_path, within=0.05)
    for tick in range(1000):
        put(join, "other", tick / 10)
    for captured, partner in (90.0, None), (98.52, 98.5):
        put(join, "frame", captured)
        assert join.is_ready()
        assert join.take()[1]["other"] == partner


@pytest.mark.parametrize("process", [None, "far"])
def test_live_cameras_are_paired_by_capture_and_the_run_outlasts_one_of_them(tmp_path, process):
    config = write(
        tmp_path,
        a=probe("Ticker", interval=0.1, seconds=4),
        b=probe("Ticker", process=process, interval=0.07, late=0.15, seconds=2.5),
        pair=probe("Pair", {"frame": "a", "other": nearest("b", 0.6)}),
        rows=rows("pair"),
    )
    assert run(config, tmp_path / "out").returncode == 0
    pairs = table(tmp_path / "out/rows.csv")
    errors = [abs(float(row["captured"]) - float(row["other"])) for row in pairs if row["other"]]
    assert np.median(errors) <= 0.035
    assert not pairs[-1]["other"]
    assert float(pairs[-1]["time"]) == pytest.approx(3.9)


def merging(tmp_path, times, process=None, **params):
    sources = {name: probe("Jittery", process=process and name, times=own) for name, own in times.items()}
    merger = probe("Merger", {name: each(name) for name in times}, **params)
    return write(tmp_path, **sources, merger=merger, rows=rows("merger", process))


@pytest.mark.parametrize("process", [None, "far"])
def test_a_lossless_merge_runs_on_every_value_in_the_order_of_the_common_clock(tmp_path, process):
    times = {"a": random_times(0, 200, 0.03), "b": random_times(1, 30, 0.05), "c": random_times(2, 300, 0.01)}
    offsets = {"b": 9.0, "c": -1.5}
    assert run(merging(tmp_path, times, process, offsets=offsets), tmp_path / "out").returncode == 0
    moments = [(own + offsets.get(name, 0), name, index) for name in times for index, own in enumerate(times[name])]
    found = table(tmp_path / "out/rows.csv")
    assert [(row["input"], int(row["index"])) for row in found] == [moment[1:] for moment in sorted(moments)]
    assert [int(row["frame"]) for row in found] == list(range(530))
    assert [float(row["time"]) for row in found] == pytest.approx([moment[0] for moment in sorted(moments)], abs=1e-5)


def test_a_merge_that_fails_keeps_its_earlier_results(tmp_path):
    times = {"a": random_times(0, 500, 0.03), "b": random_times(1, 500, 0.03)}
    done = run(merging(tmp_path, times, "far", fail_at=25), tmp_path / "out")
    assert (done.returncode, "'merger' failed at frame 25" in done.stderr) == (1, True)
    assert len(table(tmp_path / "out/rows.csv")) == 25


def test_a_live_merge_goes_on_without_a_camera_and_through_a_restart(tmp_path):
    config = write(
        tmp_path,
        a=probe("Ticker", interval=0.05, seconds=0.5),
        b=probe("Ticker", interval=0.04, late=0.1, seconds=8),
        merger=probe("Merger", {"a": each("a"), "b": each("b")}, "far"),
        rows={"type": "jsonl_writer", "inputs": {"message": "merger"}},
        fragile=probe("Pass", "b", "far", at=40, do="die", once=True),
    )
    assert run(config, tmp_path / "out").returncode == 0
    assert summary(tmp_path / "out")["restarts"] == 1
    found = lines(tmp_path / "out/rows.jsonl")
    assert {row["input"] for row in found} == {"a", "b"}
    assert found[-1]["index"] == 199
    assert np.diff([row["frame"] for row in found]).min() > 0
    assert np.diff([row["time"] for row in found]).min() >= 0


def test_python_wires_both_kinds():
    pipeline = engine.Pipeline()
    slow = pipeline.add("slow", probes.Count(count=2, rate=10))
    quick = pipeline.add("quick", probes.Count(count=3, rate=25))
    origin = pipeline.add("origin", probes.Origin(), frame=quick, other=engine.nearest(slow, within=0.03))
    merger = pipeline.add("merger", probes.Merger(), a=engine.each(slow), b=engine.each(quick))
    assert list(engine.stream(pipeline, origin)) == [0, -1, 1]
    assert "".join(merged.input for merged in engine.stream(pipeline, merger)) == "abbba"


@pytest.mark.parametrize(
    ("node", "words"),
    [
        (probe("Log", {"frame": "a", "other": nearest("a")}), "joins another source"),
        (probe("Log", {"frame": "a", "other": nearest("b", "50 ms")}), "takes seconds"),
        (probe("Log", {"frame": "a", "other": nearest("b", 50)}), "from 0 to 10"),
        (probe("Log", {"frame": "a", "other": latest("b") | {"within": 1}}), "goes with take: nearest"),
        (probe("Merger", {"a": "a", "b": each("b")}), "all its inputs"),
        (probe("Log", {"frame": each("node"), "other": each("b")}), "may be nothing yet"),
    ],
)
def test_a_wrong_join_is_refused(tmp_path, node, words):
    with pytest.raises(Refused, match=words):
        load(write(tmp_path, a=probe("Count"), b=probe("Count"), node=node))

import contextlib
import json
import os
import signal
from collections import Counter

import numpy as np
import pytest

from engine.graph.inputs import names_for
from engine.kit.machine import cores
from tests.pipelines import engine, is_alive, lines, logged, probe, run, running, summary, wait_for, write
from tests.servers import MjpegServer

REEL = """
import numpy as np
from engine import EngineError, Frame, Source, Uri

class Reel(Source):
    uri: Uri = ""

    def open(self) -> None:
        if "missing" in self.uri:
            raise EngineError(f"cannot open {self.uri}.")

    def produce(self):
        for index in range(len(self.uri)):
            if index == 2 and "torn" in self.uri:
                raise EngineError("it is torn.")
            yield Frame(np.full((2, 2, 3), self.context.copy, np.uint8), index, index / 30)
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "reel.py").write_text(REEL)
    return write(tmp_path, source={"type": "./reel.py:Reel"}, log=probe("Log", "source"))


def test_each_input_has_a_name_of_its_own_with_no_password():
    names = {
        "a/shot.mp4": "shot",
        "b/Shot.mov": "Shot-2",
        "shot-2.mp4": "shot-2-2",
        "frames/%04d.png": "frames",
        "rtsp://me:secret@door:554/live?token=secret": "door-554-247610",
        "rtsp://secret@door": "door",
        "0": "0",
        "..": "input",
        "rtsp://me:1/secret@door/live": "input-2",
        "x" * 300: "x" * 60,
    }
    assert names_for(list(names)) == list(names.values())


def test_each_copy_writes_its_own_folder_and_replaces_it_only_when_told(config, tmp_path):
    out = tmp_path / "out"
    inputs = ("-i", "a/x", "-i", "bb/x", "-i", "y")
    done = run(config, out, *inputs, "--seed", 7)
    assert done.returncode == 0, done.stderr
    assert [logged(out / name, key="pixel") for name in ("x", "x-2", "y")] == [[0] * 3, [1] * 4, [2]]
    assert summary(out / "y")["seed"] == 7
    assert ["bb/x", "x-2", "done", "4"] in [line.split() for line in done.stdout.splitlines()]
    again = run(config, out, *inputs)
    assert (again.returncode, "--overwrite" in again.stderr) == (2, True)
    assert run(config, out, "-i", "ccc/x", "-i", "y", "--overwrite").returncode == 0
    assert [logged(out / name) for name in ("x", "x-3")] == [[0, 1, 2], [0, 1, 2, 3, 4]]


def test_bad_inputs_do_not_stop_the_others(config, tmp_path):
    done = run(config, tmp_path / "out", "-i", "rtsp://me:secret@missing/1", "-i", "torn", "-i", "good")
    assert done.returncode == 1
    assert {path.name: logged(path) for path in (tmp_path / "out").iterdir()} == {"torn": [0, 1], "good": [0, 1, 2, 3]}
    assert "torn: error: 'source' failed at frame 2: it is torn." in done.stderr
    assert "refused" in done.stdout
    assert "secret" not in done.stdout + done.stderr


def test_a_batch_with_no_good_input_is_refused_and_leaves_nothing(config, tmp_path):
    assert run(config, tmp_path / "out", "-i", "missing-1", "-i", "missing-2").returncode == 2
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_live_copies_run_together_and_end_with_their_parent(tmp_path, number):
    config = write(tmp_path, source=probe("Camera", count=10**9), log=probe("Log", "source"))
    folders = [tmp_path / "out" / name for name in "abc"]
    with running(config, tmp_path / "out", "-i", "a", "-i", "b", "-i", "c") as parent:
        wait_for(lambda: all(map(logged, folders)))
        parent.send_signal(number)
        parent.communicate(timeout=60)  # the copies share its output, so this waits for them too
    assert parent.returncode == (-number if number == signal.SIGKILL else 0)
    for folder in folders:
        assert lines(folder / "log.jsonl")[-1] == "closed"
        assert number == signal.SIGKILL or summary(folder)["status"] == "stopped"
        assert not is_alive(logged(folder, key="pid")[0])


def cameras(folder, inputs, **nodes):
    nodes = {"source": probe("Camera", count=10**9), "middle": probe("Pass", "source", timeout=1)} | nodes
    return write(folder, top={"inputs": inputs}, **nodes, log=probe("Log", "middle"))


@pytest.mark.parametrize(("count", "kept"), [(2 if cores() > 1 else 1, [0, 3]), (cores() + 1, [0, 1, 2, 3])])
def test_frames_that_come_in_a_burst_wait_only_where_cameras_outnumber_cores(tmp_path, count, kept):
    names = [f"camera{number}" for number in range(count)]
    nodes = {"source": probe("Camera", count=4, burst=4), "middle": probe("Pass", "source", seconds=0.05)}
    assert run(cameras(tmp_path, names, **nodes), tmp_path / "out").returncode == 0
    assert [logged(log.parent) for log in (tmp_path / "out").rglob("log.jsonl")] == count * [kept]


def test_listed_inputs_have_their_own_names_and_parameters(tmp_path):
    inputs = {"door": {"uri": "a", "source": {"count": 3}}, "Yard": "b", "gate": {"uri": "c", "middle.every": 2}}
    config = cameras(tmp_path, inputs, source=probe("Count", count=5))
    assert "for each of 3 inputs" in engine("check", config).stdout
    done = run(config, tmp_path / "out", "--set", "inputs.yard.source.count=2", "--trace", tmp_path / "trace.json")
    assert done.returncode == 0, done.stderr
    assert [logged(tmp_path / "out" / name) for name in inputs] == [[0, 1, 2], [0, 1], [0, 2, 4]]
    events = json.loads((tmp_path / "trace.json").read_text())
    names = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
    slices = Counter(names[event["pid"]] for event in events if event["name"] == "source")
    assert slices == {"door: main": 3, "Yard: main": 2, "gate: main": 5}
    assert run(config, tmp_path / "one", "-i", "GATE").returncode == 0
    assert logged(tmp_path / "one") == [0, 2, 4]


def test_files_take_turns_in_warm_processes_and_give_the_bytes_of_a_run_alone(tmp_path):
    rows = {"type": "jsonl_writer", "inputs": {"message": "sum"}}
    nodes = {"measure": probe("Measure", "source"), "sum": probe("Sum", {"reading": "measure"}), "rows": rows}
    count = 2 * cores() + 2
    config = cameras(tmp_path, [f"clip{number}" for number in range(count)], source=probe("Count"), **nodes)
    assert run(config, tmp_path / "all").returncode == run(config, tmp_path / "one", "-i", "x").returncode == 0
    tables = [path.read_bytes() for path in tmp_path.glob("all/*/rows.jsonl")]
    assert tables == count * [(tmp_path / "one/rows.jsonl").read_bytes()]
    assert len({logged(folder, key="pid")[0] for folder in (tmp_path / "all").iterdir()}) <= max(cores() // 2, 2)


def test_a_file_that_crashes_its_process_fails_alone(tmp_path):
    inputs = {"bad": {"middle": {"at": 2, "do": "crash"}}, "a": "a", "b": "b", "c": "c"}
    done = run(cameras(tmp_path, inputs, source=probe("Count")), tmp_path / "out")
    assert done.returncode == 1
    assert [summary(tmp_path / "out" / name)["status"] for name in inputs] == ["failed", "done", "done", "done"]


@contextlib.contextmanager
def on_one_core(config, out):
    """So that all the cameras share a process."""
    cores = os.sched_getaffinity(0)
    with contextlib.ExitStack() as stack:
        os.sched_setaffinity(0, [min(cores)])
        try:
            process = stack.enter_context(running(config, out))
        finally:
            os.sched_setaffinity(0, cores)
        yield process
        process.terminate()
        process.said = process.communicate(timeout=60)[1]


@pytest.mark.parametrize("failure", ["hang", "raise"])
def test_a_camera_whose_node_hangs_or_keeps_raising_costs_the_others_nothing(tmp_path, failure):
    inputs = {"bad": {"middle": {"at": 10, "do": failure, "once": True}}, "good": "b"}
    out = tmp_path / "out"
    with on_one_core(cameras(tmp_path, inputs), out) as process:
        wait_for(lambda: len(logged(out / "good")) > 100 and (failure == "raise" or len(logged(out / "bad")) > 20))
    assert process.returncode == 0, process.said
    assert (
        logged(out / "good", key="pid")[0] == logged(out / "good", key="pid")[-1] == logged(out / "bad", key="pid")[0]
    )
    assert [summary(out / name)["restarts"] for name in inputs] == [int(failure == "hang"), 0]
    assert "bad: 'middle'" in process.said and "good: 'middle'" not in process.said


@pytest.mark.parametrize("failure", ["crash", "die"])
def test_a_camera_that_keeps_ending_the_process_is_moved_out_and_given_up_alone(tmp_path, failure):
    inputs = {"bad": {"middle": {"at": 5, "do": failure}}, "good": "b"}
    out = tmp_path / "out"
    with on_one_core(cameras(tmp_path, inputs), out) as process:
        wait_for((out / "bad/summary.json").exists)
        before = len(logged(out / "good"))
        wait_for(lambda: len(logged(out / "good")) > before + 5)
    assert (process.returncode, summary(out / "good")["status"]) == (1, "stopped")
    assert summary(out / "good")["restarts"] == (1 if failure == "crash" else 2)
    assert logged(out / "good") == sorted(set(logged(out / "good")))


def test_a_camera_that_is_off_at_the_start_joins_when_it_comes(tmp_path):
    late = MjpegServer([np.zeros((16, 16, 3), np.uint8)])
    out = tmp_path / "out"
    with MjpegServer(late.images) as early:
        inputs = {"early": early.url, "late": late.url, "never": MjpegServer([]).url}
        with on_one_core(cameras(tmp_path, inputs, source={"type": "video"}), out) as process:
            wait_for(lambda: len(logged(out / "early")) > 30)
            with late:
                wait_for(lambda: logged(out / "late"))
    assert process.returncode == 1
    assert [process.said.count(f"{name}: error") for name in inputs] == [0, 1, 1]
    assert (summary(out / "late")["status"], (out / "never").exists()) == ("stopped", False)


def test_cameras_that_are_all_off_are_refused(tmp_path):
    config = cameras(tmp_path, [MjpegServer([]).url, MjpegServer([]).url], source={"type": "video"})
    assert (run(config, tmp_path / "out").returncode, (tmp_path / "out").exists()) == (2, False)

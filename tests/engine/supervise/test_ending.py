import os
import re
import signal
import tempfile
from pathlib import Path

import pytest

from tests.pipelines import is_alive, lines, logged, probe, run, running, summary, wait_for, write


@pytest.fixture
def temporary():
    """A short, empty temporary folder for a run, to see what it leaves there."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.mark.parametrize("mode", ["lossless", "live"])
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_nothing_behind_even_when_the_source_is_blocked(tmp_path, temporary, mode, how):
    source = probe("Count", process="a", size=200, hang_at=5)
    config = write(tmp_path, mode, source=source, near=probe("Log", "source", "a"), log=probe("Log", "near", "b"))
    out = tmp_path / "out"
    with running(config, out, env=os.environ | {"TMPDIR": str(temporary)}) as process:
        wait_for(lambda: 4 in logged(out))
        assert [folder.stat().st_mode & 0o777 for folder in temporary.iterdir()] == [0o700]
        process.send_signal(how)
        assert process.wait(30) == (-9 if how == signal.SIGKILL else 0)
        wait_for(lambda: not any(is_alive(logged(out, node, "pid")[0]) for node in ("near", "log")), 20)
        assert "Traceback" not in process.stderr.read()
    assert lines(out / "log.jsonl")[-1] == "closed"
    assert not list(temporary.iterdir())


@pytest.mark.parametrize("do", ["hang", "hold_gil"])
@pytest.mark.parametrize(("when", "words"), [({"at": 2}, "0.5 s on frame 2"), ({"do_in": "close"}, "3 s closing")])
def test_a_nodes_own_timeout_ends_a_lossless_run_with_its_stack(tmp_path, do, when, words):
    nodes = {"stuck": probe("Pass", "source", timeout=0.5, do=do, **when), "log": probe("Log", "stuck")}
    done = run(write(tmp_path, source=probe("Count"), **nodes), tmp_path / "out")
    assert (done.returncode, summary(tmp_path / "out")["status"]) == (1, "failed")
    assert f"'stuck' spent over {words}" in done.stderr
    assert re.search(r"Node 'stuck'.*(\n.*){1,3} in _misbehave", done.stderr)
    assert do == "hold_gil" or lines(tmp_path / "out" / "log.jsonl")[-1] == "closed", done.stderr


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("when", [{"do_in": "open"}, {"at": 2}])
def test_a_node_that_holds_the_gil_does_not_outlast_a_signal(tmp_path, temporary, how, when):
    stuck = probe("Pass", "source", do="hold_gil", note=str(tmp_path / "pid"), **when)
    config = write(tmp_path, source=probe("Count"), stuck=stuck)
    with running(config, tmp_path / "out", env=os.environ | {"TMPDIR": str(temporary)}) as process:
        (worker,) = wait_for(lambda: lines(tmp_path / "pid"))
        process.send_signal(how)
        assert process.wait(60)
        wait_for(lambda: not is_alive(worker) and not list(temporary.iterdir()), 20)


@pytest.mark.parametrize(("do", "how"), [("crash", "was ended by SIGSEGV"), ("exit", "exited with status 0")])
@pytest.mark.parametrize(("when", "words"), [({"at": 5}, "on frame 5"), ({"do_in": "close"}, "closing")])
def test_a_node_that_ends_its_process_is_named(tmp_path, do, how, when, words):
    done = run(write(tmp_path, source=probe("Count"), bad=probe("Pass", "source", do=do, **when)), tmp_path / "out")
    (error,) = summary(tmp_path / "out")["errors"]
    assert (done.returncode, error["message"] in done.stderr) == (1, True)
    assert re.fullmatch(rf"process 'main' {how} while .*'bad' was {words}\.", error["message"])
    assert summary(tmp_path / "out")["nodes"]["bad"]["frames_out"] == when.get("at", 20)
    assert do == "exit" or "in _misbehave" in error["traceback"]


@pytest.mark.parametrize("when", [{"at": 2}, {"do_in": "close"}, {"do_in": "open"}])
def test_a_stalled_run_prints_every_stack_and_fails(tmp_path, when):
    nodes = {"source": probe("Count", process="far"), "stuck": probe("Pass", "source", do="hang", **when)}
    done = run(write(tmp_path, top={"patience": 1}, **nodes), tmp_path / "out")
    assert done.returncode
    assert re.search(r"the run has stalled.*while 'stuck' was", done.stderr)
    assert all(words in done.stderr for words in ("Process 'far'", "Node 'stuck'", "_misbehave", "The supervisor"))


def test_a_slow_frame_that_is_being_worked_on_is_no_stall(tmp_path):
    config = write(tmp_path, top={"patience": 1}, source=probe("Count"), slow=probe("Pass", "source", at=19, do="work"))
    assert run(config, tmp_path / "out").returncode == 0


def test_a_process_that_dies_ends_a_lossless_run(tmp_path):
    nodes = {"middle": probe("Pass", "source", "far", at=30, do="die"), "log": probe("Log", "middle")}
    done = run(write(tmp_path, source=probe("Count", count=999), **nodes), tmp_path / "out")
    assert done.returncode == 1
    assert "process 'far' exited with status 9 while 'middle' was on frame 30." in done.stderr
    frames = logged(tmp_path / "out")
    assert frames == list(range(len(frames)))
    assert lines(tmp_path / "out" / "log.jsonl")[-1] == "closed"


def test_a_node_can_end_the_run(tmp_path):
    nodes = {"quit": probe("Pass", "source", at=5, do="stop"), "log": probe("Log", "quit")}
    assert run(write(tmp_path, source=probe("Count", count=10**9), **nodes), tmp_path / "out").returncode == 0
    assert logged(tmp_path / "out") == list(range(summary(tmp_path / "out")["frames"]))
    assert summary(tmp_path / "out")["status"] == "stopped"


def test_a_failure_while_closing_is_a_failure(tmp_path):
    done = run(write(tmp_path, source=probe("Count"), last=probe("Pass", "source", fail_in="close")), tmp_path / "out")
    assert done.returncode == 1
    assert "'last' failed while closing: RuntimeError: no goodbye" in done.stderr

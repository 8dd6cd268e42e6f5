import os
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
    config, out = (
        write(tmp_path, mode, source=source, near=probe("Log", "source", "a"), log=probe("Log", "near", "b")),
        tmp_path / "out",
    )
    with running(config, out, env=os.environ | {"TMPDIR": str(temporary)}) as process:
        wait_for(lambda: 4 in logged(out))
        assert [folder.stat().st_mode & 0o777 for folder in temporary.iterdir()] == [0o700]
        process.send_signal(how)
        assert process.wait(30) == (-9 if how == signal.SIGKILL else 0)
        wait_for(lambda: not any(is_alive(logged(out, node, "pid")[0]) for node in ("near", "log")), 20)
        assert "Traceback" not in process.stderr.read()
    assert lines(out / "log.jsonl")[-1] == "closed"
    assert not list(temporary.iterdir())


def test_stopping_does_not_wait_for_ever_for_a_hung_node(tmp_path):
    nodes = {"log": probe("Log", "source"), "stuck": probe("Pass", "source", timeout=0.2, at=2, do="hang")}
    with running(write(tmp_path, source=probe("Count", count=999), **nodes), tmp_path / "out") as process:
        wait_for(lambda: len(logged(tmp_path / "out")) > 3)
        process.terminate()
        assert process.wait(30) == 1
        assert "'stuck' spent over 0.2 s on frame 2" in process.stderr.read()
    assert lines(tmp_path / "out" / "log.jsonl")[-1] == "closed"


def test_a_process_that_dies_ends_a_lossless_run(tmp_path):
    nodes = {"middle": probe("Pass", "source", "far", at=30, do="die"), "log": probe("Log", "middle")}
    done = run(write(tmp_path, source=probe("Count", count=999), **nodes), tmp_path / "out")
    assert done.returncode == 1
    assert "process 'far' (middle) exited with status 9" in done.stderr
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

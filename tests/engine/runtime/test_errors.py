import itertools
import time
from collections.abc import Iterator

import numpy as np
import pytest

import engine
from engine import EngineError, Frame, Node, Refused, Source
from engine.runtime import errors
from tests.pipelines import load, logged, probe, run, summary, write
from tests.probes import Camera, Count


class Moody(Node):
    bad: tuple[int, ...] = ()
    kind: str = "ValueError"

    def open(self) -> None:
        self._seen = 0

    def process(self, frame: Frame) -> int:
        self._seen += 1
        if frame.index in self.bad:
            raise {"ValueError": ValueError, "EngineError": EngineError, "SystemExit": SystemExit}[self.kind]("no")
        return self._seen


class Scribe(Moody):
    only_writes_files = True


class LooseCable(Source):
    def is_live(self) -> bool:
        return True

    def produce(self) -> Iterator[Frame]:
        for index in range(5):
            time.sleep(0.01)
            yield Frame(np.zeros((2, 2, 3), np.uint8), index, index / 100)
        if not self.context.restarted:
            raise OSError("unplugged")


def played(node, mode="lossless", count=6, on_error=None):
    pipeline = engine.Pipeline(mode=mode)
    source = pipeline.add("source", Count(count=count, rate=100))
    pipeline.add("node", node, frame=source, on_error=on_error)
    with engine.stream(pipeline, ["source", "node"]) as running:
        return {frame.index: value for frame, value in running}, running.wait()


@pytest.mark.parametrize(
    ("on_error", "values"), [("skip", [1, 2, None, None, 5, 6]), ("restart", [1, 2, None, None, 1, 2])]
)
def test_a_lossless_node_may_skip_or_restart(on_error, values, caplog):
    found, figures = played(Moody(bad=(2, 3)), on_error=on_error)
    assert (list(found.values()), figures.status, figures.nodes["node"].errors) == (values, "done", 2)
    assert caplog.text.count("'node' failed at frame 2: ValueError: no") == caplog.text.count("failed at") == 1


def test_a_live_run_goes_on_by_default():
    found, figures = played(Moody(bad=tuple(range(10, 30))), "live", 60)
    assert figures.nodes["node"].errors == sum(10 <= index < 30 for index in range(60) if index in found) > 0
    assert found[max(found)]


@pytest.mark.parametrize(
    ("node", "mode", "on_error"),
    [
        (Moody, "lossless", None),
        (Moody, "live", "fail"),
        (Scribe, "live", None),
        (lambda bad: Moody(bad=bad, kind="EngineError"), "live", None),
        (lambda bad: Moody(bad=bad, kind="SystemExit"), "live", "skip"),
    ],
)
def test_these_end_the_run(node, mode, on_error):
    with pytest.raises(EngineError, match="'node' failed at frame"):
        played(node(bad=tuple(range(5, 60))), mode, 60, on_error)


def test_a_node_that_keeps_failing_is_given_up_on(monkeypatch):
    with pytest.raises(EngineError, match="failed at frame 100"):
        played(Moody(bad=tuple(range(1, 200))), count=200, on_error="skip")
    with pytest.raises(EngineError, match="ValueError"):
        played(Moody(bad=tuple(range(200))), "live", 200)
    monkeypatch.setattr(errors, "MAX_IN_A_ROW", 5)
    assert played(Moody(bad=tuple(range(10, 40))), "live", 40)[1].status == "done"
    monkeypatch.setattr(errors, "MIN_FAILING_SECONDS", 0.1)
    with pytest.raises(EngineError, match="ValueError"):
        played(Moody(bad=tuple(range(10, 200))), "live", 200)


def test_a_live_source_is_opened_anew_and_its_numbers_go_on():
    pipeline = engine.Pipeline()
    with engine.stream(pipeline, pipeline.add("source", LooseCable())) as running:
        frames = [(frame.index, frame.time) for frame in running]
        figures = running.wait()
    assert (figures.frames + figures.dropped, figures.nodes["source"].errors) == (10, 1)
    assert all(a[0] < b[0] and a[1] < b[1] for a, b in itertools.pairwise(frames))


def test_the_command_says_how_many_frames_failed(tmp_path):
    work = probe("Pass", "source", "aside", at=3, once=True) | {"on_error": "Restart"}
    done = run(write(tmp_path, source=probe("Count", count=6), work=work, log=probe("Log", "work")), tmp_path / "out")
    assert (done.returncode, logged(tmp_path / "out")) == (0, [0, 1, 2, 4, 5])
    assert "work: 1 of its frames failed." in done.stdout
    assert ("probes.py:" in done.stderr, summary(tmp_path / "out")["nodes"]["work"]["errors"]) == (True, 1)


@pytest.mark.parametrize(("source", "value", "cause"), [(Camera, "ignore", "skip"), (Count, "skip", "first frame")])
def test_a_wrong_on_error_is_refused(tmp_path, source, value, cause):
    config = write(tmp_path, source=probe(source.__name__) | {"on_error": value}, log=probe("Log", "source"))
    with pytest.raises(Refused, match=cause):
        load(config)

"""Pipelines that are built, saved and streamed from Python."""

import itertools
import subprocess
import sys

import numpy as np
import pytest

import engine
from engine import Frame, Node, Pipeline, Refused
from nodes import CsvWriter, HsvMask, ParticleFilter, Video
from tests import probes
from tests.pipelines import load, run, table

SCRIPT = """
import engine
from nodes import Video

class Width(engine.Node):
    def process(self, frame: engine.Frame) -> int:
        return frame.size[0]

%s
    pipeline = engine.Pipeline()
    width = pipeline.add("width", Width(), frame=pipeline.add("source", Video(end=0.05)), process="far")
    print(list(engine.stream(pipeline, width)))
"""


def counting(count=6, process=None):
    pipeline = Pipeline()
    source = pipeline.add("reel", probes.Count(count=count))
    return pipeline, source, pipeline.add("measure", probes.Measure(), frame=source, process=process)


def images(count):
    """One buffer, as a camera library reuses it."""
    buffer = np.zeros((4, 4, 3), np.uint8)
    for level in range(count):
        buffer[:] = level
        yield buffer


@pytest.mark.parametrize("process", [None, "far"])
def test_several_outputs_come_together_for_each_frame_of_any_iterable(process):
    pipeline, source, measure = counting(process=process)
    results = list(engine.stream(pipeline, [source, measure.number, measure.reading], input=images(30)))
    assert [(frame.image.max(), number) for frame, number, _ in results] == [
        (n, n if n % 2 else None) for n in range(30)
    ]
    assert isinstance(results[0][2], probes.Reading)


def test_an_endless_input_is_read_only_a_little_ahead():
    pipeline, source, _ = counting()
    taken = itertools.count()
    with engine.stream(pipeline, source, input=(np.zeros((2, 2, 3), np.uint8) for _ in taken)) as results:
        assert [frame.index for frame in itertools.islice(results, 5)] == [0, 1, 2, 3, 4]
        assert next(taken) < 20


def test_a_bad_item_fails_the_run_after_the_good_ones():
    pipeline, source, _ = counting()
    results = engine.stream(pipeline, source, input=[np.zeros((2, 2, 3), np.uint8), None])
    assert next(results).index == 0
    with pytest.raises(engine.Failed, match="item 1 of the input"):
        next(results)


@pytest.mark.parametrize("process", [None, "far"])
def test_set_and_send_reach_a_running_node(process):
    pipeline, source, _ = counting(60)
    dial = pipeline.add("dial", probes.Dial(), frame=source, process=process)
    some = pipeline.add("some", probes.Pass(), frame=source, process=process)
    with engine.stream(pipeline, [dial, some]) as results:
        results.send(dial, probes.Gain(3))
        results.set("some", every=1000)
        with pytest.raises(Refused, match="takes Gain, and was sent a str"):
            results.send(dial, "louder")
        with pytest.raises(Refused, match=r"some\.every"):
            results.set(some, every="often")
        assert list(results)[-1] == (3, None)


def test_a_class_of_a_notebook_runs_here_and_is_refused_elsewhere():
    class Level(Node):
        offset: int = 0

        def process(self, frame: Frame) -> int:
            return int(frame.image.max()) + self.offset

    pipeline, source, _ = counting(3)
    assert list(engine.stream(pipeline, pipeline.add("level", Level(offset=5), frame=source))) == [5, 6, 7]
    with pytest.raises(Refused, match="Move it to a file"):
        engine.stream(pipeline, pipeline.add("far", Level(), frame=source, process="far"))


@pytest.mark.parametrize(("guard", "told"), [("if __name__ == '__main__':", "[1280, 1280]"), ("if True:", "__main__")])
def test_a_class_of_a_script_runs_in_another_process(tmp_path, guard, told):
    (tmp_path / "script.py").write_text(SCRIPT % guard)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert told in (done.stdout if done.returncode == 0 else done.stderr.splitlines()[-1])


def test_a_saved_pipeline_gives_the_same_table_under_the_command(tmp_path):
    pipeline = Pipeline(seed=4)
    source = pipeline.add("source", Video(start=0.5, end=1))
    mask = pipeline.add("mask", HsvMask(hue=(0, 20), ranges=[{"hue": (170, 180)}]), frame=source)
    tracker = pipeline.add("tracker", ParticleFilter(particles=64), frame=source, mask=engine.latest(mask))
    pipeline.add("table", CsvWriter(file="track.csv"), message=tracker.tracks, process="far")
    engine.stream(pipeline, out=tmp_path / "python").wait()
    pipeline.save(tmp_path / "mine.yaml")
    assert run(tmp_path / "mine.yaml", tmp_path / "command").returncode == 0
    assert table(tmp_path / "python/track.csv") == table(tmp_path / "command/track.csv")
    assert table(tmp_path / "python/track.csv")[-1]["state"] == "tracking"


def test_save_replaces_only_what_it_wrote_and_keeps_no_password(tmp_path):
    pipeline = Pipeline.load("webcam")
    path = tmp_path / "mine.yaml"
    pipeline.save(path)
    pipeline.set("tracker", Particles=99)
    pipeline.remove("publish")
    pipeline.save(path)
    assert (load(path).nodes["tracker"].params["particles"], "publish" in load(path).nodes) == (99, False)
    path.write_text(path.read_text() + "# my note\n")
    with pytest.raises(Refused, match="exists"):
        pipeline.save(path)
    pipeline.set("source", uri="rtsp://me:secret@camera/")
    with pytest.raises(Refused, match="password"):
        pipeline.save(tmp_path / "other.yaml")


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda p, source: p.add("mask", HsvMask, frame=source), "Add brackets"),
        (lambda p, source: p.add("reel", HsvMask(), frame=source), "already"),
        (lambda p, source: p.add("mask", HsvMask(), frme=source), "Did you mean 'frame'"),
        (lambda p, source: p.add("mask", HsvMask(), frame=Video()), "what Pipeline.add returned"),
        (
            lambda p, source: p.add("mask", HsvMask(), frame=p["measure"].number),
            r"test_pipeline.py:\d+: .* takes Frame",
        ),
        (lambda p, source: p["measure"].numbr, "Did you mean 'number'"),
        (lambda p, source: p.set("reel", count="many"), "whole number"),
        (lambda p, source: engine.stream(p, Video()), "name an output"),
        (lambda p, source: engine.stream(p, source, input=1.5), "iterable of arrays"),
        (lambda p, source: engine.stream([], source), "takes a Pipeline"),
    ],
)
def test_a_mistake_is_named_where_it_is_made(mistake, words):
    with pytest.raises(Refused, match=words):
        mistake(*counting()[:2])

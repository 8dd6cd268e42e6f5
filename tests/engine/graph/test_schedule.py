"""Which schedule a plan gets, and that the engine keeps its promises under each, whatever this machine's cores."""

import itertools
import threading
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pytest

import engine
from engine import Frame, Node, Source, SourceInfo
from engine.graph.schedule import Schedule, schedule_for
from nodes import CsvWriter, HsvMask, ParticleFilter, Video
from tests.pipelines import engine as command
from tests.pipelines import load, logged, probe, write

BATCHED = Schedule("batched", 2, 1, window=8, batch_size=12, backlog=1, pool_processes=1, concurrent_files=2)
LOSSLESS = {
    "batched on 2 cores": BATCHED,
    "batched on 8 cores": replace(BATCHED, cores=8, shared_threads=4),
    "interactive": replace(BATCHED, regime="interactive", batch_size=1),
}
LIVE = {
    "live": replace(BATCHED, regime="live", shared_threads=0, batch_size=1),
    "crowded": replace(BATCHED, regime="crowded", cores=1, batch_size=1, backlog=5),
}


@pytest.fixture
def force(monkeypatch):
    return lambda schedule: monkeypatch.setattr("engine.supervise.supervisor.schedule_for", lambda *_: schedule)


@pytest.mark.parametrize(
    ("mode", "is_headless", "inputs", "cores", "expected"),
    [
        ("lossless", True, 1, 1, ("batched", 1, 1, 12, 1)),
        ("lossless", True, 1, 2, ("batched", 2, 1, 12, 1)),
        ("lossless", True, 1, 16, ("batched", 16, 8, 12, 1)),
        ("lossless", True, 40, 16, ("batched", 2, 1, 12, 1)),
        ("lossless", False, 1, 8, ("interactive", 8, 4, 1, 1)),
        ("live", True, 1, 2, ("live", 2, 0, 1, 1)),
        ("live", True, 8, 8, ("live", 1, 0, 1, 1)),
        ("live", True, 9, 8, ("crowded", 1, 1, 1, 5)),
    ],
)
def test_the_schedule_follows_from_the_plan_and_the_cores(mode, is_headless, inputs, cores, expected):
    plan = load("basketball", mode=mode, headless=is_headless, input_names=[str(n) for n in range(inputs)])
    schedule = schedule_for(plan, cores)
    assert (schedule.regime, schedule.cores, schedule.shared_threads, schedule.batch_size, schedule.backlog) == expected


def test_a_deep_graph_gets_a_frame_for_each_level(tmp_path):
    chain = {f"n{n}": probe("Pass", f"n{n - 1}") for n in range(1, 20)}
    assert schedule_for(load(write(tmp_path, n0=probe("Count"), **chain)), 2).window == 20


def test_cameras_leave_a_core_to_their_shared_model():
    plan = load("count", mode="live", headless=True, input_names=list("abcdefgh"))
    assert [schedule_for(plan, cores).pool_processes for cores in (1, 2, 8)] == [1, 1, 7]


@pytest.mark.parametrize(
    ("is_file", "size", "limits"),
    [
        (True, (1280, 720), (36, 12)),
        (False, (1280, 720), (8, 1)),
        (True, (3840, 2160), (5, 1)),
        (True, (9999, 9999), (2, 1)),
    ],
)
def test_only_files_are_batched_and_large_frames_shrink_the_window(is_file, size, limits):
    assert BATCHED.flow_limits(is_file, 3 * size[0] * size[1]) == limits


def test_check_prints_the_schedule():
    printed = command("check", "basketball", "--verbose", "--headless").stdout
    assert "batched" in printed and "batch size: 12 frames" in printed
    assert "backlog: 1 frame" in command("check", "basketball", "--verbose", "--mode", "live").stdout


class Reel(Source):
    """A file whose frames are all there at once. Live, they come in bursts of four."""

    read = 0

    def describe(self) -> SourceInfo:
        return SourceInfo(rate=30, frames=100, path=__file__)

    def produce(self) -> Iterator[Frame]:
        for index in range(8 if self.context.live else 100):
            if self.context.live and index == 4:
                time.sleep(1)
            Reel.read = index + 1
            yield Frame(np.zeros((4, 4, 3), np.uint8), index, index / 30)


class Observer(Node):
    """Gives the frame's number, its thread, and how many frames the source has read beyond the finished ones."""

    is_quick = True
    seconds: float = 0.001

    def process(self, frame: Frame) -> tuple[int, int, int]:
        time.sleep(self.seconds)
        return frame.index, threading.get_ident(), Reel.read - frame.index


def observed(mode, seconds):
    pipeline = engine.Pipeline(mode=mode)
    source = pipeline.add("source", Reel())
    observers = [pipeline.add(name, Observer(seconds=seconds), frame=source) for name in "ab"]
    return list(engine.stream(pipeline, observers))


@pytest.mark.parametrize(
    ("name", "threads", "window"), [("batched on 2 cores", 1, 36), ("batched on 8 cores", 2, 36), ("interactive", 1, 8)]
)
def test_a_lossless_run_has_the_schedules_threads_and_window(force, name, threads, window):
    force(LOSSLESS[name])
    results = observed("lossless", 0.002)
    assert [first[0] for first, _ in results] == list(range(100))
    assert len({thread for pair in results for _, thread, _ in pair}) == threads
    assert window * 0.6 < max(in_flight for (_, _, in_flight), _ in results) <= window


@pytest.mark.parametrize(("name", "threads", "kept"), [("live", 2, [0, 3]), ("crowded", 1, [0, 1, 2, 3])])
def test_a_live_run_has_the_schedules_threads_and_backlog(force, name, threads, kept):
    force(LIVE[name])
    results = observed("live", 0.03)
    assert [first[0] for first, _ in results if first[0] < 4] == kept
    assert len({thread for pair in results for _, thread, _ in pair}) == threads


@pytest.mark.parametrize("name", LOSSLESS)
def test_a_failure_in_the_middle_of_a_batch_keeps_every_earlier_frame(force, tmp_path, name):
    force(LOSSLESS[name])
    nodes = {"source": {"type": f"{__file__}:Reel"}, "middle": probe("Pass", "source", at=41, process="other")}
    with pytest.raises(engine.Failed, match="frame 41"):
        engine.stream(write(tmp_path, **nodes, log=probe("Log", "middle")), out=tmp_path / "out").wait()
    assert logged(tmp_path / "out") == list(range(41))


def test_tracks_do_not_depend_on_the_schedule_or_the_placement(force, tmp_path):
    clip = {"type": "video_writer", "inputs": {"frame": "source"}, "params": {"file": "clip.mp4"}}
    source = {"type": "video", "params": {"end": 1.5, "scale": 0.5}}
    engine.stream(write(tmp_path, source=source, clip=clip), out=tmp_path / "clip").wait()
    tables = set()
    for name, process in itertools.product(LOSSLESS, (None, "other")):
        force(LOSSLESS[name])
        pipeline = engine.Pipeline()
        frame = pipeline.add("source", Video(uri=str(tmp_path / "clip/clip.mp4")))
        mask = pipeline.add("mask", HsvMask(), frame=frame, process=process)
        tracker = pipeline.add("tracker", ParticleFilter(method="evidence"), frame=frame, mask=mask)
        pipeline.add("table", CsvWriter(file="track.csv"), message=tracker.tracks)
        engine.stream(pipeline, out=tmp_path / "out", overwrite=True).wait()
        tables.add((tmp_path / "out/track.csv").read_text())
    assert len(tables) == 1 and "tracking" in tables.pop()

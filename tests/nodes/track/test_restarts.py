"""What the trackers keep when their process is started again."""

import os
import signal

import engine
from engine import Frame
from engine.testing import Harness
from nodes import MultiTracker, ParticleFilter, Video
from nodes.messages import Box, Detection, Key, Select
from nodes.video.demo import Ball, Scene, straight
from tests.pipelines import lines, logged, wait_for
from tests.probes import Log

SCENE = Scene([Ball(straight((60, 100), (90, 10)), 16, (60, 200, 60))], (320, 180), 70)


def life(folder, indices, *controls, **params):
    with Harness(ParticleFilter, folder=folder, live=True, method="object", **params) as tracker:
        tracks = []
        for index in indices:
            for control in controls if index == indices[2] else ():
                tracker.control(control)
            tracks.append(tracker.step(frame=Frame(SCENE.render(index), index, index / 30)).track)
    return tracks


def test_a_chosen_target_is_found_again_under_a_new_id(tmp_path):
    first = life(tmp_path, range(15), Select(SCENE.truth(2)[0].box))[-1]
    second = life(tmp_path, range(40, 70))[-1]
    assert (first.id, second.state) == (1, "tracking")
    assert second.id > first.id
    assert second.box.iou(SCENE.truth(69)[0].box) > 0.6


def test_a_box_is_not_taken_up_again_and_a_reset_lasts(tmp_path):
    box = tuple(SCENE.truth(0)[0].box)
    life(tmp_path, range(15), box=box)
    assert life(tmp_path, range(40, 70), box=box)[-1].box.iou(SCENE.truth(69)[0].box) > 0.6
    life(tmp_path, range(40, 45), Key("r"), box=box)
    assert {track.state for track in life(tmp_path, range(50, 70), box=box)} == {"lost"}


def test_many_objects_ids_are_never_given_twice(tmp_path):
    found = tuple(Detection(Box(30 * at, 10, 20, 40), 0.9) for at in range(3))
    ids = []
    for lives in range(1, 4):
        with Harness(MultiTracker, folder=tmp_path, live=True) as tracker:
            ids += [track.id for track in [tracker.step(detections=found) for _ in range(10)][-1]]
        assert tracker.finding == f"{3 * lives} tracks."
    assert ids[:3] == [1, 2, 3]
    assert len(set(ids)) == 9


def test_ids_and_a_change_outlast_a_killed_process(tmp_path):
    pipeline = engine.Pipeline(mode="live")
    source = pipeline.add("source", Video(uri="demo:basketball", end=2, loop=True, scale=0.25))
    pipeline.add("tracker", ParticleFilter(), frame=source, process="aside")
    pipeline.add("log", Log(), frame=source, process="aside")
    with engine.stream(pipeline, "tracker", out=tmp_path) as run:
        before = next(track for track in run if track.id)
        pid = wait_for(lambda: logged(tmp_path, key="pid"))[0]
        os.kill(pid, signal.SIGSTOP)
        run.set("tracker", particles=99)
        os.kill(pid, signal.SIGKILL)
        after = next(track for track in run if track.id and (track.id > 100 or track.frame > before.frame + 900))
        wait_for((tmp_path / "controls.jsonl").exists)
    assert (before.id, after.id > 100) == (1, True)
    assert [(control["to"], "99" in str(control)) for control in lines(tmp_path / "controls.jsonl")] == [
        ("tracker", True)
    ]

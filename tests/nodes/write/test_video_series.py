import subprocess

import av
import numpy as np
import pytest

from engine import Frame, SourceInfo
from engine.testing import frames, run_node, run_source
from nodes.video.node import Video
from nodes.write.video_writer import VideoWriter
from tests.nodes.video.media import beeps_in, number_in, numbered, read, write
from tests.pipelines import PYTHON, ROOT

KEPT = [number for number in range(250) if number % 7 < 4 and not 40 < number < 70]
RECORD_AND_WAIT = """
import sys
from pathlib import Path
from engine import Frame
from engine.testing import Harness
from nodes.write.video_writer import VideoWriter
from tests.nodes.video.media import numbered

with Harness(VideoWriter, folder=Path(sys.argv[1]), live=True, segment=60, preset=sys.argv[2]) as writer:
    for number in map(int, sys.argv[3:]):
        writer.step(frame=Frame(numbered(number), number, number / 30))
    print("written", flush=True)
    sys.stdin.read()
"""


def counting(count):
    return frames(map(numbered, range(count)))


def contents(folder):
    return {path.name: [number_in(image) for image in read(path)[1]] for path in folder.glob("*.mp4")}


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("preset", ["ultrafast", "medium"])
def test_segments_hold_every_frame_and_play_alone(tmp_path, live, preset):
    run_node(VideoWriter, counting(70), folder=tmp_path, live=live, segment=1, preset=preset)
    assert contents(tmp_path) == {f"annotated-000{n + 1}.mp4": list(range(70))[30 * n : 30 * n + 30] for n in range(3)}
    for path in tmp_path.glob("*.mp4"):
        with av.open(str(path)) as container:
            first = next(container.decode(video=0))
        assert (first.key_frame, first.time) == (True, 0)


def test_a_live_run_records_only_when_asked(tmp_path):
    run_node(VideoWriter, counting(3), folder=tmp_path, live=True)
    assert list(tmp_path.iterdir()) == []
    assert "--set annotated.segment=60" in VideoWriter().why_idle("annotated", live=True)
    assert VideoWriter(segment=60).why_idle("annotated", live=True) is None


def test_a_new_size_starts_a_new_segment(tmp_path):
    run_node(VideoWriter, frames([numbered(0), numbered(1), numbered(2, (256, 96))]), folder=tmp_path, segment=60)
    assert contents(tmp_path) == {"annotated-0001.mp4": [0, 1], "annotated-0002.mp4": [2]}
    assert read(tmp_path / "annotated-0002.mp4")[1][0].shape == (96, 256, 3)


def test_numbering_goes_on_after_a_restart_though_old_segments_were_removed(tmp_path):
    options = {"folder": tmp_path, "live": True, "segment": 1, "file": "video/a[1].mp4"}
    run_node(VideoWriter, counting(32), **options)
    (tmp_path / "video" / "a[1]-0001.mp4").unlink()
    run_node(VideoWriter, counting(3), restarted=True, **options)
    assert contents(tmp_path / "video") == {"a[1]-0002.mp4": [30, 31], "a[1]-0003.mp4": [0, 1, 2]}


def test_each_segment_has_its_own_sound(tmp_path):
    source = SourceInfo(30, path=write(tmp_path / "a.mp4", 60, sound="aac", beeps=[0.5, 1.2]))
    run_node(VideoWriter, counting(60), folder=tmp_path, source=source, segment=1)
    assert [beeps_in(tmp_path / f"annotated-000{n}.mp4") for n in (1, 2)] == pytest.approx(
        np.array([[0.5], [0.2]]), abs=0.003
    )


def test_an_outage_longer_than_a_segment_leaves_no_empty_files(tmp_path):
    run_node(VideoWriter, [Frame(numbered(0), 0, 0), Frame(numbered(1), 1, 1e5)], folder=tmp_path, segment=60)
    assert contents(tmp_path) == {"annotated-0001.mp4": [0], "annotated-0002.mp4": [1]}


@pytest.mark.parametrize("preset", ["ultrafast", "slow"])
def test_a_killed_recording_plays_to_its_last_second_with_true_timing(tmp_path, preset):
    command = [*PYTHON, "-c", RECORD_AND_WAIT, tmp_path, preset, *map(str, KEPT)]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "written\n"
        process.kill()
    played = run_source(Video, uri=str(tmp_path / "annotated-0001.mp4"))
    numbers = [number_in(frame.image) for frame in played]
    assert numbers == KEPT[: len(numbers)]
    assert KEPT[-1] - 30 <= numbers[-1] < KEPT[-1]
    assert [frame.time for frame in played] == pytest.approx(np.array(numbers) / 30, abs=1e-4)

import itertools

import numpy as np
import pytest

import engine
from engine import Frame
from engine.runtime.timeline import Timeline
from engine.testing import run_node
from nodes import VideoWriter
from tests.nodes.video import media
from tests.pipelines import probe, write

IMAGE = np.zeros((16, 16, 3), np.uint8)


def clip(count, rate=25, first=0):
    return [Frame(IMAGE, first + index, index / rate) for index in range(count)]


def passed(frames):
    timeline = Timeline()
    return [timeline.continued(frame, None) for frame in frames]


@pytest.mark.parametrize(
    "clips", [(clip(5), clip(5), clip(3)), (clip(50), clip(5, first=900)), (clip(1, 30), clip(1, 30), clip(1, 30))]
)
def test_chained_clips_follow_on_at_their_own_pace(clips):
    frames = passed(itertools.chain(*clips))
    assert min(np.diff([frame.index for frame in frames])) == 1
    assert np.diff([frame.time for frame in frames]) == pytest.approx(1 / 25 if len(clips[0]) > 1 else 1 / 30)


def test_gaps_and_jitter_within_one_clip_are_left_alone():
    frames = [Frame(IMAGE, index, time) for index, time in ((3, 0.1), (4, 0.2), (5, 0.19), (90, 7.0))]
    assert all(after is before for after, before in zip(passed(frames), frames, strict=True))


def test_two_clips_in_a_row_both_play_in_the_video(tmp_path):
    config = write(tmp_path, source=probe("Count"), video={"type": "video_writer", "inputs": {"frame": "source"}})
    engine.stream(config, input=clip(10) + clip(10), out=tmp_path / "streamed").wait()
    (tmp_path / "called").mkdir()
    run_node(VideoWriter, clip(10, 30) + clip(10, 30), folder=tmp_path / "called")
    for folder, rate in ("streamed", 25), ("called", 30):
        times = media.read(tmp_path / folder / "annotated.mp4")[0]
        assert np.diff(times) == pytest.approx([1 / rate] * 19, abs=1e-3)

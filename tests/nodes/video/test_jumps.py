"""Files whose clock jumps forward."""

from pathlib import Path

import av
import numpy as np
import pytest

from engine import Frame, SourceInfo
from engine.testing import Harness, run_node, run_source
from nodes.video.node import Video
from nodes.write.video_writer import VideoWriter
from tests.nodes.video.media import beeps_in, number_in, numbered, read, write
from tests.servers import MjpegServer

SECOND = np.arange(30) / 30


def joined(folder, name, gap, sound=None):
    """Two seconds, each with a beep in its middle, that begin `gap` apart."""
    with av.open(str(folder / name), "w") as output:
        for start in 10, 10 + gap:
            with av.open(write(folder / "part.mkv", 30, options={"bf": "0"}, sound=sound, beeps=[0.5])) as part:
                if start == 10:
                    for stream in part.streams:
                        output.add_stream_from_template(stream)
                for packet in part.demux():
                    if packet.size and packet.pts >= 0:
                        packet.pts += round(start / packet.time_base)
                        packet.dts = packet.pts
                        packet.stream = output.streams[packet.stream_index]
                        output.mux(packet)
    return str(folder / name)


def rewrite(folder, uri, **options):
    with Harness(Video, uri=uri) as source:
        run_node(VideoWriter, source.node.produce(), folder=folder / "out", source=source.node.describe(), **options)
    return sorted((folder / "out").iterdir())


@pytest.mark.parametrize("preset", ["ultrafast", "medium"])
@pytest.mark.parametrize(("gap", "kept"), [(599, 599), (601, 1), (30_000, 1), (1e9, 1)])
def test_a_long_pause_is_cut_to_a_second(tmp_path, preset, gap, kept):
    def times(pause):
        return np.cumsum([0, *([1 / 30] * 9 + [pause]) * 3, 1 / 30])

    inputs = [Frame(numbered(index), index, time) for index, time in enumerate(times(gap))]
    run_node(VideoWriter, inputs, folder=tmp_path, preset=preset)
    found, images = read(tmp_path / "annotated.mp4")
    assert found == pytest.approx(times(kept), abs=1e-3)
    assert list(map(number_in, images)) == list(range(32))


@pytest.mark.parametrize(("name", "sound"), [("a.mkv", "aac"), ("a.mkv", "flac"), ("a.ts", "aac"), ("a.mp4", "aac")])
@pytest.mark.parametrize("gap", [1000, 30_000])
def test_sound_stays_in_step_across_a_cut(tmp_path, name, sound, gap):
    uri = joined(tmp_path, name, gap, sound)
    first, second = beeps_in(uri)
    start = read(uri)[0][0]
    (path,) = rewrite(tmp_path, uri)
    times = read(path)[0]
    assert times == pytest.approx([*SECOND, *(SECOND + 59 / 30)], abs=0.002)
    assert beeps_in(path) == pytest.approx([first - start, second - start - gap + times[30]], abs=0.005)
    with av.open(str(path)) as container:
        assert container.duration / av.time_base == pytest.approx(3, abs=0.1)


def test_segments_begin_again_after_a_jump(tmp_path):
    paths = rewrite(tmp_path, joined(tmp_path, "a.mkv", 30_000, "flac"), segment=60)
    assert [read(path)[0] for path in paths] == pytest.approx(np.array([SECOND, SECOND]), abs=0.002)
    assert [beeps_in(path) for path in paths] == pytest.approx(np.array([[0.5], [0.5]]), abs=0.005)


def test_a_still_picture_with_sound_keeps_its_length(tmp_path, monkeypatch):
    monkeypatch.setattr("nodes.video.clip.MAX_PAUSE", 2)
    source = SourceInfo(30, path=write(tmp_path / "a.mp4", 2, times=[0, 6], sound="aac", beeps=[4]))
    run_node(VideoWriter, [Frame(numbered(0), 0, 0), Frame(numbered(1), 1, 6)], folder=tmp_path, source=source)
    assert read(tmp_path / "annotated.mp4")[0] == [0, 6]
    assert beeps_in(tmp_path / "annotated.mp4") == pytest.approx([4], abs=0.005)


@pytest.mark.parametrize("is_served", [False, True])
def test_live_mode_does_not_wait_for_the_jump_but_reports_it(tmp_path, is_served):
    uri = write(tmp_path / "a.mkv", 4, times=[0, 0.1, 30_000, 30_000.1])
    with MjpegServer([]) as server:
        server.pages["/camera"] = Path(uri).read_bytes()
        frames = run_source(Video, uri=server.url if is_served else uri, live=True)
    assert [frame.time for frame in frames] == pytest.approx([0, 0.1, 30_000, 30_000.1])

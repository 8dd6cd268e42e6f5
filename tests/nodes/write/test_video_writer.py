import itertools
import resource
import shutil

import av
import numpy as np
import pytest

from engine import EngineError, Frame, SourceInfo
from engine.testing import Harness, frames, run_node, run_source
from nodes.video.node import Video
from nodes.write.video_writer import VideoWriter
from tests.nodes.video.media import beeps_in, number_in, numbered, read, write


def record(folder, inputs, **options):
    run_node(VideoWriter, inputs, folder=folder, **options)
    return folder / "annotated.mp4"


def rewrite(folder, uri, frames=slice(None), **params):
    with Harness(Video, uri=uri, **params) as source:
        played = itertools.islice(source.node.produce(), frames.start, frames.stop)
        return record(folder, played, source=source.node.describe())


def noise(count):
    return frames(np.random.default_rng(0).integers(256, size=(count, 64, 128, 3), dtype=np.uint8))


def sound_packets(path):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux(audio=0) if packet.size]


def test_it_writes_tagged_h264_in_an_ordinary_mp4(tmp_path):
    colours = [(30, 70, 220), (200, 120, 20), (0, 0, 0), (255, 255, 255)]
    path = record(tmp_path, frames(np.full((64, 64, 3), colour, np.uint8) for colour in colours))
    with av.open(str(path)) as container:
        (video,) = container.streams
        assert (video.codec_context.name, video.pix_fmt, video.frames, video.average_rate) == ("h264", "yuv420p", 4, 30)
        assert (video.colorspace, video.color_range, video.color_primaries, video.color_trc) == (6, 1, 1, 1)
    assert np.array([image[32, 32] for image in read(path)[1]]) == pytest.approx(np.array(colours), abs=4)


@pytest.mark.parametrize("preset", ["ultrafast", "veryfast"])
def test_uneven_timing_is_kept(tmp_path, preset):
    times = np.cumsum([0, *[0.033, 0.1, 0.02, 0.4] * 10])
    inputs = [Frame(numbered(index), index, 5 + time) for index, time in enumerate(times)]
    found, images = read(record(tmp_path, inputs, preset=preset))
    assert found == pytest.approx(times, abs=1e-4)
    assert [number_in(image) for image in images] == list(range(len(times)))


def test_frames_with_one_time_are_all_kept(tmp_path):
    assert len(read(record(tmp_path, [Frame(numbered(0), 0, 0.0)] * 3))[0]) == 3


def test_an_odd_size_is_padded_and_a_new_size_is_fitted(tmp_path):
    white = np.full((200, 200, 3), 255, np.uint8)
    first, second = read(record(tmp_path, frames([numbered(90, (127, 63)), white])))[1]
    assert (first.shape, number_in(first)) == ((64, 128, 3), 90)
    assert np.flatnonzero(second[32, :, 1] > 128).tolist() == list(range(32, 96))


def test_a_cropped_view_is_written(tmp_path):
    assert number_in(read(record(tmp_path, frames([np.tile(numbered(5), (1, 2, 1))[:, :128]])))[1][0]) == 5


@pytest.mark.parametrize("preset", ["ultrafast", "veryfast"])
def test_the_same_frames_give_the_same_bytes(tmp_path, preset):
    source = SourceInfo(30, path=write(tmp_path / "a.mkv", 40, sound="flac", beeps=[0.5]))
    assert len({record(tmp_path / name, noise(40), preset=preset, source=source).read_bytes() for name in "abc"}) == 1


def test_no_frames_leave_no_file(tmp_path):
    assert not record(tmp_path, []).exists()


def test_aac_is_copied(tmp_path):
    source = write(tmp_path / "a.mp4", 60, sound="aac", beeps=[0.5, 1.5])
    path = rewrite(tmp_path, source)
    assert sound_packets(path) == sound_packets(source)
    assert beeps_in(path) == pytest.approx([0.5, 1.5], abs=0.003)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "aac"), ("a.ts", "aac"), ("a.mov", "pcm_s16le"), ("a.mkv", "libopus")]
)
def test_sound_follows_start_and_end(tmp_path, name, codec):
    times = np.arange(180) / 30 + 50 * (name == "a.ts")
    source = write(tmp_path / name, 180, times=times, sound=codec, beeps=[1, 3.5, 4.5, 5.5])
    path = rewrite(tmp_path, source, start=3.2, end=5)
    assert beeps_in(path) == pytest.approx([0.3, 1.3], abs=0.003)
    with av.open(str(path)) as container:
        assert container.streams.audio[0].codec_context.name == "aac"
        assert container.duration / av.time_base == pytest.approx(1.8, abs=0.03)
    assert read(path)[0][0] == 0


@pytest.mark.parametrize(
    "sound",
    [
        *(("libmp3lame", rate, "mono") for rate in (8000, 11_025, 44_100)),
        ("pcm_s16le", 8000, "mono"),
        ("pcm_s24le", 192_000, "7.1"),
        ("pcm_u8", 7001, "stereo"),
        ("ac3", 32_000, "5.1"),
        ("aac", 7350, "mono"),
    ],
)
def test_any_sound_becomes_aac(tmp_path, sound):
    path = rewrite(tmp_path, write(tmp_path / "a.mkv", 45, sound=sound, beeps=[0.5]))
    with av.open(str(path)) as container:
        assert container.streams.audio[0].codec_context.name == "aac"
    assert len(read(path)[0]) == 45
    assert beeps_in(path) == pytest.approx([0.5], abs=0.01)


def test_sound_of_many_unnamed_channels_is_kept(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as output:
        stream = output.add_stream("pcm_s16le", 8000, layout="9 channels")
        samples = np.repeat(np.where(np.arange(8000) // 400 == 10, 20_000, 0), 9).astype(np.int16)
        frame = av.AudioFrame.from_ndarray(samples[None], "s16", "9 channels")
        frame.sample_rate = 8000
        frame.pts = 0
        output.mux(stream.encode(frame))
    path = record(tmp_path, noise(30), source=SourceInfo(30, path=str(tmp_path / "a.mkv")))
    assert beeps_in(path) == pytest.approx([0.5], abs=0.003)


@pytest.mark.parametrize("first", [0, 25])
def test_sound_loops_in_step_from_any_first_frame(tmp_path, first):
    source = write(tmp_path / "a.mp4", 45, sound="aac", beeps=[0.1, 0.6, 1.2])
    path = rewrite(tmp_path, source, slice(first, 105), start=0.3, end=1, loop=True)
    expected = 0.3 + 0.7 * np.arange(5) - first / 30
    assert beeps_in(path) == pytest.approx(expected[expected > 0].tolist(), abs=0.003)


def test_sound_can_be_left_out(tmp_path):
    source = SourceInfo(30, path=write(tmp_path / "a.mp4", 10, sound="aac"))
    with av.open(str(record(tmp_path, noise(10), source=source, sound=False))) as container:
        assert not container.streams.audio


@pytest.mark.parametrize("sound_frames", [10, 150])
def test_the_file_plays_before_it_is_closed(tmp_path, sound_frames):
    source = SourceInfo(30, path=write(tmp_path / "a.mp4", sound_frames, sound="aac", beeps=[0.2]))
    with Harness(VideoWriter, folder=tmp_path, source=source) as writer:
        for frame in frames(numbered(number) for number in range(140)):
            writer.step(frame=frame)
        left = shutil.copy(tmp_path / "annotated.mp4", tmp_path / "killed.mp4")
    numbers = [number_in(frame.image) for frame in run_source(Video, uri=str(left))]
    assert numbers[:90] == list(range(90))
    assert beeps_in(left) == pytest.approx([0.2], abs=0.003)


def test_running_out_of_room_is_explained_and_keeps_what_was_written(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    room = record(tmp_path / "whole", noise(150)).stat().st_size // 2
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(EngineError, match=r"annotated\.mp4' cannot be written.*Free some space"):
            record(tmp_path, noise(150))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(run_source(Video, 55, uri=str(tmp_path / "annotated.mp4"))) == 55


def test_a_name_for_another_format_is_refused():
    with pytest.raises(ValueError, match=r"\.mp4"):
        Harness(VideoWriter, file="out.gif")

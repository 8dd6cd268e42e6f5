import itertools
import os
import select
import socket
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from engine import EngineError
from engine.testing import Harness, run_source
from nodes.video.node import Video
from tests.nodes.video.media import number_in, numbered, write

SHORT_GROUPS = {"g": "10", "sc_threshold": "0"}
OPEN_GROUPS = {"x264-params": "keyint=10:open-gop=1:bframes=3:b-adapt=0:scenecut=0"}
UNEVEN = [*(np.arange(20) / 30), *(1 + np.arange(20) / 10)]
PLAYLIST = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n%s\n#EXT-X-ENDLIST\n"
REFERENCES = {
    "segment.m3u8": PLAYLIST % "#EXTINF:1,\n{url}",
    "key.m3u8": PLAYLIST % '#EXT-X-KEY:METHOD=AES-128,URI="{url}"\n#EXTINF:1,\ncrypto+{url}',
    "variants.m3u8": "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n{url}\n",
    "list.ffconcat": "ffconcat version 1.0\nfile '{url}'\n",
    "camera.sdp": "v=0\nc=IN IP4 127.0.0.1\nm=video {port} RTP/AVP 96\na=rtpmap:96 H264/90000\n",
    "manifest.mpd": '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static"><Period>'
    '<AdaptationSet mimeType="video/mp4"><Representation id="1"><BaseURL>{url}</BaseURL></Representation>'
    "</AdaptationSet></Period></MPD>",
}


def shown(frames):
    return [number_in(frame.image) for frame in frames]


def pretend_cores(monkeypatch, count):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(count), raising=False)


def read_until_error(path, **params):
    frames = []
    with (
        Harness(Video, uri=str(path), **params) as harness,
        pytest.raises(EngineError, match="cut off or damaged") as raised,
    ):
        frames.extend(harness.node.produce())
    assert path.name in str(raised.value)
    return frames


def test_frames_keep_their_own_timing(tmp_path):
    frames = run_source(Video, uri=write(tmp_path / "a.mp4", 40, times=UNEVEN))
    assert [frame.index for frame in frames] == shown(frames) == list(range(40))
    assert [frame.time for frame in frames] == pytest.approx(UNEVEN)


def test_time_starts_at_zero_wherever_the_files_clock_does(tmp_path):
    path = write(tmp_path / "a.ts", 30, times=100 + np.arange(30) / 30)
    with Harness(Video, uri=path) as harness:
        info = harness.node.describe()
        frames = list(harness.node.produce())
    assert [frame.time for frame in frames] == pytest.approx(np.arange(30) / 30)
    assert (info.rate, info.frames, info.path, info.start, info.period) == (30, 30, path, 100, None)


def test_joined_recordings_may_change_size_and_restart_their_clock(tmp_path):
    parts = [write(tmp_path / f"{side}.ts", [numbered(0, (side, 64))] * 15) for side in (128, 256)]
    (tmp_path / "a.ts").write_bytes(b"".join(Path(part).read_bytes() for part in parts))
    frames = run_source(Video, uri=str(tmp_path / "a.ts"))
    assert [frame.size for frame in frames] == [(128, 64)] * 15 + [(256, 64)] * 15
    assert [frame.time for frame in frames] == pytest.approx(np.arange(30) / 30)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
@pytest.mark.parametrize("options", [SHORT_GROUPS, OPEN_GROUPS])
def test_a_span_is_a_slice_of_the_whole(tmp_path, name, options):
    path = write(tmp_path / name, 60, options=options)
    whole = run_source(Video, uri=path)
    for first in 9, 10, 20, 21, 38:
        frames = run_source(Video, uri=path, start=first / 30, end=(first + 6) / 30)
        assert [frame.index for frame in frames] == shown(frames) == list(range(first, first + 6))
        assert [frame.time for frame in frames] == pytest.approx(np.arange(6) / 30, abs=0.001)
        assert np.array_equal(frames[0].image, whole[first].image)


def test_numbers_after_start_are_exact_at_a_variable_rate(tmp_path):
    frames = run_source(Video, uri=write(tmp_path / "a.mp4", 40, times=UNEVEN, options=SHORT_GROUPS), start=2.45)
    assert [frame.index for frame in frames] == shown(frames) == [35, 36, 37, 38, 39]


def test_a_bare_stream_with_no_timestamps_is_counted(tmp_path):
    frames = run_source(Video, uri=write(tmp_path / "a.h264", 20, options=SHORT_GROUPS))
    assert shown(frames) == list(range(20))
    assert np.diff([frame.time for frame in frames]) == pytest.approx(1 / 30)


@pytest.mark.parametrize(("span", "lap"), [({}, range(12)), ({"start": 0.1, "end": 0.3}, range(3, 9))])
def test_a_loop_keeps_numbers_and_time_rising(tmp_path, span, lap):
    with Harness(Video, uri=write(tmp_path / "a.mp4", 12), loop=True, **span) as harness:
        info = harness.node.describe()
        frames = list(itertools.islice(harness.node.produce(), 3 * len(lap)))
    assert shown(frames) == list(lap) * 3
    assert [frame.index for frame in frames] == list(range(lap[0], lap[0] + len(frames)))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(len(frames)) / 30)
    assert (info.frames, info.period) == (None, pytest.approx(len(lap) / 30))


def test_live_frames_wait_for_their_moment_and_a_stop_ends_the_wait(tmp_path, monkeypatch):
    waits = []
    with Harness(Video, uri=write(tmp_path / "a.mp4", 4, times=[0, 100, 300, 400]), live=True) as harness:
        frames = harness.node.produce()
        with monkeypatch.context() as patch:
            patch.setattr(harness.node.context.stopping, "wait", waits.append)
            captured = [next(frames).captured for _ in range(3)]
        harness.stop()
        assert list(frames) == []
    rest = waits.pop(2)  # After a frame that came with time to spare.
    assert rest == 0.01 and waits == pytest.approx([0, 100, 300], abs=30)
    assert np.diff(captured) == pytest.approx([100, 200], abs=1)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_pictures_are_upright(tmp_path, turns, mirrored):
    image = np.zeros((64, 128, 3), np.uint8)
    image[:16, :48] = 255
    path = write(tmp_path / "a.mp4", [image], prepare=lambda video: video.set_display_rotation(90 * turns, mirrored))
    expected = np.rot90(image, turns)[:, :: -1 if mirrored else 1]
    (frame,) = run_source(Video, uri=path)
    assert np.array_equal(frame.image > 128, expected > 128)
    assert frame.image.flags.c_contiguous


@pytest.mark.parametrize(("scale", "size"), [(1, (256, 64)), (0.3, (77, 19)), (2, (512, 128))])
def test_pixels_are_square_at_any_scale(tmp_path, scale, size):
    def widen(video):
        video.codec_context.sample_aspect_ratio = Fraction(2)

    (frame,) = run_source(Video, uri=write(tmp_path / "a.mp4", [numbered(77)], prepare=widen), scale=scale)
    assert (frame.size, number_in(frame.image), frame.image.flags.c_contiguous) == (size, 77, True)


@pytest.mark.parametrize(
    "tags", [{}, {"colorspace": 1}, {"color_range": 2}, {"colorspace": 1, "color_range": 2}, {"pix_fmt": "yuv420p10le"}]
)
def test_colour_follows_the_files_tags(tmp_path, tags):
    def tag(video):
        for name, value in tags.items():
            setattr(video, name, value)

    colour = (30, 70, 220)
    (frame,) = run_source(Video, uri=write(tmp_path / "a.mp4", [np.full((64, 64, 3), colour, np.uint8)], prepare=tag))
    assert frame.image[32, 32].tolist() == pytest.approx(colour, abs=4)


def test_any_number_of_cores_gives_the_same_bytes(tmp_path, monkeypatch):
    path = write(tmp_path / "a.mp4", list(np.random.default_rng(0).integers(256, size=(12, 64, 64, 3), dtype=np.uint8)))
    results = []
    for cores in 1, 16:
        pretend_cores(monkeypatch, cores)
        results.append([frame.image.tobytes() for frame in run_source(Video, uri=path)])
    assert results[0] == results[1]


@pytest.mark.parametrize("name", ["jogo 100% às 10:30.MP4", "concat:a.mp4", "take%d.mp4"])
def test_any_name_is_a_file_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / name, 3)
    assert shown(run_source(Video, uri=name)) == [0, 1, 2]


@pytest.mark.parametrize("disguise", ["", ".mp4"])
@pytest.mark.parametrize("name", REFERENCES)
def test_a_local_file_does_not_reach_the_network(tmp_path, name, disguise):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        path = tmp_path / (name + disguise)
        write(tmp_path / "a.ts", 3)
        path.write_text(REFERENCES[name].format(port=port, url=f"http://127.0.0.1:{port}/a.ts"))
        with pytest.raises(EngineError, match=name):
            run_source(Video, uri=str(path))
        assert select.select([server], [], [], 0)[0] == []


@pytest.mark.parametrize(("width", "colour"), [(1278, (36, 57, 208)), (1280, (30, 70, 220))])
def test_untagged_video_is_bt709_from_hd_up(tmp_path, width, colour):
    planes = b"".join(bytes([level]) * (width * 16) for level in (101, 94, 196))
    (tmp_path / "a.y4m").write_bytes(f"YUV4MPEG2 W{width} H16 F30:1 C444\nFRAME\n".encode() + planes)
    (frame,) = run_source(Video, uri=str(tmp_path / "a.y4m"))
    assert frame.image[8, 8].tolist() == pytest.approx(colour, abs=6)


@pytest.mark.parametrize(("transfer", "signal"), [(18, (46, 73, 146)), (16, (60, 82, 121))])
def test_hdr_is_mapped_to_an_ordinary_screen(tmp_path, transfer, signal):
    def tag(video):
        video.pix_fmt = "yuv444p10le"
        video.color_trc = transfer
        video.color_primaries = 9

    images = [np.full((64, 64, 3), colour, np.uint8) for colour in (signal, 0, 255)]
    frames = run_source(Video, uri=write(tmp_path / "a.mp4", images, prepare=tag, options={"qp": "0"}))
    expected = np.array([(40, 60, 200), (0, 0, 0), (255, 255, 255)])
    assert np.array([frame.image[32, 32] for frame in frames]) == pytest.approx(expected, abs=8)


def test_too_large_a_frame_is_refused(tmp_path):
    wide = write(tmp_path / "wide.mkv", [numbered(0, (16_386, 16))], codec="ffv1")
    with pytest.raises(EngineError, match=r"wide\.mkv' is 16386x16"), Harness(Video, uri=wide):
        pass
    small = write(tmp_path / "a.mp4", [numbered(0, (4096, 16))])
    with pytest.raises(EngineError, match=r"a\.mp4' at scale 8 is 32768x128"), Harness(Video, uri=small, scale=8):
        pass


def test_a_stream_that_grows_too_large_ends_there(tmp_path):
    parts = [
        write(tmp_path / f"{w}.mjpeg", [numbered(0, (w, 16))] * 60, codec="mjpeg", prepare=_jpeg) for w in (64, 16_400)
    ]
    (tmp_path / "a.mjpeg").write_bytes(b"".join(Path(part).read_bytes() for part in parts))
    frames = []
    with Harness(Video, uri=str(tmp_path / "a.mjpeg")) as harness, pytest.raises(EngineError, match="is 16400x16"):
        frames.extend(harness.node.produce())
    assert len(frames) == 60


def _jpeg(video):
    video.pix_fmt = "yuvj420p"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", None, "does not exist"),
        ("a.mp4", b"", "is empty"),
        ("a.mp4", b"<html>Not found</html>", "is not a video"),
        ("a.txt", b"Notes on the game.\n" * 500, "is not a video"),
        ("a.mp4", b"\0\0\0\x10ftypisom\0\0\0\0", "no usable index"),
        ("a.srt", b"1\n00:00:00,000 --> 00:00:01,000\nHello\n\n", "no video stream"),
    ],
)
def test_a_bad_file_is_refused_on_opening(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(EngineError, match=f"{name}.*{cause}"), Harness(Video, uri=str(tmp_path / name)):
        pass


def test_an_empty_span_is_refused(tmp_path):
    path = write(tmp_path / "a.mp4", 30)
    with pytest.raises(EngineError, match="no frames from 5 s on; it lasts 1 s"), Harness(Video, uri=path, start=5):
        pass
    with pytest.raises(ValueError, match="later than start"):
        Harness(Video, start=2, end=1)


@pytest.mark.parametrize("cores", [1, 16])
@pytest.mark.parametrize("into_packet", [0, 7])
@pytest.mark.parametrize(("name", "muxer"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_a_cut_off_file_gives_its_frames_and_then_fails(tmp_path, monkeypatch, name, muxer, into_packet, cores):
    pretend_cores(monkeypatch, cores)
    path = tmp_path / name
    with av.open(write(path, 60, options={"bf": "0"}, **muxer)) as container:
        cut = [packet.pos for packet in container.demux()][40] + into_packet
    path.write_bytes(path.read_bytes()[:cut])
    assert shown(read_until_error(path)) == list(range(40))


def test_reading_goes_on_past_damage(tmp_path):
    path = tmp_path / "a.mp4"
    with av.open(write(path, 30, options={"bf": "0"} | SHORT_GROUPS)) as container:
        position = [packet.pos for packet in container.demux()][15]
    with path.open("r+b") as file:
        file.seek(position)
        file.write(b"\xff" * 8)
    assert shown(read_until_error(path))[-10:] == list(range(20, 30))


@pytest.mark.parametrize("start", [0, 0.1])
@pytest.mark.parametrize("groups", [SHORT_GROUPS, OPEN_GROUPS])
def test_damage_anywhere_gives_the_same_frames_and_error_on_any_number_of_cores(tmp_path, monkeypatch, groups, start):
    path = write(tmp_path / "a.mp4", 30, options=groups)
    with av.open(path) as container:
        positions = [packet.pos for packet in container.demux() if packet.size]
    whole = Path(path).read_bytes()
    for position in positions[8:]:
        Path(path).write_bytes(whole[:position] + b"\xff" * 8 + whole[position + 8 :])
        results = []
        for cores in 1, 16:
            pretend_cores(monkeypatch, cores)
            results.append([(frame.index, frame.time) for frame in read_until_error(Path(path), start=start)])
        assert results[0] == results[1]


def test_checking_a_pipeline_loads_no_codecs():
    program = "import sys, nodes.video.node; sys.exit(bool({'av', 'cv2'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", program], check=True)

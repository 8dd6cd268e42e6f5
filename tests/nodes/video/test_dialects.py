"""The many ways in which real cameras and servers speak RTSP, MJPEG and HLS."""

import itertools
import random
import threading
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from engine import EngineError
from engine.testing import Harness, run_source
from nodes.video.clip import Span
from nodes.video.live import camera, stream
from nodes.video.live.device import Unreachable
from nodes.video.live.feed import Feed
from nodes.video.live.jpeg import parts
from nodes.video.live.stream import NetworkStream
from nodes.video.node import Video
from tests.nodes.video.media import number_in, numbered, write
from tests.servers import MjpegServer, RawHttpServer, RtpCamera, jpeg

MULTIPART = b"Content-Type: multipart/x-mixed-replace; boundary=cut\r\n"
PART = "--cut\r\nContent-Type: image/jpeg\r\nContent-Length: {length}\r\n\r\n"
# The response's headers, and the text before and after each picture.
DIALECTS = {
    "standard": (MULTIPART, PART, "\r\n"),
    "boundary after": (MULTIPART, PART.removeprefix("--cut\r\n"), "\r\n--cut\r\n"),
    "blank line first": (MULTIPART, "\r\n" + PART, ""),
    "preamble": (MULTIPART, "HTTP/1.1 200 OK\r\n\r\n" + PART, "\r\n"),
    "another boundary": (MULTIPART, PART.replace("cut", "other"), "\r\n"),
    "no dashes": (MULTIPART, PART.removeprefix("--"), "\r\n"),
    "dashes in the header": (MULTIPART.replace(b"=", b"=--"), PART, "\r\n"),
    "no length": (MULTIPART, "--cut\r\nContent-Type: image/jpeg\r\n\r\n", "\r\n"),
    "wrong length": (MULTIPART, PART.replace("{length}", "99"), "\r\n"),
    "line feeds": (MULTIPART, "--cut\nContent-type: image/jpeg\n\n", "\n"),
    "image/jpg": (MULTIPART, PART.replace("jpeg", "jpg"), "\r\n"),
    "no part headers": (MULTIPART, "--cut\r\n\r\n", "\r\n"),
    "padding": (MULTIPART, PART, "\0\0\0\r\n"),
    "not multipart": (b"Content-Type: text/html\r\n", PART, "\r\n"),
    "endless length": (MULTIPART + b"Content-Length: 2147483647\r\n", PART, "\r\n"),
    "bare": (b"", "", ""),
}


def first_captures(url, count):
    with closing(NetworkStream(url, None, 1).captures()) as captures:
        return list(itertools.islice(captures, count))


def shown(captures):
    return [number_in(capture.picture.image) for capture in captures]


def intervals(captures):
    return np.diff([capture.stream_time for capture in captures])


def mjpeg(before, after, count=10):
    pictures = [jpeg(numbered(number)) for number in range(count)]
    return [
        before.format(length=len(picture), stamp=100 + number / 10).encode() + picture + after.encode()
        for number, picture in enumerate(pictures)
    ]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_picture_of_an_mjpeg_dialect_is_read_on_one_connection(dialect):
    headers, before, after = DIALECTS[dialect]
    with RawHttpServer(mjpeg(before, after), headers) as server:
        captures = first_captures(server.url, 10)
    assert shown(captures) == list(range(10))
    assert server.connections == 1
    assert all(capture.time is None for capture in captures)


def test_mjpeg_is_timed_by_its_part_headers():
    with RawHttpServer(mjpeg("--cut\r\nX-Timestamp: {stamp:.6f}\r\n\r\n", "\r\n"), MULTIPART) as server:
        assert intervals(first_captures(server.url, 10)) == pytest.approx(0.1)


def test_a_camera_may_take_longer_over_its_first_picture(monkeypatch):
    monkeypatch.setattr(stream, "MAX_SILENCE", 0.2)
    with RawHttpServer([b"".join(mjpeg(PART, "\r\n"))], MULTIPART, delay=0.6) as server:
        assert shown(first_captures(server.url, 1)) == [0]


def test_a_web_page_is_refused_as_such():
    with RawHttpServer([b"<html>Log in</html>"]) as server, pytest.raises(EngineError, match="web page"):
        first_captures(server.url, 1)


@pytest.mark.parametrize("seed", range(20))
def test_jpegs_are_found_however_the_bytes_are_cut_and_whatever_lies_between(seed):
    chance = random.Random(seed)
    expected = []
    for number in range(6):
        picture = jpeg(numbered(number))
        lacks_end_mark = number < 5 and chance.random() < 0.3
        follows_one_without = expected and not expected[-1][1].endswith(b"\xff\xd9")
        between = b"" if follows_one_without else chance.randbytes(chance.randrange(99)).replace(b"\xff", b"")
        expected.append((between, picture[:-2] if lacks_end_mark else picture))
    data = b"".join(itertools.chain(*expected))
    cuts = sorted(chance.sample(range(len(data)), chance.choice([1, 30, len(data) // 2])))
    assert list(parts(data[start:end] for start, end in itertools.pairwise([0, *cuts, None]))) == expected


@pytest.mark.parametrize(
    ("name", "muxer"),
    [("a.ts", {}), ("a.mp4", {"movflags": "empty_moov+frag_keyframe"}), ("a.mkv", {"live": "1"})],
)
def test_a_live_container_keeps_its_spacing_and_never_ends_as_if_complete(tmp_path, name, muxer):
    data = Path(write(tmp_path / name, 20, options={"g": "5"}, **muxer)).read_bytes()
    captures = []
    with RawHttpServer([data]) as server, pytest.raises(Unreachable, match="ended its stream"):
        captures.extend(NetworkStream(server.url, None, 1).captures())
    assert shown(captures) == list(range(20))
    assert intervals(captures) == pytest.approx(1 / 30, abs=0.001)
    assert server.connections == 1


def test_a_live_container_that_falls_silent_is_given_up(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(stream, "MAX_SILENCE", 0.2)
    chunks = itertools.chain([Path(write(tmp_path / "a.ts", 20)).read_bytes()], itertools.repeat(b"", 1000))
    with RawHttpServer(chunks) as server, pytest.raises(Unreachable):
        list(NetworkStream(server.url + "?key=s3cret", None, 1).captures())
    assert "s3cret" not in capfd.readouterr().err


@pytest.mark.parametrize("b_frames", ["0", "2"])
@pytest.mark.parametrize("first_stamp", [0, 2**32 - 150_000, 2**32 - 20_000])
def test_a_burst_of_rtsp_frames_keeps_its_spacing(tmp_path, b_frames, first_stamp):
    video = write(tmp_path / "a.ts", 40, options={"bf": b_frames})
    with RtpCamera(video, first_stamp=first_stamp) as server:
        captures = first_captures(server.url, 30)
    assert shown(captures) == list(range(30))
    assert intervals(captures) == pytest.approx(1 / 30)
    assert server.transports == ["tcp"]


@pytest.mark.parametrize("tcp", [461, 400, 500, 551, "udp", "hang up", "silence"])
def test_a_camera_without_tcp_is_read_over_udp(tmp_path, monkeypatch, tcp):
    if tcp == "silence":
        monkeypatch.setattr(stream, "MAX_FIRST_WAIT", 0.5)
    with RtpCamera(write(tmp_path / "a.ts", 20), tcp=tcp) as server:
        assert shown(first_captures(server.url, 10)) == list(range(10))
    assert server.transports == ["tcp", "udp"]


@pytest.mark.parametrize(("tcp", "transports"), [("accept", ["tcp", "tcp"]), (461, ["tcp", "udp", "udp"])])
def test_time_runs_on_through_a_reconnection_by_the_same_transport(tmp_path, tcp, transports):
    with RtpCamera(write(tmp_path / "a.ts", 120), tcp=tcp) as server:
        device = NetworkStream(server.url, None, 1)
        with closing(Feed(device, Span(), threading.Event(), live=True, persist=False).open()) as feed:
            frames = feed.frames()
            seen = [next(frames)]
            while len(seen) < 2 or number_in(seen[-1].image) > number_in(seen[-2].image):
                seen.append(next(frames))
    before, after = seen[-2:]
    assert after.time - before.time >= after.captured - before.captured - 0.01
    assert server.transports == transports


class Broadcast(MjpegServer):
    """Serves segments of six numbered frames, and whichever playlist `publish` last gave."""

    def __init__(self, folder):
        super().__init__([])
        self.url += ".m3u8"
        for segment in range(4):
            numbers = range(6 * segment, 6 * segment + 6)
            path = write(folder / "a.ts", list(map(numbered, numbers)), times=[1 + n / 30 for n in numbers])
            self.pages[f"/{segment}.ts"] = Path(path).read_bytes()

    def publish(self, segments, *, ended=False, length=0.2):
        lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", f"#EXT-X-MEDIA-SEQUENCE:{segments[0]}"]
        lines += [f"#EXTINF:{length},\n{segment}.ts" for segment in segments]
        self.pages["/camera.m3u8"] = "\n".join([*lines, "#EXT-X-ENDLIST" * ended, ""]).encode()


def test_a_live_playlist_is_followed_through_a_long_wait_until_it_is_finished(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "MAX_SILENCE", 0.3)
    with Broadcast(tmp_path) as server:
        server.publish([0, 1])
        device = NetworkStream(server.url, None, 1)
        connection = device.captures()
        captures = list(itertools.islice(connection, 6))
        threading.Timer(0.8, server.publish, [[1, 2, 3]], {"ended": True}).start()
        with pytest.raises(Unreachable):
            captures.extend(connection)
        assert list(device.captures()) == []
    assert shown(captures) == list(range(24))
    assert intervals(captures) == pytest.approx(1 / 30, abs=0.001)


def test_a_reopened_playlist_repeats_no_frame(tmp_path):
    with Broadcast(tmp_path) as server:
        server.publish([0, 1, 2])
        device = NetworkStream(server.url, None, 1)
        numbers = []
        for _ in range(2):
            with closing(device.captures()) as captures:
                numbers += shown(itertools.islice(captures, 5))
    assert numbers == list(range(10))


def test_a_finished_playlist_plays_once_and_must_be_whole(tmp_path):
    with Broadcast(tmp_path) as server:
        server.publish([0, 1, 2, 3], ended=True)
        assert [number_in(frame.image) for frame in Video(uri=server.url)] == list(range(24))
        server.publish([0, 1], ended=True, length=1)
        with pytest.raises(EngineError, match=r"only 0\.4 s of a playlist of 2\.0 s"):
            list(Video(uri=server.url))


class StalledCapture:
    """As DirectShow's, for a camera that stops after `pictures`: `grab` succeeds and `retrieve` does not."""

    def __init__(self, pictures):
        self._images = iter([numbered(7)] * pictures)

    def retrieve(self):
        image = next(self._images, None)
        return image is not None, image

    def get(self, _):
        return 0.0

    def grab(self, *_):
        return True

    isOpened = set = release = grab


def test_a_camera_that_grabs_but_gives_nothing_is_refused_or_reopened(monkeypatch, caplog):
    monkeypatch.setattr(camera, "MAX_SECONDS_WITHOUT_PICTURE", 0.05)
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: StalledCapture(0))
    with pytest.raises(EngineError, match="camera 0 is connected but gives no pictures"):
        run_source(Video, uri="0", live=True)
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: StalledCapture(1))
    with Harness(Video, uri="0", live=True) as source:
        assert len(list(itertools.islice(source.node.produce(), 2))) == 2
    assert "Trying again" in caplog.text

"""Live inputs, against real servers and pipes."""

import functools
import itertools
import logging
import signal
import subprocess
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import av
import cv2
import numpy as np
import pytest

from engine import EngineError
from engine.testing import Harness, run_source
from nodes.video.clip import Span
from nodes.video.live.address import live_kind, server_of
from nodes.video.live.camera import Camera, CameraRequest
from nodes.video.live.device import Unreachable
from nodes.video.live.feed import Feed
from nodes.video.live.jpeg import split
from nodes.video.node import Video
from tests import pipelines
from tests.servers import MjpegServer, RtspServer, jpeg

COLOUR = (40, 120, 200)


def picture(width=160, height=120):
    return np.full((height, width, 3), COLOUR, np.uint8)


def until_size(frames, size):
    return next(frame for frame in frames if frame.size == size)


def write_h264(path, count):
    with av.open(str(path), "w") as output:
        stream = output.add_stream("libx264", 30, width=160, height=120)
        for level in range(count):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((120, 160, 3), level * 20, np.uint8))))
        output.mux(stream.encode(None))


@contextmanager
def files_served(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def logging_pipeline(folder):
    return pipelines.write(folder, source={"type": "video"}, log=pipelines.probe("Log", "source"))


def test_kinds():
    uris = ["0", "/dev/video2", "RTSPS://camera/a", "-", "0.mp4", "./0"]
    assert list(map(live_kind, uris)) == ["camera", "camera", "stream", "pipe", None, None]


@pytest.mark.parametrize("rest", ["me:s3cret@host/a", "me:a/s3cret@host", "host/pw=s3cret", "host?pw=a@s3cret"])
def test_names_hold_no_password(rest):
    assert "s3cret" not in server_of(f"rtsp://{rest}")


def test_mjpeg_is_scaled_and_ends_on_time(caplog):
    caplog.set_level(logging.INFO)
    with MjpegServer([picture()]) as server:
        frames = run_source(Video, uri=server.url, live=True, scale=0.5, end=0.3)
    assert (frames[0].index, frames[0].time, frames[0].size) == (0, 0, (80, 60))
    assert np.allclose(frames[0].image, COLOUR, atol=4)
    assert frames[-1].time < 0.3
    assert caplog.text.count("gives 80x60 mjpeg") == 1


def test_a_slow_reader_gets_the_newest_frame():
    with MjpegServer([picture()], 100) as server, Harness(Video, uri=server.url, live=True) as source:
        frames = source.node.produce()
        first = next(frames)
        pipelines.wait_for(lambda: len(server.sent) > 60)
        assert next(frames).index > first.index + 1


@pytest.mark.parametrize("fault", ["drop", "silence"])
def test_a_lost_stream_is_reopened_at_another_size(fault):
    with MjpegServer([picture()]) as server, Harness(Video, uri=server.url, live=True) as source:
        frames = source.node.produce()
        before = next(frames)
        if fault == "drop":
            server.stop()
            server.start()
        server.silent = fault == "silence"
        pipelines.wait_for(lambda: server.connections > 1)
        server.images = [picture(64, 48)]
        server.silent = False
        after = until_size(frames, (64, 48))
    assert after.index > before.index and after.time > before.time and after.captured > before.captured


def test_only_a_restarted_source_waits_for_its_server():
    server = MjpegServer([picture()])
    with pytest.raises(EngineError, match="Check the address"):
        run_source(Video, uri=server.url, live=True)
    with Harness(Video, uri=server.url, live=True, restarted=True) as source, server:
        assert next(source.node.produce()).size == (160, 120)


def test_passwords():
    with MjpegServer([picture()], login=("me", "right")) as server:
        right, wrong = (server.url.replace("//", f"//me:{word}@") for word in ("right", "s3cret"))
        assert run_source(Video, 1, uri=right, live=True)
        with pytest.raises(EngineError, match="refused the login") as caught:
            run_source(Video, uri=wrong, live=True)
    assert "s3cret" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "uri", ["rtsp:/me:s3cret@host/a", "rtsp//host/s3cret", "me:s3cret@host/a", "rtmp://host/s3cret", "'rtsp://s3cret'"]
)
def test_a_mistyped_url_is_refused_unseen(uri):
    with pytest.raises(ValueError, match=r"mistyped or not supported.*rtsp://, rtsps://") as caught:
        Harness(Video, uri=uri)
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize("uri", [" http://me:${WORD}@${HOST}/camera ", "${URL}", "http://${LOGIN}@${HOST}/camera"])
def test_a_url_is_filled_in_from_the_environment(monkeypatch, caplog, uri):
    caplog.set_level(logging.INFO)
    word = "s3cret /?#@:%41+é"
    with MjpegServer([picture()], login=("me", word)) as server:
        host = f"127.0.0.1:{server.port}"
        url = f"http://me:{quote(word, safe='')}@{host}/camera"
        for name, value in {"WORD": word, "HOST": host, "URL": url, "LOGIN": f"me:{word}"}.items():
            monkeypatch.setenv(name, value)
        assert run_source(Video, 1, uri=uri, live=True)
    with pytest.raises(EngineError, match=r"\$\{(HOST|URL)\} cannot be read") as caught:
        run_source(Video, uri=uri, live=True)
    told = caplog.text + "".join(traceback.format_exception(caught.value))
    assert "s3cret" not in told and host not in told


@pytest.mark.parametrize(("uri", "message"), [("rtsp://${UNSET}/a", "UNSET is empty"), ("${WORD}", "does not exist")])
def test_a_variable_that_gives_no_url_is_refused(monkeypatch, uri, message):
    monkeypatch.setenv("WORD", "s3cret")
    with pytest.raises(EngineError, match=message) as caught:
        run_source(Video, uri=uri, live=True)
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize("name", ["${HOME}.mkv", "a${HOME}.mkv", "me:you@home.flv"])
def test_a_files_name_is_literal(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_h264(tmp_path / name, 3)
    assert len(run_source(Video, uri=name)) == 3


def test_a_camera_is_tried_again_while_the_system_asks_for_access(caplog):
    caplog.set_level(logging.INFO)
    server = MjpegServer([picture()])
    stopping = threading.Event()
    camera = Camera(server.url, CameraRequest(), 1, cv2.CAP_FFMPEG)
    with (
        pytest.raises(Unreachable),
        closing(Feed(camera, Span(), stopping, live=True, persist=False, asking=0.01)) as feed,
    ):
        feed.open()
    caplog.clear()
    with (
        closing(Feed(camera, Span(), stopping, live=True, persist=False, asking=60)) as feed,
        ThreadPoolExecutor() as pool,
    ):
        opening = pool.submit(feed.open)
        pipelines.wait_for(lambda: "Allow access" in caplog.text)
        with server:
            opening.result()
            assert next(feed.frames()).image.shape == (120, 160, 3)


def test_oversized_frames_are_refused():
    with MjpegServer([picture(16_400, 8)]) as server, pytest.raises(EngineError, match="16400x8"):
        run_source(Video, uri=server.url, live=True)


@pytest.mark.parametrize("name", ["clip.mkv", "clip.ts"])
def test_a_served_file_plays_once_in_order(tmp_path, name):
    write_h264(tmp_path / name, 10)
    with files_served(tmp_path) as url:
        frames = run_source(Video, 20, uri=f"{url}/{name}", live=True)
    assert [round(frame.image.mean() / 20) for frame in frames] == list(range(10))
    assert frames[-1].time == pytest.approx(0.3, abs=0.002)


def test_a_playlist_cannot_name_a_local_file(tmp_path):
    write_h264(tmp_path / "clip.ts", 10)
    entry = f"#EXTINF:1,\nfile://{tmp_path}/clip.ts"
    (tmp_path / "list.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n{entry}\n#EXT-X-ENDLIST\n")
    with files_served(tmp_path) as url, pytest.raises(EngineError):
        run_source(Video, uri=f"{url}/list.m3u8", live=True)


@pytest.mark.parametrize("step", [1, 7, 10_000])
def test_jpegs_are_split_past_their_thumbnails(step):
    plain = jpeg(picture(16, 16))
    nested = plain[:2] + b"\xff\xe1" + (len(plain) + 2).to_bytes(2) + plain + plain[2:]
    data = b"junk" + nested + plain
    assert list(split(data[at : at + step] for at in range(0, len(data), step))) == [nested, plain]


@pytest.mark.parametrize("name", ["in.h264", "in.mjpeg"])
def test_standard_input_is_read_to_its_end(tmp_path, name):
    write_h264(tmp_path / "in.h264", 10)
    (tmp_path / "in.mjpeg").write_bytes(jpeg(picture()) * 10)
    with (tmp_path / name).open("rb") as data:
        done = pipelines.run(logging_pipeline(tmp_path), tmp_path / "out", "-i", "-", "--mode", "lossless", stdin=data)
    assert done.returncode == 0, done.stderr
    assert pipelines.logged(tmp_path / "out") == list(range(10))


def test_ctrl_c_ends_a_run_whose_input_is_silent(tmp_path):
    out = tmp_path / "out"
    with pipelines.running(logging_pipeline(tmp_path), out, "-i", "-", stdin=subprocess.PIPE, text=False) as process:
        process.stdin.write(jpeg(picture()))
        process.stdin.flush()
        pipelines.wait_for(lambda: pipelines.logged(out), 20)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0


def test_a_missing_camera_is_refused_in_one_line(tmp_path):
    done = pipelines.run(logging_pipeline(tmp_path), tmp_path / "out", "-i", "987")
    assert done.returncode == 2
    assert "engine cameras" in done.stderr and len(done.stderr.splitlines()) == 1


def test_the_camera_layer_reads_through_opencv():
    with MjpegServer([picture()], 200) as server:
        camera = Camera(server.url, CameraRequest((640, 480), 30, "MJPG"), 0.5, cv2.CAP_FFMPEG)
        with closing(camera.captures()) as captures:
            first, second = itertools.islice(captures, 2)
    assert first.picture.image.shape == (60, 80, 3) and np.allclose(first.picture.image, COLOUR, atol=4)
    assert not np.shares_memory(first.picture.image, second.picture.image)


@pytest.mark.system
def test_rtsp_with_a_password_survives_a_restart():
    with RtspServer(login=("me", "right")) as server:
        with pytest.raises(EngineError, match="refused the login"):
            run_source(Video, uri=server.url.replace("//", "//me:wrong@"), live=True)
        with Harness(Video, uri=server.url.replace("//", "//me:right@"), live=True) as source:
            frames = source.node.produce()
            before = next(frames)
            server.stop()
            server.start()
            *_, after = itertools.islice(frames, 5)
    assert after.size == (320, 240) and after.index > before.index and after.time > before.time

"""`video_writer` pushing to a real mediamtx."""

import contextlib

import av
import psutil
import pytest

from engine import EngineError
from engine.testing import Harness
from nodes.write.video_writer import VideoWriter
from tests.pipelines import free_port, logged, probe, run, running, summary, wait_for, write
from tests.receivers import MediaServer, stopped


def pipeline(folder, address, count=10**6, top=None, **params):
    nodes = {"source": probe("Camera", count=count, rate=10, size=96), "log": probe("Log", "source")}
    nodes["stream"] = {"type": "video_writer", "inputs": {"frame": "source"}, "params": {"file": address, **params}}
    return write(folder, top=top, **nodes)


@contextlib.contextmanager
def pushing(folder, address, **options):
    """`said` is set once the run has ended."""
    with running(pipeline(folder, address, **options), folder / "out") as process:
        yield process
        process.terminate()
        process.said = "".join(process.communicate(timeout=60))
    assert process.returncode == 0, process.said
    assert "Traceback" not in process.said


def played(server, path="live"):
    """The number of a frame that a viewer gets now. Each is filled with its own."""
    wait_for(lambda: server.has_stream(path))
    url = server.urls["rtsp"].replace("live", path)
    with av.open(url, options={"rtsp_transport": "tcp", "analyzeduration": "1"}, timeout=20) as stream:
        image = next(stream.decode(video=0)).to_ndarray(format="bgr24")
    assert image.shape == (96, 96, 3)
    return image.mean()


def wait_for_frames(folder, count):
    wanted = len(logged(folder / "out")) + count
    wait_for(lambda: len(logged(folder / "out")) >= wanted)
    return wanted


@pytest.mark.system
@pytest.mark.parametrize("scheme", ["rtsp", "rtmp", "srt"])
def test_a_stream_comes_back_with_its_server_and_no_frame_is_dropped(tmp_path, scheme):
    with MediaServer(tmp_path) as server, pushing(tmp_path, server.urls[scheme]):
        played(server)
        with stopped(server):
            restarted_at = wait_for_frames(tmp_path, 20)
        assert played(server) > restarted_at - 4
    assert summary(tmp_path / "out")["dropped"] == 0
    assert not list((tmp_path / "out").glob("*.mp4"))


@pytest.mark.system
def test_a_server_that_hangs_costs_no_frame_and_leaves_no_process(tmp_path):
    with MediaServer(tmp_path) as server:
        with server.frozen(), pushing(tmp_path, server.urls["rtsp"]) as process:
            wait_for_frames(tmp_path, 70)
            children = psutil.Process(process.pid).children(recursive=True)
        assert "did not answer in time" in process.said
    assert summary(tmp_path / "out")["dropped"] == 0
    wait_for(lambda: not any(child.is_running() and child.status() != "zombie" for child in children), 10)


@pytest.mark.system
@pytest.mark.parametrize("scheme", ["rtsp", "srt"])
def test_a_password_reaches_the_server_and_no_command_line_or_output(tmp_path, monkeypatch, scheme):
    monkeypatch.setenv("STREAM_KEY", "s3cret")
    with MediaServer(tmp_path, login=("me", "s3cret")) as server:
        url = server.urls[scheme]
        address = url + ":me:${STREAM_KEY}" if scheme == "srt" else url.replace("//", "//me:${STREAM_KEY}@")
        with pushing(tmp_path, address) as process:
            played(server)
            commands = [child.cmdline() for child in psutil.Process(process.pid).children(recursive=True)]
            server.stop()
            wait_for_frames(tmp_path, 10)
    assert "s3cret" not in f"{commands} {process.said} {summary(tmp_path / 'out')}"


@pytest.mark.system
def test_a_refusal_is_named(tmp_path):
    with MediaServer(tmp_path, login=("me", "s3cret")) as server:
        done = run(pipeline(tmp_path, server.urls["rtsp"].replace("//", "//me:wrong@"), 50), tmp_path / "out")
    assert "401" in done.stderr
    assert "No video reached rtsp://127.0.0.1" in done.stdout


@pytest.mark.system
@pytest.mark.parametrize("scheme", ["rtsps", "rtmps"])
def test_tls_is_verified(tmp_path, issue, scheme):
    certificate = issue("127.0.0.1")
    with MediaServer(tmp_path, tls=certificate) as server:
        done = run(pipeline(tmp_path, server.urls[scheme], 30), tmp_path / "refused")
        assert "No video reached" in done.stdout
        assert "certificate" in done.stderr
        assert not server.has_stream()
        with pushing(tmp_path, server.urls[scheme], certificate=str(certificate)):
            played(server)


@pytest.mark.system
@pytest.mark.parametrize("scheme", ["rtsp", "srt"])
def test_each_of_several_inputs_has_its_own_stream(tmp_path, scheme):
    inputs = {"east": "a", "west": "b"}
    with MediaServer(tmp_path) as server, pushing(tmp_path, server.urls[scheme], top={"inputs": inputs}):
        for name in inputs:
            played(server, f"live/{name}")


def test_a_server_that_is_down_is_reported_and_fails_no_run(tmp_path):
    done = run(pipeline(tmp_path, f"rtsp://127.0.0.1:{free_port()}/live", 5), tmp_path / "out")
    assert done.returncode == 0
    assert "Connection refused" in done.stderr
    assert "No video reached" in done.stdout


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"file": "http://host/live"}, "should begin with rtsp://"),
        ({"file": "srt://host"}, "needs a host and a port"),
        ({"file": "rtsp://host/live", "segment": 60}, "a second video_writer"),
    ],
)
def test_a_wrong_stream_is_refused(params, message):
    with pytest.raises(EngineError, match=message):
        Harness(VideoWriter, **params)

import os
import signal

import av
import numpy as np
import pytest

from tests.pipelines import free_port, logged, probe, run, running, summary, wait_for, write


@pytest.mark.parametrize("failure", ["die", "hang", "hold_gil"])
def test_a_live_process_that_dies_or_hangs_is_restarted(tmp_path, failure):
    middle = probe("Pass", "source", "far", timeout=0.5, at=10, do=failure, once=True)
    nodes = {"middle": middle, "log": probe("Log", {"frame": "source", "other": "middle"})}
    out = tmp_path / "out"
    with running(write(tmp_path, source=probe("Camera", count=10**6, size=200), **nodes), out) as process:
        wait_for(lambda: len(logged(out)) > 25)
        process.terminate()
        assert process.wait(30) == 0
    assert logged(out) == sorted(set(logged(out))) == logged(out, key="other")
    assert logged(out, key="pixel") == [frame % 256 for frame in logged(out)]
    assert summary(out)["restarts"] == 1


def test_numbers_keep_rising_and_files_are_kept_when_the_source_is_killed(tmp_path):
    out = tmp_path / "out"
    with running(write(tmp_path, source=probe("Camera", count=10**6), log=probe("Log", "source")), out) as process:
        wait_for(lambda: len(logged(out)) > 20)
        os.kill(logged(out, key="pid")[0], signal.SIGKILL)
        wait_for(lambda: len(set(logged(out, key="pid")[-10:])) == 1 and len(set(logged(out, key="pid"))) == 2)
        process.terminate()
        assert process.wait(30) == 0
    assert logged(out)[0] == 0
    for key in ("frame", "time"):
        assert logged(out, key=key) == sorted(set(logged(out, key=key)))


def test_a_process_that_keeps_failing_ends_the_run(tmp_path):
    config = write(tmp_path, source=probe("Camera", count=10**6), middle=probe("Pass", "source", "far", at=0, do="die"))
    done = run(config, tmp_path / "out")
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].endswith(". It failed 5 times in a row.")


@pytest.mark.parametrize("mode", ["lossless", "live"])
def test_two_hosts_that_only_dial_are_relayed_by_the_third(tmp_path, mode):
    nodes = {
        "source": probe("Count", process="a", count=40, size=200),
        "middle": probe("Pass", "source", "b"),
        "log": probe("Log", {"frame": "middle", "other": "source"}, "c"),
        "window": probe("Window", "middle", "c"),
    }
    config = write(tmp_path, mode, {"processes": {"b": {"address": f"localhost:{free_port()}"}}}, **nodes)
    with (
        running(config, tmp_path / "a", "--process", "a") as first,
        running(config, tmp_path / "c", "--process", "c", "--headless") as last,
    ):
        assert run(config, tmp_path / "b", "--process", "b").returncode == first.wait(30) == last.wait(30) == 0
    frames = logged(tmp_path / "c")
    assert frames == logged(tmp_path / "c", key="other")
    assert frames == list(range(40)) if mode == "lossless" else frames[-1] == 39
    assert logged(tmp_path / "c", key="pixel") == pytest.approx(frames, abs=2 * (mode == "live"))


@pytest.mark.parametrize(("mode", "codec"), [("lossless", "aac"), ("lossless", "pcm_s16le"), ("live", "aac")])
def test_a_video_writer_on_another_host_writes_the_same_sound(tmp_path, mode, codec):
    with av.open(clip := tmp_path / "clip.mov", "w") as file:
        video = file.add_stream("libx264", 30, width=64, height=48)
        audio = file.add_stream(codec, 44100, layout="mono")
        sweep = av.AudioFrame.from_ndarray(np.int16([9000 * np.sin(np.arange(132300) ** 2 / 1e6)]), "s16", "mono")
        sweep.sample_rate = 44100
        sweep.pts = 0
        file.mux([packet for _ in range(90) for packet in video.encode(av.VideoFrame(64, 48))] + video.encode())
        file.mux(audio.encode(sweep) + audio.encode())
    writer = {"type": "video_writer", "inputs": {"frame": "source"}, "process": "b", "params": {"segment": 60}}
    source = {"type": "video", "params": {"uri": str(clip), "start": 0.5, "end": 2}, "process": "a"}
    top = {"processes": {"b": {"address": f"localhost:{free_port()}"}}}
    config = write(tmp_path, mode, top, source=source, writer=writer)
    assert run(config, tmp_path / "one", "--mode", "lossless").returncode == 0
    with running(config, tmp_path / "a", "--process", "a") as first:
        assert run(config, tmp_path / "b", "--process", "b").returncode == first.wait(30) == 0

    def heard(folder):
        with av.open(next((tmp_path / folder).glob("*.mp4"))) as file:
            return np.hstack([frame.to_ndarray()[0] for frame in file.decode(audio=0)])[:44100]

    assert heard("one").std() > 0.1
    assert heard("b") == pytest.approx(heard("one"), abs=1e-3)

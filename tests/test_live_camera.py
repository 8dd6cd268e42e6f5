"""webcam.yaml from end to end: an RTSP camera, a real window and a subscriber."""

import cv2
import msgpack
import numpy as np
import pytest
import zmq

from engine.testing import frames, run_node
from nodes.write.video_writer import VideoWriter
from tests.pipelines import free_port, running, wait_for
from tests.screen import virtual_screen
from tests.servers import RtspServer


@pytest.fixture
def clip(tmp_path):
    """A green disc that sways around (300, 160)."""
    wall = cv2.resize(np.random.default_rng(0).integers(90, 160, (20, 36, 3), np.uint8), (576, 320))
    sway = 300 + 8 * np.sin(np.linspace(0, 2 * np.pi, 60))
    run_node(
        VideoWriter,
        frames(cv2.circle(wall.copy(), (int(x), 160), 40, (60, 200, 40), -1) for x in sway),
        folder=tmp_path,
    )
    return tmp_path / "annotated.mp4"


@pytest.mark.system
def test_a_dragged_box_is_published_and_outlives_a_restart_of_the_camera(tmp_path, clip):
    address = f"tcp://127.0.0.1:{free_port()}"
    with (
        zmq.Context() as context,
        context.socket(zmq.SUB) as socket,
        virtual_screen() as screen,
        RtspServer(clip) as camera,
    ):
        socket.conflate = True
        socket.rcvtimeo = 90_000
        socket.linger = 0
        socket.subscribe(b"")
        socket.connect(address)

        def tracked():
            track = msgpack.unpackb(socket.recv())["message"]
            return track if track["state"] == "tracking" else None

        options = "-i", camera.url, "--set", f"publish.address={address}"
        with running("webcam", tmp_path / "out", *options, env=screen.env) as process:
            wait_for(lambda: msgpack.unpackb(socket.recv())["frame"] > 15)
            screen.drag(screen.window(), (255, 115), (300, 160), (345, 205))
            before = wait_for(tracked)
            camera.stop()
            wait_for(lambda: not (socket.poll(300) and socket.recv()))
            camera.start()
            after = wait_for(tracked)
            screen.press(screen.window(), "q")
            assert process.wait(30) == 0
    assert after["frame"] > before["frame"]
    assert after["time"] > before["time"]
    for track in (before, after):
        assert (track["x"] + track["w"] / 2, track["y"] + track["h"] / 2) == pytest.approx((300, 160), abs=25)

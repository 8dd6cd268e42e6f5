import asyncio
import re
import subprocess
import sys

import msgpack
import numpy as np
import pytest
import zmq
import zmq.auth

from engine import EngineError, Frame
from engine.testing import Harness
from nodes.messages import Track
from nodes.write.publish import Publish
from tests.pipelines import ROOT, free_port, wait_for


@pytest.fixture
def address():
    return f"tcp://127.0.0.1:{free_port()}"


@pytest.fixture
def subscribe(address):
    context = zmq.Context()

    def subscribe(**options):
        socket = context.socket(zmq.SUB)
        for name, value in options.items():
            setattr(socket, name, value)
        socket.subscribe(b"")
        socket.connect(address)
        return socket

    yield subscribe
    context.destroy(0)


def heard(harness, socket, message):
    wait_for(lambda: harness.step(message=message) or socket.poll(20))
    (part,) = socket.recv_multipart()
    return msgpack.unpackb(part)


def test_a_frame_arrives_whole_with_its_stamp(address, subscribe):
    image = np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8)
    with Harness(Publish, address=address) as harness:
        record = heard(harness, subscribe(), Frame(image, 7, 0.25, 1700000000.123456))
    array = record.pop("message")["image"]
    assert record == {
        "version": 1,
        "frame": 7,
        "time": 0.25,
        "captured": 1700000000.123456,
        "width": 300,
        "height": 200,
    }
    assert np.array_equal(np.frombuffer(array["data"], array["dtype"]).reshape(array["shape"]), image)


def test_the_documented_subscriber_reads_tracks(address):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "sending.md").read_text(), re.DOTALL)[1]
    code = code.replace("tcp://127.0.0.1:5556", address) + "    break\n"
    with (
        Harness(Publish, address=address) as harness,
        subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as subscriber,
    ):
        wait_for(lambda: harness.step(message=Track(0, 0, "tracking", 1.5, 2.5, 3, 4)) or subscriber.poll() is not None)
        assert subscriber.stdout.read() == "tracking 1.5 2.5\n"


def test_the_network_needs_a_key_and_a_busy_port_is_named(address):
    with pytest.raises(ValueError, match="engine keys"):
        Harness(Publish, address="tcp://0.0.0.0:5556")
    with Harness(Publish, address=address), pytest.raises(EngineError, match="already in use"):
        Harness(Publish, address=address).__enter__()


def test_with_a_key_only_listed_subscribers_hear(address, subscribe, tmp_path):
    server, client = (zmq.auth.create_certificates(tmp_path, name)[1] for name in ("camera", "robot"))

    def subscribe_as(public, secret):
        return subscribe(
            curve_publickey=public, curve_secretkey=secret, curve_serverkey=zmq.auth.load_certificate(server)[0]
        )

    with Harness(Publish, address=address, key=server) as harness:
        strangers = subscribe(), subscribe_as(*zmq.curve_keypair())
        assert heard(harness, subscribe_as(*zmq.auth.load_certificate(client)), 42)["message"] == 42
        assert not any(harness.step(message=42) or socket.poll(50) for socket in strangers * 3)


def test_keys_work_where_the_event_loop_cannot_watch_sockets(address, subscribe, tmp_path, monkeypatch):
    """As on Windows."""
    monkeypatch.setattr(asyncio.SelectorEventLoop, "add_reader", asyncio.AbstractEventLoop.add_reader)
    test_with_a_key_only_listed_subscribers_hear(address, subscribe, tmp_path)

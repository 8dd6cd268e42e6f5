"""From capture to a receiver, by ZeroMQ, UDP and OSC. They take turns, frame by frame, in one live run of webcam.yaml.

The input is always the demo scene, in which the ball's place is known.
"""

import contextlib
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import zmq
from pythonosc.osc_packet import OscPacket

from nodes.video.demo import basketball
from tools.bench.children import LIMIT, ROOT, BenchError
from tools.bench.footage import Footage
from tools.bench.tables import number, table

SECONDS = 40
"""For each round."""
SETTLING_SECONDS = 3
START_FRAME = 15

Fields = dict[str, Any]
READERS: dict[str, Callable[[bytes], Fields]] = {
    "tcp": lambda data: msgpack.unpackb(data)["message"],
    "udp": lambda data: json.loads(data)["message"],
    "osc": lambda data: {each.message.address[1:]: each.message.params[0] for each in OscPacket(data).messages},
}


def measure(footage: Footage, rounds: int) -> str:
    delays = _delays(SECONDS * rounds)
    tails = {scheme: np.percentile(each, 99, axis=0) for scheme, each in delays.items()}
    rows = []
    for scheme, each in delays.items():
        figures = np.median(each, axis=0)[0], tails[scheme][0], tails[scheme][1]
        rows.append([f"`{scheme}://`", *map(number, figures), f"{tails[scheme][0] - tails['tcp'][0]:+.2f}"])
    head = ["Address", "Median, ms", "99th percentile, ms", "The same, from the tracker on", "Beyond ZeroMQ's, ms"]
    return table(head, rows)


def _delays(seconds: float) -> dict[str, list[tuple[float, float]]]:
    """For each message, the milliseconds since its frame's capture and since its position was known."""
    delays: dict[str, list[tuple[float, float]]] = {scheme: [] for scheme in READERS}
    with contextlib.ExitStack() as stack:
        poller = zmq.Poller()
        receivers = {}
        addresses = {}
        for scheme in READERS:
            addresses[scheme], key, receive = _listen(scheme, stack)
            receivers[key] = scheme, receive
            poller.register(key, zmq.POLLIN)
        _start_run(addresses, stack)
        began = None
        while began is None or time.time() < began + seconds:
            ready = poller.poll(1000 * LIMIT)
            if not ready:
                raise BenchError("The run published nothing.")
            scheme, receive = receivers[ready[0][0]]
            data = receive()
            now = time.time()
            began = began or now + SETTLING_SECONDS
            if now >= began:
                fields = READERS[scheme](data)
                delays[scheme].append((1000 * (now - float(fields["captured"])), 1000 * (now - float(fields["known"]))))
    return delays


def _listen(scheme: str, stack: contextlib.ExitStack) -> tuple[str, Any, Callable[[], bytes]]:
    """The address to publish to, what to poll, and the call that receives."""
    if scheme == "tcp":
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
        subscriber = stack.enter_context(zmq.Context.instance().socket(zmq.SUB))
        subscriber.subscribe(b"")
        subscriber.connect(address)
        return address, subscriber, subscriber.recv
    receiver = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    receiver.bind(("127.0.0.1", 0))
    return f"{scheme}://127.0.0.1:{receiver.getsockname()[1]}", receiver.fileno(), lambda: receiver.recv(1 << 16)


def _start_run(addresses: dict[str, str], stack: contextlib.ExitStack) -> None:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    box = [float(side) for side in basketball().truth(START_FRAME)[0][0] or ()]
    nodes: dict[str, Any] = {
        "source": {"params": {"uri": "demo:basketball", "loop": True, "start": START_FRAME / 30, "end": 8}},
        "tracker": {"params": {"box": box}},
        "dealer": {"type": "tools.bench.probes:Dealer", "inputs": {"track": "tracker.track"}},
        "publish": None,
    }
    for scheme, address in addresses.items():
        nodes[scheme] = {"type": "publish", "inputs": {"message": f"dealer.{scheme}"}, "params": {"address": address}}
    config = folder / "pipeline.yaml"
    config.write_text(json.dumps({"extends": "webcam", "mode": "live", "nodes": nodes}))
    command = [
        sys.executable,
        "-m",
        "engine",
        "run",
        str(config),
        "--headless",
        "--skip",
        "annotated",
        "-o",
        str(folder / "out"),
    ]
    run = stack.enter_context(subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL))
    stack.callback(run.terminate)

"""A chain of processes over pyzmq or imagezmq: RESULT HOPS WIDTH HEIGHT COUNT pyzmq|imagezmq"""

import multiprocessing
import multiprocessing.connection
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import imagezmq
import numpy as np
import zmq

from tools.bench.meter import Meter, fresh_images

Send = Callable[[np.ndarray], object]
Shape = tuple[int, int, int]


class Pyzmq:
    """PUSH and PULL with no copy, and as many frames under way as the engine has."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._context = zmq.Context()
        self._context.hwm = 8
        self._cleanup = cleanup
        cleanup.callback(self._context.term)

    def sender(self, address: str) -> Send:
        push = self._cleanup.enter_context(self._context.socket(zmq.PUSH))
        push.connect(address)
        return lambda image: push.send(image, copy=False)

    def received(self, address: str, shape: Shape, count: int) -> Iterator[np.ndarray]:
        with self._context.socket(zmq.PULL) as pull:
            pull.bind(address)
            for _ in range(count):
                yield np.frombuffer(pull.recv(copy=False), np.uint8).reshape(shape)


class Imagezmq:
    """Request and reply, its lossless mode."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup

    def sender(self, address: str) -> Send:
        sender = self._cleanup.enter_context(imagezmq.ImageSender(address))
        return lambda image: sender.send_image("bench", image)

    def received(self, address: str, shape: Shape, count: int) -> Iterator[np.ndarray]:
        with imagezmq.ImageHub(address) as hub:
            for _ in range(count):
                image = hub.recv_image()[1]
                # An early reply lets the stages overlap.
                hub.send_reply()
                yield image


def stage(library: str, inlet: str | None, outlet: str | None, shape: Shape, count: int, result: Path) -> None:
    with ExitStack() as cleanup:
        peer = {"pyzmq": Pyzmq, "imagezmq": Imagezmq}[library](cleanup)
        meter = Meter(result)
        deliver = peer.sender(outlet) if outlet else meter.take
        for image in peer.received(inlet, shape, count) if inlet else fresh_images(shape[1], shape[0], count):
            deliver(image)
        if not outlet:
            meter.save()


def main() -> None:
    result = Path(sys.argv[1])
    library = sys.argv[6]
    hops, width, height, count = map(int, sys.argv[2:6])
    with ExitStack() as held:
        ports = [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(hops)]
    links = [f"tcp://127.0.0.1:{port}" for port in ports]
    stages = [
        multiprocessing.Process(target=stage, args=(library, *ends, (height, width, 3), count, result), daemon=True)
        for ends in zip([None, *links], [*links, None], strict=True)
    ]
    for process in stages:
        process.start()
    while running := [process.sentinel for process in stages if process.is_alive()]:
        if any(process.exitcode for process in stages):
            sys.exit("a stage failed")
        multiprocessing.connection.wait(running)


if __name__ == "__main__":
    main()

"""What subscribers that do not read cost the publisher, and the subscribers that do."""

import itertools
from contextlib import closing
from types import SimpleNamespace

import msgpack
import psutil
import pytest
import zmq

from nodes.write.transports.pub_socket import BACKLOG_BYTES, Publisher
from tests.pipelines import free_port, wait_for

FRAME = 1280 * 720 * 3
SIZES = {
    "frames": [FRAME] * 100,
    "small, then frames": [100] * 300 + [FRAME] * 100,
    "mixed": [100, FRAME, 30_000] * 100,
    "growing": list(range(1000, 3_000_000, 15_000)),
    "middling": [60_000] * 2000,
}


class Link:
    def __init__(self):
        self.port = free_port()
        self.context = zmq.Context()
        self.publisher = Publisher(f"tcp://127.0.0.1:{self.port}", None)
        self._numbers = itertools.count()
        self._sockets = []

    def subscribe(self, **options):
        socket = self.context.socket(zmq.SUB)
        for name, value in options.items():
            setattr(socket, name, value)
        socket.subscribe(b"")
        with socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED) as monitor:
            socket.connect(f"tcp://127.0.0.1:{self.port}")
            assert monitor.poll(20_000)
            socket.disable_monitor()
        self._sockets.append(socket)
        return socket

    def send(self, size):
        self.publisher.send({"number": (number := next(self._numbers)), "data": bytes(size)})
        return number

    def is_heard(self, socket, size, patience):
        number = self.send(size)
        while socket.poll(patience):
            if msgpack.unpackb(socket.recv())["number"] == number:
                return True
        return False

    def close(self):
        self.publisher.close()
        self.context.destroy(0)


@pytest.fixture
def link():
    with closing(Link()) as link:
        yield link


@pytest.mark.parametrize("sizes", SIZES.values(), ids=SIZES)
@pytest.mark.parametrize("is_late", [False, True])
def test_a_stalled_subscriber_costs_a_bounded_backlog(link, sizes, is_late):
    if is_late:
        link.send(sizes[0])
    link.subscribe(rcvhwm=1)
    process = psutil.Process()
    before = most = process.memory_info().rss
    for size in sizes:
        link.send(size)
        most = max(most, process.memory_info().rss)
    # This process also holds the subscriber's two messages, and the one being packed.
    assert most - before < BACKLOG_BYTES + 10 * FRAME


def test_a_prompt_subscriber_misses_nothing_when_messages_grow(link):
    prompt = link.subscribe()
    wait_for(lambda: link.is_heard(prompt, 100, 50))
    assert all(link.is_heard(prompt, size, 20_000) for size in SIZES["small, then frames"])


def test_a_prompt_subscriber_misses_nothing_beside_a_stalled_one(link, monkeypatch):
    link.subscribe(rcvhwm=1)
    prompt = link.subscribe()
    # A subscriber renews its subscription only while it is reading.
    monkeypatch.setattr("nodes.write.transports.pub_socket.time", SimpleNamespace(sleep=lambda _: prompt.poll(1000)))
    wait_for(lambda: link.is_heard(prompt, 100, 50))
    assert all(link.is_heard(prompt, size, 20_000) for size in SIZES["small, then frames"])


def test_a_burst_of_small_messages_is_kept_whole(link):
    socket = link.subscribe()
    wait_for(lambda: link.is_heard(socket, 100, 50))
    sent = [link.send(100) for _ in range(900)]
    assert [socket.poll(20_000) and msgpack.unpackb(socket.recv())["number"] for _ in sent] == sent

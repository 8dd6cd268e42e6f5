"""A slow, distant and lossy cable between a test host and its switch. Needs root and `/dev/net/tun`."""

import contextlib
import fcntl
import os
import random
import select
import struct
import subprocess
import threading
import time
from collections import deque

TUNSETIFF = 0x400454CA
TAP_WITHOUT_HEADER = 0x1002
BUFFER_SECONDS = 0.5


def _ip(*words):
    subprocess.run(["ip", *words], check=True)


def _tap(namespace, name, undo):
    descriptor = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    undo.callback(os.close, descriptor)
    made = fcntl.ioctl(descriptor, TUNSETIFF, struct.pack("16sH", b"engine%d", TAP_WITHOUT_HEADER))
    _ip("link", "set", made[:16].rstrip(b"\0").decode(), "netns", namespace, "name", name)
    return descriptor


@contextlib.contextmanager
def poor_link(host, trip=0.6, bits=1e6, loss=0.02):
    """Replace the host's cable. Each direction carries `bits` a second, and loses this share of its packets."""
    ended = threading.Event()
    chance = random.Random(0)

    def carry(ends):
        queues = {end: deque() for end in ends}
        free_at = dict.fromkeys(ends, 0.0)
        while not ended.is_set():
            for end in select.select(ends, [], [], 0.002)[0]:
                packet = os.read(end, 2048)
                now = time.monotonic()
                other = ends[end == ends[0]]
                if chance.random() >= loss and free_at[other] - now < BUFFER_SECONDS:
                    free_at[other] = max(free_at[other], now) + 8 * len(packet) / bits
                    queues[other].append((free_at[other] + trip / 2, packet))
            for end, queue in queues.items():
                while queue and queue[0][0] <= time.monotonic():
                    os.write(end, queue.popleft()[1])

    with contextlib.ExitStack() as undo:
        _ip("-n", host.name, "link", "delete", "eth0")
        ends = _tap(host.name, "eth0", undo), _tap(host.switch, host.port, undo)
        _ip("-n", host.switch, "link", "set", host.port, "master", "switch", "up")
        _ip("-n", host.name, "address", "add", f"{host.ip}/24", "dev", "eth0")
        _ip("-n", host.name, "link", "set", "eth0", "up")
        thread = threading.Thread(target=carry, args=(ends,))
        thread.start()
        undo.callback(thread.join)
        undo.callback(ended.set)
        yield

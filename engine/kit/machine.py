"""What this process may use of the machine."""

import contextlib
import ctypes
import os
import sys
from pathlib import Path

import psutil


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_memory() -> int:
    """The available memory in bytes, within the limits of a container or a systemd unit."""
    return min([psutil.virtual_memory().available, *_limits()])


def _limits() -> list[int]:
    root = Path("/sys/fs/cgroup")
    limits = []
    with contextlib.suppress(OSError):
        own = Path(Path("/proc/self/cgroup").read_text().rpartition(":/")[2].strip())
        files = [root / group / "memory.max" for group in (own, *own.parents)]
        for file in [*files, root / "memory/memory.limit_in_bytes"]:
            with contextlib.suppress(OSError, ValueError):
                limits.append(int(file.read_text()))
    return limits


def has_screen() -> bool:
    if sys.platform in ("darwin", "win32"):
        return "SSH_CONNECTION" not in os.environ
    if not os.environ.get("DISPLAY"):
        return False
    # DISPLAY outlives its server in old terminals and containers, and Qt aborts the process when it cannot connect.
    try:
        xcb = ctypes.CDLL("libxcb.so.1")
    except OSError:
        return False
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    connected = not xcb.xcb_connection_has_error(connection)
    xcb.xcb_disconnect(connection)
    return connected

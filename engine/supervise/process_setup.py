"""Settings for a process that belongs to the engine. A program that calls `engine.stream` keeps its own."""

import asyncio
import contextlib
import gc
import importlib
import logging
import os
import sys
import threading

import numpy as np
import psutil
import zmq

from engine.graph.plan import Plan
from engine.kit.machine import cores

CORES_FOR_A_FILE = 2
_MOST_FILES = 65_536
_GIVING_WAY = 10


def tune_process() -> None:
    # A node that returns from OpenCV would otherwise wait up to 5 ms for a neighbour that runs Python.
    sys.setswitchinterval(0.0005)
    # Once glibc has freed a block this large, it keeps freed frames for reuse instead of faulting new pages in.
    np.empty(31 << 20, np.uint8)
    for package in ("engine", "nodes"):
        logging.getLogger(package).setLevel(logging.INFO)


def allow_many_sockets() -> None:
    """Each input needs a few dozen, and the usual limits are 256 or 1,024. Call it before the first is made."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(ValueError, OSError):
            most = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))
    zmq.Context.instance().set(zmq.MAX_SOCKETS, 8192)


def is_crowded(plan: Plan) -> bool:
    """Whether there are more cameras than cores."""
    return plan.live and plan.copies > cores()


def favour_many_cameras() -> None:
    """With a hundred threads, waking up to ask for the GIL and helpers that spin cost a third of the CPU."""
    sys.setswitchinterval(0.005)
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")


def cores_for_one(plan: Plan) -> int:
    """This input's share. Cameras all run at once, and files take turns."""
    return min(max(cores() // plan.copies, 1 if plan.live else CORES_FOR_A_FILE), cores())


def give_way() -> None:
    """A model uses all the CPU that it gets, and the cameras that it serves must keep their frames."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:  # Only on Linux has each thread a priority of its own.
        for number in [thread.id for thread in psutil.Process().threads()] if sys.platform == "linux" else [0]:
            _lower_priority(number)


def _lower_priority(number: int) -> None:
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, number, max(os.getpriority(os.PRIO_PROCESS, number), _GIVING_WAY))


def favour_throughput() -> None:
    """On Linux, no thread pre-empts the one that wakes it, which still holds the GIL or has more to send."""
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        for thread in psutil.Process().threads():  # ZeroMQ's too. Later threads inherit it.
            with contextlib.suppress(OSError):
                os.sched_setscheduler(thread.id, os.SCHED_BATCH, os.sched_param(0))


def own_modules() -> tuple[str, ...]:
    """Not the user's, which may do anything when they are imported."""
    return tuple(name for name in list(sys.modules) if name.startswith(("engine.kit.", "nodes.")))


def load_ahead(modules: list[str]) -> None:
    """Call it on a thread of its own, which gives way to the cameras."""
    if sys.platform == "linux":
        _lower_priority(threading.get_native_id())
    for name in modules:
        # Numba does most of its loading at a loop's first call.
        getattr(importlib.import_module(name), "warm_up", int)()


def spare_loaded_objects() -> None:
    """Numba alone leaves so many objects that a full collection would stall the frames for a tenth of a second."""
    gc.freeze()


def new_event_loop() -> asyncio.AbstractEventLoop:
    """A selector loop, which ZeroMQ needs and which Windows does not use by default."""
    return asyncio.SelectorEventLoop()

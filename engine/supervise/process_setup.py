"""Settings for a process that belongs to the engine. A program that calls `engine.stream` keeps its own."""

import asyncio
import contextlib
import gc
import logging
import os
import sys

import numpy as np
import psutil


def tune_process() -> None:
    # A node that returns from OpenCV would otherwise wait up to 5 ms for a neighbour that runs Python.
    sys.setswitchinterval(0.0005)
    # Once glibc has freed a block this large, it keeps freed frames for reuse instead of faulting new pages in.
    np.empty(31 << 20, np.uint8)
    for package in ("engine", "nodes"):
        logging.getLogger(package).setLevel(logging.INFO)


def favour_throughput() -> None:
    """On Linux, no thread pre-empts the one that wakes it, which still holds the GIL or has more to send."""
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        for thread in psutil.Process().threads():  # ZeroMQ's too. Later threads inherit it.
            with contextlib.suppress(OSError):
                os.sched_setscheduler(thread.id, os.SCHED_BATCH, os.sched_param(0))


def spare_loaded_objects() -> None:
    """Numba alone leaves so many objects that a full collection would stall the frames for a tenth of a second."""
    gc.freeze()


def new_event_loop() -> asyncio.AbstractEventLoop:
    """A selector loop, which ZeroMQ needs and which Windows does not use by default."""
    return asyncio.SelectorEventLoop()

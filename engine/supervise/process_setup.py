"""Settings for a process that belongs to the engine. A program that calls `engine.stream` keeps its own."""

import asyncio
import contextlib
import importlib
import os
import sys
import threading

import numpy as np
import psutil
import zmq

from engine.kit.packages import node_packages, show_info_logs

_MAX_FILES = 65_536
_BACKGROUND_NICENESS = 10


def tune_process() -> None:
    # Once glibc has freed a block this large, it keeps freed frames for reuse instead of faulting new pages in.
    np.empty(31 << 20, np.uint8)
    show_info_logs()


def allow_many_sockets() -> None:
    """Each input needs a few dozen, and the usual limits are 256 or 1,024. Call it before the first is made."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(ValueError, OSError):
            limit = _MAX_FILES if hard == resource.RLIM_INFINITY else min(hard, _MAX_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, limit), hard))
    zmq.Context.instance().set(zmq.MAX_SOCKETS, 8192)


def limit_opencv_threads() -> None:
    """Call it before OpenCV is loaded."""
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")


def lower_process_priority() -> None:
    """For a shared model's process. It would use all the CPU, and the cameras must keep their frames."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:  # Only on Linux has each thread a priority of its own.
        for number in [thread.id for thread in psutil.Process().threads()] if sys.platform == "linux" else [0]:
            _lower_priority(number)


def _lower_priority(number: int) -> None:
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, number, max(os.getpriority(os.PRIO_PROCESS, number), _BACKGROUND_NICENESS))


def preloadable_modules() -> tuple[str, ...]:
    """The loaded modules of the engine's kit and of installed node packages.

    A user's loose files are left out, since importing one may have side effects.
    """
    prefixes = ("engine.kit.", *(f"{package}." for package in node_packages()))
    return tuple(name for name in list(sys.modules) if f"{name}.".startswith(prefixes))


def preload(modules: list[str]) -> None:
    """Import the modules, and call each one's `warm_up()` if it has one, which loads its Numba kernels.

    Call it on a thread of its own, whose priority it lowers so that the cameras keep their frames.
    """
    if sys.platform == "linux":
        _lower_priority(threading.get_native_id())
    for name in modules:
        module = importlib.import_module(name)
        if hasattr(module, "warm_up"):
            module.warm_up()


def new_event_loop() -> asyncio.AbstractEventLoop:
    """A selector loop, which ZeroMQ needs and which Windows does not use by default."""
    return asyncio.SelectorEventLoop()

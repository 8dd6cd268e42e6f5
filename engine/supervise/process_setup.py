"""Settings for a process that belongs to the engine. A program that calls `engine.stream` keeps its own."""

import asyncio
import logging
import sys

import numpy as np


def tune_process() -> None:
    # A node that returns from OpenCV would otherwise wait up to 5 ms for a neighbour that runs Python.
    sys.setswitchinterval(0.0005)
    # Once glibc has freed a block this large, it keeps freed frames for reuse instead of faulting new pages in.
    np.empty(31 << 20, np.uint8)
    for package in ("engine", "nodes"):
        logging.getLogger(package).setLevel(logging.INFO)


def new_event_loop() -> asyncio.AbstractEventLoop:
    """A selector loop, which ZeroMQ needs and which Windows does not use by default."""
    return asyncio.SelectorEventLoop()

"""Running jobs on this machine's cores, in order and only a few ahead."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager

import cv2

from engine.kit.machine import cores, free_memory
from nodes.degrade.pairs.make import Made, PairJob, make

Runner = Callable[[Iterable[PairJob]], Iterator[Made]]

_WORKER_BYTES = 200 << 20
"""A worker's memory without a picture."""
_PIXEL_BYTES = 200
"""Its further memory for each pixel. Both are above the most that a shipped recipe was seen to need."""


def affordable_workers(pixels: int) -> int:
    """One for each core, or as many as can work on pictures of this size in the memory that is free."""
    return max(1, min(cores(), free_memory() // (_WORKER_BYTES + _PIXEL_BYTES * pixels)))


@contextmanager
def local(workers: int) -> Iterator[Runner]:
    if workers == 1:
        yield lambda jobs: map(make, jobs)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _prepare)
    try:
        yield lambda jobs: in_order((pool.submit(make, job) for job in jobs), 2 * workers)
    finally:
        pool.shutdown(cancel_futures=True)


def in_order(futures: Iterable[Future[Made]], ahead: int) -> Iterator[Made]:
    """Draws on `futures` lazily, which is what bounds memory."""
    pending: deque[Future[Made]] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) >= ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cv2.setNumThreads(1)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

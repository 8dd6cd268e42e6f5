"""Ends the workers of a supervisor that was killed. A worker whose node holds the GIL cannot end by itself.

It runs as a script, so as to load nothing of the engine. Its arguments are the run's temporary folders, and its
standard input lists the workers' ids. That input ends when the supervisor does.
"""

import contextlib
import shutil
import sys
import time

import psutil

GRACE_SECONDS = 2.5
"""A little more than a worker takes to close its nodes by itself."""


def _is_running(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def main() -> None:
    workers: list[psutil.Process] = []
    for line in sys.stdin:
        with contextlib.suppress(psutil.Error):
            workers = [*filter(_is_running, workers), psutil.Process(int(line))]
    until = time.monotonic() + GRACE_SECONDS
    while any(map(_is_running, workers)) and time.monotonic() < until:
        time.sleep(0.02)
    for worker in workers:
        with contextlib.suppress(psutil.Error):
            worker.kill()
    for folder in sys.argv[1:]:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()

"""A worker's process that starts before the pipeline is planned, so that its imports overlap the command's own.

It waits for its launch on a pipe, and exits if that closes unused. This module must import nothing that is slow.
"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator

PIPE_VARIABLE = "ENGINE_WORKER_PIPE"
MAIN_PROCESS = "main"
"""As in `engine.graph.plan`, which is slow to import. The process shows this name, and so can stand for no other."""

_waiting: "list[tuple[subprocess.Popen[bytes], int]]" = []


def worker_command(name: str) -> list[str]:
    return [sys.executable, "-P", "-m", "engine.supervise.spawned", name]


@contextlib.contextmanager
def head_start() -> Iterator[None]:
    """Keep such a process for the block, until it is taken. On Windows a child cannot be given a pipe this way."""
    if sys.platform != "win32":
        reading, writing = os.pipe()
        variables = os.environ | {PIPE_VARIABLE: str(reading)}
        command = worker_command(MAIN_PROCESS)
        child = subprocess.Popen(command, env=variables, pass_fds=[reading], start_new_session=True)
        os.close(reading)
        _waiting.append((child, writing))
    try:
        yield
    finally:
        dismiss()


def take(name: str, launch: str) -> "subprocess.Popen[bytes] | None":
    """Give the waiting process its launch, if there is one for this name."""
    if name != MAIN_PROCESS or not _waiting:
        return None
    child, writing = _waiting.pop()
    try:
        with os.fdopen(writing, "w", encoding="utf-8") as pipe:
            pipe.write(launch)
    except BrokenPipeError:
        child.wait()
        return None
    return child


def dismiss() -> None:
    """End the waiting process, if there is one. Safe on any thread."""
    with contextlib.suppress(IndexError):
        child, writing = _waiting.pop()
        os.close(writing)
        child.kill()
        child.wait()


def await_launch() -> str:
    """In the waiting process: its launch. It exits if none comes."""
    with os.fdopen(int(os.environ.pop(PIPE_VARIABLE)), encoding="utf-8") as pipe:
        return pipe.read() or sys.exit()

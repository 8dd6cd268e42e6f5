"""Starting a run's workers, and the supervisor's record of each."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any

from engine.graph.plan import Plan
from engine.observe.counters import Counters
from engine.runtime.activity import Activity, Call
from engine.supervise.protocol import Failure
from engine.supervise.worker import Worker
from engine.transport.scratch import ScratchSpace


class Phase(IntEnum):
    STARTING = 0
    DESCRIBED = 1
    OPENING = 2
    READY = 3
    CLOSED = 4


@dataclass
class WorkerHandle:
    """One life of one process."""

    process: str
    inbox: str
    restarted: bool
    activities: dict[str, Activity]
    pid: int = field(default_factory=os.getpid)
    kill: Callable[[], object] = lambda: None
    """Ends its process, with any other input's worker in it."""
    leave: Callable[[bool], None] | None = None
    """If it shares a process: ends this worker alone. The argument says whether all its nodes have closed."""
    stacks: Path | None = None
    """Where a spawned process writes them."""
    stuck: tuple[str, ...] = ()
    suspicion: int = 0
    """Whether one of its nodes ended the process: 1 for perhaps, 2 for certainly."""
    address: str = ""
    phase: Phase = Phase.STARTING
    epoch: int = 0
    counters: dict[str, Counters] = field(default_factory=dict)
    heard_at: float = field(default_factory=time.monotonic)
    running_since: float | None = None
    trouble: Failure | None = None
    """Why it can no longer take part."""
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def is_spawned(self) -> bool:
        return self.stacks is not None

    def calls(self) -> list[Call]:
        return [call for activity in self.activities.values() if (call := activity.call)]


_APART: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}
"""A session of its own, so that Ctrl-C reaches only the supervisor."""
_APART_IN_SESSION = _APART if sys.platform == "win32" else {"process_group": 0}
"""Linux may share the CPU out by sessions, and priorities then count only within one."""


class Reaper:
    """The supervisor's end of `reaper.py`."""

    def __init__(self, scratch: ScratchSpace) -> None:
        command = [sys.executable, "-P", str(Path(__file__).with_name("reaper.py")), *scratch.folders]
        quiet = subprocess.DEVNULL
        self._process = subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, **_APART)

    def mind(self, pid: int) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.write(b"%d\n" % pid)

    def dismiss(self) -> None:
        with self._process:
            self._process.kill()


def embed(
    handle: WorkerHandle,
    scratch: ScratchSpace,
    supervisor: str,
    on_end: Callable[[WorkerHandle, str], None],
    plan: Plan,
) -> None:
    """Run the worker on the supervisor's own loop."""

    def ended(task: "asyncio.Task[None]") -> None:
        on_end(handle, "was closed" if task.cancelled() else f"broke down: {task.exception()!r}")

    task = asyncio.create_task(Worker(scratch, handle.inbox, supervisor, embedded=(plan, handle.activities)).run())
    task.add_done_callback(ended)
    handle.kill = task.cancel


def spawn(
    handle: WorkerHandle, scratch: ScratchSpace, supervisor: str, on_end: Callable[[WorkerHandle, str], None]
) -> None:
    """Run the worker in a new process."""
    handle.stacks = scratch.file("stacks", handle.inbox)
    child = start_process(
        handle.process, scratch, handle.stacks, on_this_loop(on_end, handle), (handle.inbox, supervisor)
    )
    handle.kill = child.kill
    handle.pid = child.pid


def start_process(
    name: str, scratch: ScratchSpace, stacks: Path, on_end: Callable[[str], None], worker: tuple[str, str] | None = None
) -> "subprocess.Popen[bytes]":
    """For one worker, given by its inbox and its supervisor's address; or for all that its standard input asks for."""
    # Otherwise glibc keeps freed frames apart for each of a hundred threads.
    usual = {} if worker else {"MALLOC_ARENA_MAX": "2"}
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", "engine.supervise.spawned", name],
        0,
        stdin=None if worker else subprocess.PIPE,
        env=usual | dict(os.environ) | {"ENGINE_WORKER": json.dumps([astuple(scratch), str(stacks), worker])},
        **(_APART if worker else _APART_IN_SESSION),
    )

    def watch() -> None:
        status = child.wait()
        on_end(f"was ended by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}")

    threading.Thread(target=watch, name=f"watch {name}", daemon=True).start()
    return child


def on_this_loop(on_end: Callable[[WorkerHandle, str], None], handle: WorkerHandle) -> Callable[[str], None]:
    loop = asyncio.get_running_loop()

    def call(how: str) -> None:
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(on_end, handle, how)

    return call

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
from engine.kit.loading import LIBRARY_DEFAULTS
from engine.observe.counters import Counters
from engine.runtime.activity import Activity, Call
from engine.supervise import head_start
from engine.supervise.protocol import Failure
from engine.supervise.worker import Worker
from engine.transport.scratch import ScratchSpace


class WorkerPhase(IntEnum):
    STARTING = 0
    DESCRIBED = 1
    OPENING = 2
    READY = 3
    CLOSED = 4


@dataclass
class WorkerHandle:
    """The supervisor's record of one worker. A restarted worker gets a new one."""

    process: str
    inbox: str
    restarted: bool
    activities: dict[str, Activity]
    pid: int = field(default_factory=os.getpid)
    kill: Callable[[], object] = lambda: None
    """Kills its process, including any other inputs' workers in that process."""
    leave: Callable[[bool], None] | None = None
    """In a shared process, this ends only this worker. Its argument says whether all of the worker's nodes
    have closed.
    """
    stacks: Path | None = None
    """The file to which a spawned process writes its stack traces."""
    stuck: tuple[str, ...] = ()
    suspicion: int = 0
    """The evidence that one of this worker's nodes crashed the process: 0 for none, 1 for some, 2 for proof."""
    address: str = ""
    phase: WorkerPhase = WorkerPhase.STARTING
    epoch: int = 0
    counters: dict[str, Counters] = field(default_factory=dict)
    heard_at: float = field(default_factory=time.monotonic)
    running_since: float | None = None
    failure: Failure | None = None
    """Why the worker can no longer take part in the run."""
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def is_spawned(self) -> bool:
        return self.stacks is not None

    def calls(self) -> list[Call]:
        return [call for activity in self.activities.values() if (call := activity.call)]


_NEW_SESSION: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}
"""Options for `Popen`. In a new session, Ctrl-C reaches only the supervisor."""
_NEW_GROUP = _NEW_SESSION if sys.platform == "win32" else {"process_group": 0}
"""For shared processes. Linux may divide the CPU between sessions, and niceness then counts only within one."""


class Reaper:
    """The supervisor's end of `reaper.py`."""

    def __init__(self, scratch: ScratchSpace) -> None:
        command = [sys.executable, "-P", str(Path(__file__).with_name("reaper.py")), *scratch.folders]
        quiet = subprocess.DEVNULL
        self._process = subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, **_NEW_SESSION)

    def watch(self, pid: int) -> None:
        """Have this process killed if the supervisor dies."""
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.write(b"%d\n" % pid)

    def shut_down(self) -> None:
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
    """Start a process that runs `spawned.py`.

    Args:
        on_end: Called on another thread when the process ends, with a phrase such as "exited with status 1".
        worker: The inbox and the supervisor's address of its only worker. Without it, the process is a shared one, and
            reads from its standard input which workers to run.
    """
    # By default glibc keeps freed memory in many per-thread arenas, which costs a shared process 12% more.
    defaults = LIBRARY_DEFAULTS | ({} if worker else {"MALLOC_ARENA_MAX": "2"})
    launch = json.dumps([astuple(scratch), str(stacks), worker])
    early = head_start.take(name, launch) if worker else None
    child = early or subprocess.Popen(
        head_start.worker_command(name),
        0,
        stdin=None if worker else subprocess.PIPE,
        env=defaults | dict(os.environ) | {"ENGINE_WORKER": launch},
        **(_NEW_SESSION if worker else _NEW_GROUP),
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

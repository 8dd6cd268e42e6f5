"""The processes that several inputs share.

Each input has its own supervisor and workers, and so its own state, restarts and outcome. Only the processes in which
the workers run are shared. Cameras are spread over about one process for each core. A file has a process to itself, and
the next file reuses it with everything already loaded.
"""

import contextlib
import itertools
import json
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple
from functools import partial

from engine.graph.plan import Plan
from engine.graph.schedule import Schedule
from engine.supervise import launch
from engine.supervise.launch import WorkerHandle
from engine.transport.scratch import ScratchSpace, scratch_space

_EXIT_SECONDS = 3.0
_SPARE = "(spare)"
_SPARE_AFTER = 2.0
"""Seconds before a spare process starts, so that it does not compete with the workers that are starting."""


class _SharedProcess:
    def __init__(
        self, name: str, live: bool, scratch: ScratchSpace, number: int, on_end: Callable[["_SharedProcess", str], None]
    ) -> None:
        self.purpose = (name, live)
        self.stacks = scratch.file("stacks", str(number))
        self.loaded = scratch.file("loaded", str(number))
        """A spare makes this file when it is ready."""
        self.workers: dict[str, Callable[[str], None]] = {}
        """The callback for the end of each worker, by the worker's key."""
        self.is_healthy = True
        """False once a node is stuck in it. It then takes no more workers, and is killed when the last one ends."""
        self.ended = threading.Event()
        self.child = launch.start_process(name, scratch, self.stacks, partial(on_end, self))

    def order(self, *words: object) -> None:
        assert self.child.stdin
        with contextlib.suppress(OSError, ValueError):  # The process has ended, which `on_end` reports.
            self.child.stdin.write(f"{json.dumps(words)}\n".encode())

    def shut_down(self) -> None:
        assert self.child.stdin
        self.child.stdin.close()


class ProcessPool:
    """Safe on any thread."""

    def __init__(self, scratch: ScratchSpace) -> None:
        self.scratch = scratch
        self.reaper = launch.Reaper(scratch)
        self._processes: list[_SharedProcess] = []
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._modules: dict[str, None] = {}
        self._spare_timer: threading.Timer | None = None
        self._is_closed = False

    def assign(
        self,
        handle: WorkerHandle,
        plan: Plan,
        schedule: Schedule,
        scratch: ScratchSpace,
        supervisor: str,
        on_end: Callable[[WorkerHandle, str], None],
    ) -> None:
        """Run a worker in a shared process. The arguments are those of `launch.spawn`."""
        key = f"{scratch.name}/{handle.inbox}"
        tell_end = launch.on_this_loop(on_end, handle)
        with self._lock:
            process = self._process_for(plan, schedule, handle.process)
            process.workers[key] = tell_end
            process.order("start", key, astuple(scratch), handle.inbox, supervisor)
        handle.pid = process.child.pid
        handle.stacks = process.stacks
        handle.kill = partial(self._kill, process)
        handle.leave = partial(self._leave, process, key)

    def keep_a_spare(self, modules: Iterable[str]) -> None:
        """Keep a spare process with these modules loaded, since loading them is most of the time that a
        restart takes.
        """
        with self._lock:
            self._modules |= dict.fromkeys(modules)
            self._order_spare()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if spare := self._spare():
                spare.child.kill()
            processes = list(self._processes)
            for process in processes:
                process.shut_down()
        for process in processes:
            if not process.ended.wait(_EXIT_SECONDS):
                process.child.kill()
                process.ended.wait()
        self.reaper.shut_down()

    def _process_for(self, plan: Plan, schedule: Schedule, name: str) -> _SharedProcess:
        is_common = any(vertex.serves_all_inputs for vertex in plan.within(name))
        max_processes = 1 if is_common else schedule.pool_processes
        fitting = [each for each in self._processes if each.is_healthy and each.purpose == (name, plan.live)]
        emptiest = min(fitting, key=lambda each: len(each.workers), default=None)
        if emptiest and (not emptiest.workers or (plan.live and len(fitting) >= max_processes)):
            return emptiest
        # One that is still loading does so at a low priority, and on a busy machine a new process is ready sooner.
        spare = self._spare()
        if spare and spare.loaded.exists():
            spare.purpose = name, plan.live
            self._order_spare()
            return spare
        return self._start(name, plan.live)

    def _spare(self) -> _SharedProcess | None:
        return next((each for each in self._processes if each.purpose[0] == _SPARE), None)

    def _order_spare(self) -> None:
        if not self._spare_timer:
            self._spare_timer = threading.Timer(_SPARE_AFTER, self._start_spare)
            self._spare_timer.daemon = True
            self._spare_timer.start()

    def _start_spare(self) -> None:
        with self._lock:
            self._spare_timer = None
            if not (self._is_closed or self._spare()):
                spare = self._start(_SPARE, True)
                spare.order("load", list(self._modules), str(spare.loaded))

    def _start(self, name: str, live: bool) -> _SharedProcess:
        self._processes.append(_SharedProcess(name, live, self.scratch, next(self._numbers), self._ended))
        self.reaper.watch(self._processes[-1].child.pid)
        return self._processes[-1]

    def _kill(self, process: _SharedProcess) -> None:
        process.is_healthy = False
        process.child.kill()

    def _leave(self, process: _SharedProcess, key: str, is_healthy: bool) -> None:
        with self._lock:
            process.is_healthy &= is_healthy
            if not (process.is_healthy or process.workers.keys() - {key}):
                process.child.kill()
            elif tell_end := process.workers.pop(key, None):
                process.order("end", key)
                tell_end("was closed")

    def _ended(self, process: _SharedProcess, how: str) -> None:
        with self._lock:
            self._processes.remove(process)
            process.shut_down()
            process.loaded.unlink(missing_ok=True)
            while process.workers:
                process.workers.popitem()[1](how)
        process.ended.set()


@contextlib.contextmanager
def process_pool() -> Iterator[ProcessPool]:
    with scratch_space(spawns=True) as scratch, contextlib.closing(ProcessPool(scratch)) as pool:
        yield pool

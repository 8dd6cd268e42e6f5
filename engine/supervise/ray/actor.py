"""One host of a run on Ray: the actor, and the process in which its supervisors run, one for each input.

Ray kills an actor and its children outright when the driver dies. The supervisor is therefore no child of the actor.
It answers on a pair of pipes, and when they close it stops its nodes in good order and removes what it made.
"""

import contextlib
import contextvars
import logging
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from engine.graph.plan import RAY_DRIVER, Plan
from engine.kit.addresses import endpoint
from engine.observe.folder import RunFolder
from engine.observe.summary import Tally
from engine.supervise.pool import ProcessPool, process_pool
from engine.supervise.process_setup import allow_many_sockets, tune_process
from engine.supervise.ray.results import FileChange, KeepsakeSender, ResultSender, Stub
from engine.supervise.ray.shipping import relocated
from engine.supervise.supervisor import Supervisor
from engine.transport.keys import Keys
from engine.transport.network import HostNetwork

_SERVE = f"import {__name__} as host; host.serve()"
_DETACH = "import subprocess, sys; subprocess.Popen(sys.argv[1:], start_new_session=True)"
_ORPHAN_SECONDS = 3.0


RunId = tuple[int, str]
"""The input's number, and a random token that differs for each attempt."""


class HostAssignment(NamedTuple):
    run: RunId
    plan: Plan
    host: str
    keys: Keys
    current_folder: str
    """The driver's working folder, against which a relative input is resolved."""
    restarted: bool
    stubs: dict[str, Stub]
    keepsakes: dict[str, bytes]


class Poll(NamedTuple):
    """The driver's request for news."""

    run: RunId
    serial: int
    addresses: dict[str, str]
    stops: int
    """How many times the run has been told to stop. The second time ends it at once."""


class News(NamedTuple):
    address: str | None
    logs: list[tuple[int, str]]
    changes: list[FileChange]
    keepsakes: dict[str, bytes]
    is_behind: bool
    """Whether more changes are waiting."""
    final: Tally | None
    """The final counters. Only the last news has them."""


class EngineHost:
    """The actor. Ray starts it anew after a loss, and it then has no supervisor until the driver assigns one."""

    def __init__(self) -> None:
        self._supervisor: subprocess.Popen[bytes] | None = None
        self._runs: dict[int, RunId] = {}
        self._answered: dict[int, tuple[int, News]] = {}

    def assign(self, assignment: HostAssignment) -> None:
        from ray.util import get_node_ip_address

        if not self._supervisor:
            command = [sys.executable, "-P", "-c", _DETACH, sys.executable, "-P", "-c", _SERVE]
            self._supervisor = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self._supervisor.wait()
        number = assignment.run[0]
        if self._runs.get(number) != assignment.run:
            self._runs[number] = assignment.run
            self._answered.pop(number, None)
            self._call((assignment, get_node_ip_address()))

    def ask(self, poll: Poll) -> News | None:
        """A poll that is repeated, because its answer was lost, gets the same answer."""
        number = poll.run[0]
        if self._runs.get(number) != poll.run:
            return None
        if number not in self._answered or self._answered[number][0] != poll.serial:
            self._answered[number] = poll.serial, self._call(poll)
        return self._answered[number][1]

    def _call(self, message: object) -> Any:
        assert self._supervisor and self._supervisor.stdin and self._supervisor.stdout
        try:
            _write(self._supervisor.stdin, message)
            return pickle.load(self._supervisor.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            os._exit(1)  # the supervisor has died, which Ray should treat as the loss of this actor


class _Incarnation:
    """One supervisor of this host. It runs on its own thread, so that reading large files never delays its links."""

    def __init__(self, assignment: HostAssignment, plan: Plan, ip: str, pool: ProcessPool | None) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="vision-engine-ray-", ignore_cleanup_errors=True)
        self._host = assignment.host
        self._unbound = endpoint(ip, 0)
        folder = RunFolder(Path(self._scratch.name, "results"), plan)
        self._sender = ResultSender(folder.path, assignment.stubs)
        self._addresses = {self._host: self._unbound}
        network = HostNetwork(self._host, frozenset(plan.hosts) - {RAY_DRIVER}, self._addresses, assignment.keys)
        keepsakes = Path(self._scratch.name, "keepsakes")
        self._keepsakes = KeepsakeSender(keepsakes, assignment.keepsakes)
        self._supervisor = Supervisor(
            plan, folder, Tally(plan), network=network, restarted=assignment.restarted, pool=pool, keepsakes=keepsakes
        )
        self.logs: deque[tuple[int, str]] = deque(maxlen=1000)
        self._sweep: Iterator[list[FileChange]] = iter(())
        self._is_last_sweep = False
        self._next_sweep = 0.0
        self._thread = threading.Thread(target=self._run, name="supervisor", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        _log_owner.set(self)
        self._supervisor.run()

    def answer(self, poll: Poll) -> News:
        self._addresses |= {host: address for host, address in poll.addresses.items() if host != self._host}
        for ask in (self._supervisor.stop, self._supervisor.interrupt)[: poll.stops]:
            ask()
        has_ended = not self._thread.is_alive()
        changes = next(self._sweep, [])
        if not (changes or self._is_last_sweep) and (has_ended or time.monotonic() > self._next_sweep):
            began = time.monotonic()
            self._is_last_sweep = has_ended
            self._sweep = self._sender.sweep(has_ended)
            changes = next(self._sweep, [])
            self._next_sweep = began + 10 * (time.monotonic() - began)  # a folder may hold a file for each frame
        address = self._addresses[self._host]
        return News(
            address if address != self._unbound else None,
            [self.logs.popleft() for _ in range(len(self.logs))],
            changes,
            self._keepsakes.changes(),
            is_behind=self._is_last_sweep or self._sender.is_sweeping,
            final=self._supervisor.tally if self._is_last_sweep and not changes else None,
        )

    def stop(self) -> None:
        self._supervisor.stop()

    def end(self) -> None:
        for ask in (self._supervisor.stop, self._supervisor.interrupt):
            ask()
            self._thread.join(_ORPHAN_SECONDS)
        self._scratch.cleanup()


_log_owner: contextvars.ContextVar[_Incarnation | None] = contextvars.ContextVar("speaker", default=None)
_incarnations: dict[RunId, _Incarnation] = {}


class _ToDriver(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        incarnation = _log_owner.get() or next(iter([*_incarnations.values()]), None)
        if incarnation and (record.levelno >= logging.WARNING or not record.name.startswith("engine.transport")):
            incarnation.logs.append((record.levelno, record.getMessage()))


def _write(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def serve() -> None:
    requests = os.fdopen(os.dup(0), "rb")
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what nodes print goes to Ray's logs
    tune_process()
    allow_many_sockets()
    logging.getLogger().addHandler(_ToDriver())
    working_folder = Path.cwd()
    pool = None
    with contextlib.ExitStack() as cleanup, contextlib.suppress(EOFError, BrokenPipeError):
        try:
            while True:
                request = pickle.load(requests)
                if isinstance(request, Poll):
                    news = _incarnations[request.run].answer(request)
                    _write(answers, news)
                    if news.final:
                        _incarnations.pop(request.run).end()
                    continue
                assignment, ip = request
                plan = relocated(assignment.plan, working_folder)
                with contextlib.suppress(OSError):
                    os.chdir(assignment.current_folder)
                if plan.live and plan.copies > 1:
                    pool = pool or cleanup.enter_context(process_pool())
                _incarnations[assignment.run] = _Incarnation(assignment, plan, ip, pool)
                _write(answers, None)
        finally:
            for step in _Incarnation.stop, _Incarnation.end:
                for incarnation in _incarnations.values():
                    step(incarnation)

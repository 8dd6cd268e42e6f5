"""One host of a run on Ray: the actor, and the process in which its supervisor runs.

Ray kills an actor and its children outright when the driver dies. The supervisor is therefore no child of the actor.
It answers on a pair of pipes, and when they close it stops its nodes in good order and removes what it made.
"""

import contextlib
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
from engine.supervise.process_setup import tune_process
from engine.supervise.ray.results import FileChange, ResultSender
from engine.supervise.ray.shipping import relocated
from engine.supervise.supervisor import Supervisor
from engine.transport.keys import Keys
from engine.transport.network import Network

_SERVE = f"import {__name__} as host; host.serve()"
_DETACH = "import subprocess, sys; subprocess.Popen(sys.argv[1:], start_new_session=True)"
_ORPHAN_SECONDS = 3.0


class HostAssignment(NamedTuple):
    plan: Plan
    host: str
    keys: Keys
    current_folder: str
    """The driver's, where a relative input starts."""
    restarted: bool
    stubs: dict[str, bytes]


class Poll(NamedTuple):
    """What the driver asks with."""

    serial: int
    addresses: dict[str, str]
    stops: int
    """How often it has been told to stop; the second time is at once."""


class News(NamedTuple):
    address: str | None
    logs: list[tuple[int, str]]
    changes: list[FileChange]
    is_behind: bool
    """Whether more changes are waiting."""
    final: Tally | None
    """With the last news."""


class EngineHost:
    """The actor. Ray starts it anew after a loss, and it then has no supervisor until the driver assigns one."""

    def __init__(self) -> None:
        self._supervisor: subprocess.Popen[bytes] | None = None
        self._answered: tuple[int, News] | None = None

    def assign(self, assignment: HostAssignment) -> None:
        from ray.util import get_node_ip_address

        if not self._supervisor:
            command = [sys.executable, "-P", "-c", _DETACH, sys.executable, "-P", "-c", _SERVE]
            self._supervisor = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self._call((assignment, get_node_ip_address()))
            self._supervisor.wait()

    def ask(self, poll: Poll) -> News | None:
        """A poll that is repeated, because its answer was lost, gets the same answer."""
        if not self._supervisor:
            return None
        if not self._answered or self._answered[0] != poll.serial:
            self._answered = poll.serial, self._call(poll)
        return self._answered[1]

    def _call(self, message: object) -> Any:
        assert self._supervisor and self._supervisor.stdin and self._supervisor.stdout
        try:
            _write(self._supervisor.stdin, message)
            return pickle.load(self._supervisor.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            os._exit(1)  # the supervisor has died, which Ray should treat as the loss of this actor


class _Life(logging.Handler):
    """The supervisor runs on a thread of its own, so that reading large files never holds up its links."""

    def __init__(self, assignment: HostAssignment, plan: Plan, ip: str, scratch: Path) -> None:
        super().__init__()
        self._host, self._unbound = assignment.host, endpoint(ip, 0)
        folder = RunFolder(scratch, plan)
        self._sender, self._addresses = ResultSender(folder.path, assignment.stubs), {self._host: self._unbound}
        network = Network(self._host, frozenset(plan.hosts) - {RAY_DRIVER}, self._addresses, assignment.keys)
        self._supervisor = Supervisor(plan, folder, Tally(plan), network=network, restarted=assignment.restarted)
        self._logs: deque[tuple[int, str]] = deque(maxlen=1000)
        self._sweep: Iterator[list[FileChange]] = iter(())
        self._is_last_sweep, self._next_sweep = False, 0.0
        self._thread = threading.Thread(target=self._supervisor.run, name="supervisor", daemon=True)
        logging.getLogger().addHandler(self)
        self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING or not record.name.startswith("engine.transport"):
            self._logs.append((record.levelno, record.getMessage()))

    def answer(self, poll: Poll) -> News:
        self._addresses |= {host: address for host, address in poll.addresses.items() if host != self._host}
        for ask in (self._supervisor.stop, self._supervisor.interrupt)[: poll.stops]:
            ask()
        has_ended, changes = not self._thread.is_alive(), next(self._sweep, [])
        if not (changes or self._is_last_sweep) and (has_ended or time.monotonic() > self._next_sweep):
            began, self._is_last_sweep, self._sweep = time.monotonic(), has_ended, self._sender.sweep(has_ended)
            changes = next(self._sweep, [])
            self._next_sweep = began + 10 * (time.monotonic() - began)  # a folder may hold a file for each frame
        return News(
            address if (address := self._addresses[self._host]) != self._unbound else None,
            [self._logs.popleft() for _ in range(len(self._logs))],
            changes,
            is_behind=self._is_last_sweep or self._sender.is_sweeping,
            final=self._supervisor.tally if self._is_last_sweep and not changes else None,
        )

    def end(self) -> None:
        for ask in (self._supervisor.stop, self._supervisor.interrupt):
            ask()
            self._thread.join(_ORPHAN_SECONDS)


def _write(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def serve() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what nodes print goes to Ray's logs
    tune_process()
    assignment, ip = pickle.load(requests)
    plan = relocated(assignment.plan, Path.cwd())
    with contextlib.suppress(OSError):
        os.chdir(assignment.current_folder)
    with tempfile.TemporaryDirectory(prefix="vision-engine-ray-", ignore_cleanup_errors=True) as scratch:
        life = _Life(assignment, plan, ip, Path(scratch))
        try:
            _write(answers, None)
            while True:
                _write(answers, life.answer(pickle.load(requests)))
        except (EOFError, BrokenPipeError):
            pass
        finally:
            life.end()

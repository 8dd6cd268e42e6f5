"""One host of a run on Ray: the actor, and the process in which its leader runs.

Ray kills an actor and its children outright when the driver dies. The leader is therefore no child of the actor.
It answers on a pair of pipes, and when they close it stops its nodes in good order and removes what it made.
"""

import asyncio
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
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from engine.deploy.leader import Leader
from engine.deploy.ray_luggage import unpack
from engine.deploy.ray_results import Change, Sender
from engine.deploy.tuning import new_event_loop, tune_process
from engine.frame import Stamp
from engine.graph.model import Graph
from engine.kit.addresses import endpoint
from engine.observe.folder import RunFolder
from engine.observe.summary import Summary
from engine.runtime.stage import Control
from engine.transport.keys import Keys
from engine.transport.network import Network

_SERVE = f"import {__name__} as host; host.serve()"
_DETACH = "import subprocess, sys; subprocess.Popen(sys.argv[1:], start_new_session=True)"
_ORPHAN_SECONDS = 3.0


@dataclass(frozen=True)
class Assignment:
    graph: Graph
    host: str
    keys: Keys
    files: dict[str, bytes]
    file_params: dict[str, list[str]]
    working_folder: str
    restarted: bool = False
    stubs: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    serial: int
    addresses: dict[str, str]
    stop: bool
    force: bool


@dataclass(frozen=True)
class News:
    address: str | None
    summary: Summary
    has_frames: bool
    claims: list[tuple[str, str]]
    controls: list[tuple[str, Control, Stamp]]
    logs: list[tuple[int, str]]
    changes: list[Change]
    is_behind: bool
    """Whether more changes are waiting."""
    is_last: bool


class EngineHost:
    """The actor. Ray starts it anew after a loss, and it then has no leader until the driver assigns one."""

    def __init__(self) -> None:
        self._leader: subprocess.Popen[bytes] | None = None
        self._answered: tuple[int, News] | None = None

    def assign(self, assignment: Assignment) -> None:
        from ray.util import get_node_ip_address

        if not self._leader:
            command = [sys.executable, "-P", "-c", _DETACH, sys.executable, "-P", "-c", _SERVE]
            self._leader = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self._call((assignment, get_node_ip_address()))
            self._leader.wait()

    def ask(self, request: Request) -> News | None:
        """A request that is repeated, because its answer was lost, gets the same answer."""
        if not self._leader:
            return None
        if not self._answered or self._answered[0] != request.serial:
            self._answered = request.serial, self._call(request)
        return self._answered[1]

    def _call(self, message: object) -> Any:
        assert self._leader and self._leader.stdin and self._leader.stdout
        try:
            _write(self._leader.stdin, message)
            return pickle.load(self._leader.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            os._exit(1)  # the leader has died, which Ray should treat as the loss of this actor


class _ScratchFolder(RunFolder):
    """Keeps for the driver what a folder would record."""

    def __init__(self, path: Path, graph: Graph) -> None:
        super().__init__(path, graph)
        self.claims: deque[tuple[str, str]] = deque()
        self.controls: deque[tuple[str, Control, Stamp]] = deque()

    def assign(self, node: str, file: str) -> None:
        self.claims.append((node, file))

    def log_control(self, node: str, control: Control, stamp: Stamp) -> None:
        self.controls.append((node, Control(control.sender, control.wire, list(map(bytes, control.buffers))), stamp))

    def finish(self, summary: Summary) -> Summary:
        return summary


class _Life(logging.Handler):
    """The leader runs on a thread of its own, so that reading large files never holds up its links."""

    def __init__(self, assignment: Assignment, ip: str, scratch: Path) -> None:
        super().__init__()
        self._host, self._unbound = assignment.host, endpoint(ip, 0)
        graph = unpack(assignment.graph, assignment.files, assignment.file_params, scratch / "files")
        self._folder = _ScratchFolder(scratch / "results", graph)
        self._sender = Sender(self._folder.path, assignment.stubs)
        self._addresses = {self._host: self._unbound}
        network = Network(self._host, frozenset(graph.hosts), self._addresses, assignment.keys)
        self._leader = Leader(graph, self._folder, None, network, assignment.restarted)
        self._logs: deque[tuple[int, str]] = deque(maxlen=1000)
        self._summary: Summary | None = None
        self._sweep: Iterator[list[Change]] = iter(())
        self._is_last_sweep, self._next_sweep = False, 0.0
        self._loop = new_event_loop()
        self._thread = threading.Thread(target=self._lead, name="leader", daemon=True)
        logging.getLogger().addHandler(self)
        self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING or not record.name.startswith("engine.transport"):
            self._logs.append((record.levelno, record.getMessage()))

    def answer(self, request: Request) -> News:
        self._addresses |= {host: address for host, address in request.addresses.items() if host != self._host}
        if request.stop:
            self._loop.call_soon_threadsafe(self._leader.stop)
        if request.force:
            self._loop.call_soon_threadsafe(self._leader.interrupt)
        has_ended = not self._thread.is_alive()
        if has_ended and not self._summary:
            raise RuntimeError("the leader has broken down")
        claims = _drain(self._folder.claims)
        for _, file in claims:
            self._sender.watch(file)
        changes = next(self._sweep, [])
        if not (changes or self._is_last_sweep) and (has_ended or time.monotonic() > self._next_sweep):
            for file in self._sender.unwatched() if has_ended else ():
                claims.append((self._host, file))
                self._sender.watch(file)
            began, self._is_last_sweep, self._sweep = time.monotonic(), has_ended, self._sender.sweep(has_ended)
            changes = next(self._sweep, [])
            self._next_sweep = began + 10 * (time.monotonic() - began)  # a folder may hold a file for each frame
        address, tally = self._addresses[self._host], self._leader.tally
        return News(
            None if address == self._unbound else address,
            self._summary or tally.summary(True, self._folder.path),
            tally.has_frames,
            *(claims, _drain(self._folder.controls), _drain(self._logs), changes),
            is_behind=self._is_last_sweep or self._sender.is_sweeping,
            is_last=self._is_last_sweep and not changes,
        )

    def end(self) -> None:
        for ask in (self._leader.stop, self._leader.interrupt):
            self._loop.call_soon_threadsafe(ask)
            self._thread.join(_ORPHAN_SECONDS)

    def _lead(self) -> None:
        asyncio.set_event_loop(self._loop)
        self._summary = self._loop.run_until_complete(self._leader.run())


def _drain(items: deque[Any]) -> list[Any]:
    return [items.popleft() for _ in range(len(items))]


def _write(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def serve() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what nodes print goes to Ray's logs
    tune_process()
    assignment, ip = pickle.load(requests)
    with contextlib.suppress(OSError):
        os.chdir(assignment.working_folder)
    with tempfile.TemporaryDirectory(prefix="vision-engine-ray-", ignore_cleanup_errors=True) as scratch:
        life = _Life(assignment, ip, Path(scratch))
        try:
            _write(answers, None)
            while True:
                _write(answers, life.answer(pickle.load(requests)))
        except (EOFError, BrokenPipeError):
            pass
        finally:
            life.end()

"""The main program of a spawned process.

With a single worker, the process exits when its supervisor's socket closes. A process that several inputs share reads
from its standard input which workers to start and end, and exits when that input closes.
"""

import asyncio
import contextlib
import contextvars
import ctypes
import gc
import json
import logging
import os
import queue
import signal
import sys
import threading
import traceback
from concurrent.futures import Future, wait
from pathlib import Path
from typing import IO, NoReturn

from engine.kit.addresses import redact
from engine.kit.loading import begin_loading, finish_loading
from engine.runtime.mailbox import ThreadJob
from engine.supervise import protocol
from engine.supervise.head_start import await_launch
from engine.supervise.process_setup import allow_many_sockets, new_event_loop, preload, tune_process
from engine.supervise.stacks import offer_stacks
from engine.supervise.worker import Worker
from engine.transport.scratch import ScratchSpace

LAUNCH_VARIABLE = "ENGINE_WORKER"
ORPHAN_SECONDS = 2.0
"""How long the nodes get to close their files when the supervisor has died."""
_END_ORDER_SECONDS = 10.0
"""How long a busy process may take to read an order that has already been sent."""

_jobs: queue.SimpleQueue[ThreadJob] = queue.SimpleQueue()
_workers: list[Worker] = []
_log_owner: contextvars.ContextVar[Worker | None] = contextvars.ContextVar("speaker", default=None)


class _ToSupervisor(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        own = _log_owner.get()
        workers = _workers[:]
        worker = own if own in workers else next(iter(workers), None)
        if worker:
            worker.tell(protocol.Log(record.levelno, redact(record.getMessage()), worker is own))


class _WorkerThread:
    """One worker, with an event loop and a thread for it."""

    def __init__(self, scratch: ScratchSpace, inbox: str, supervisor: str, is_alone: bool) -> None:
        self._asked_to_end: Future[None] = Future()
        self._thread = threading.Thread(target=self._run, args=(scratch, inbox, supervisor), name="loop", daemon=True)
        self._is_alone = is_alone
        self.has_closed = False
        self._thread.start()

    def end(self) -> None:
        self._asked_to_end.set_result(None)

    def wait(self) -> bool:
        """Wait for the worker to end. Returns whether every node closed."""
        self._thread.join()
        return self.has_closed

    def _run(self, scratch: ScratchSpace, inbox: str, supervisor: str) -> None:
        try:
            with asyncio.Runner(loop_factory=new_event_loop) as runner:
                runner.run(self._serve(scratch, inbox, supervisor))
        except BaseException:
            if not self._has_lost_its_run():
                traceback.print_exc()
                _exit_at_once()
            self.has_closed = True
        if not self._is_alone:
            if not _workers:
                gc.unfreeze()
            gc.collect()

    def _has_lost_its_run(self) -> bool:
        """Whether a breakdown is only due to the run having ended, which removes its sockets and shared memory.

        A camera that is off can be refused before a busy shared process has even started its worker. The other inputs
        in the process must not suffer for that. The order to end is sent before the removal, so it is on its way.
        """
        return not self._is_alone and bool(wait([self._asked_to_end], _END_ORDER_SECONDS).done)

    async def _serve(self, scratch: ScratchSpace, inbox: str, supervisor: str) -> None:
        worker = Worker(scratch, inbox, supervisor, _jobs.put if self._is_alone else None)
        _log_owner.set(worker)
        _workers.append(worker)
        running = asyncio.create_task(worker.run())
        ending: asyncio.Future[None]
        if self._is_alone:
            ending = asyncio.create_task(worker.sockets.wait_for_departure(protocol.SUPERVISOR))
        else:
            ending = asyncio.wrap_future(self._asked_to_end)
        await asyncio.wait([running, ending], return_when=asyncio.FIRST_COMPLETED)
        if running.done():
            _workers.remove(worker)
            running.result()
        closed, _ = await asyncio.wait([worker.close()], timeout=ORPHAN_SECONDS)
        self.has_closed = bool(closed) and not worker.stuck
        if self._is_alone and not self.has_closed:  # Closing the loop would wait for a stuck `async` node.
            scratch.remove()
            _exit_at_once()
        _workers.remove(worker)
        for node in worker.stuck:  # One that spins in Python would slow the other inputs for ever.
            thread = ctypes.c_ulong(worker.activity_of(node).thread)
            if thread.value != threading.get_ident():
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(SystemExit))


def _take_orders(orders: IO[bytes]) -> bool:
    """Start and end workers until the input closes. Returns whether every node closed."""
    threads: dict[str, _WorkerThread] = {}
    leaving: list[_WorkerThread] = []
    for line in orders:
        match json.loads(line):
            case "load", modules, sign:
                loading = threading.Thread(target=preload, args=[modules], daemon=True)
                loading.start()
                loading.join()
                finish_loading()
                Path(sign).touch()
            case "start", key, scratch, inbox, supervisor:
                threads[key] = _WorkerThread(ScratchSpace(*scratch), inbox, supervisor, is_alone=False)
            case "end", key:
                leaving = [*(thread for thread in leaving if not thread.has_closed), threads.pop(key)]
                leaving[-1].end()
    for thread in threads.values():
        thread.end()
    return all([thread.wait() for thread in (*leaving, *threads.values())])  # noqa: C419  (wait for each)


def _exit_at_once() -> NoReturn:
    """A normal exit would tear libraries down under the threads that are still in them."""
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    os._exit(1)


def _ask_to_stop() -> None:
    for worker in _workers[:] or os._exit(1):
        worker.tell(protocol.Stop())


def main() -> None:
    begin_loading()
    # The launch comes in the environment, which other users cannot read as they can the arguments.
    fields, stacks, worker = json.loads(os.environ.pop(LAUNCH_VARIABLE, "") or await_launch())
    scratch = ScratchSpace(*fields)
    offer_stacks(Path(stacks))
    tune_process()
    logging.getLogger().addHandler(_ToSupervisor())
    if not worker:
        allow_many_sockets()
        orders = os.fdopen(os.dup(0), "rb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def serve() -> None:
        has_closed = (
            _WorkerThread(scratch, worker[0], worker[1], is_alone=True).wait() if worker else _take_orders(orders)
        )
        scratch.remove()
        _jobs.put(sys.exit) if has_closed else _exit_at_once()

    for number in (signal.SIGINT, signal.SIGTERM):
        # From another thread, since the handler may have interrupted this one in the middle of sending.
        signal.signal(number, lambda *_: threading.Thread(target=_ask_to_stop).start())
    threading.Thread(target=serve, name="orders", daemon=True).start()
    while True:
        _jobs.get()()


if __name__ == "__main__":
    main()

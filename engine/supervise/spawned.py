"""A spawned process of a run. It lives as long as its supervisor's socket does."""

import asyncio
import contextlib
import json
import logging
import os
import queue
import signal
import sys
import threading
import traceback

from engine.runtime.mailbox import Job
from engine.supervise import protocol
from engine.supervise.process_setup import new_event_loop, tune_process
from engine.supervise.stacks import offer_stacks
from engine.supervise.worker import Worker
from engine.transport.scratch import ScratchSpace

LAUNCH_VARIABLE = "ENGINE_WORKER"
ORPHAN_SECONDS = 2.0
"""How long the nodes get to close their files when the supervisor has died."""


class _ToSupervisor(logging.Handler):
    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker

    def emit(self, record: logging.LogRecord) -> None:
        self._worker.tell(protocol.Log(record.levelno, record.getMessage()))


async def _serve(
    scratch: ScratchSpace, inbox: str, supervisor: str, jobs: "queue.SimpleQueue[Job]", workers: list[Worker]
) -> bool:
    """Whether every node closed."""
    worker = Worker(scratch, inbox, supervisor, jobs.put)
    workers.append(worker)
    logging.getLogger().addHandler(_ToSupervisor(worker))
    with worker.sockets.departure(protocol.SUPERVISOR) as departure:
        running = asyncio.create_task(worker.run())
        await asyncio.wait([running, asyncio.ensure_future(departure.recv())], return_when=asyncio.FIRST_COMPLETED)
    if running.done():
        running.result()
    closed, _ = await asyncio.wait([worker.close()], timeout=ORPHAN_SECONDS)
    scratch.remove()
    return bool(closed) and not worker.stuck


def main() -> None:
    # The launch comes in the environment, which other users cannot read as they can the arguments.
    scratch, inbox, supervisor = json.loads(os.environ.pop(LAUNCH_VARIABLE))
    offer_stacks(ScratchSpace(*scratch).file("stacks", inbox))
    tune_process()
    jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
    workers: list[Worker] = []

    def run_loop() -> None:
        try:
            if new_event_loop().run_until_complete(_serve(ScratchSpace(*scratch), inbox, supervisor, jobs, workers)):
                jobs.put(sys.exit)
                return
        except BaseException:
            traceback.print_exc()
        with contextlib.suppress(OSError):
            sys.stdout.flush()
        os._exit(1)  # a normal exit would tear libraries down under the threads that are still in them

    def ask_to_stop(*_: object) -> None:
        # From another thread, since the handler may have interrupted this one in the middle of sending.
        threading.Thread(target=workers[0].stop if workers else lambda: os._exit(1)).start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, ask_to_stop)
    threading.Thread(target=run_loop, name="loop", daemon=True).start()
    while True:
        jobs.get()()


if __name__ == "__main__":
    main()

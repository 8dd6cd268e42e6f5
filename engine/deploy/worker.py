"""A spawned process of a run. It lives as long as its leader's socket does."""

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

from engine.deploy import protocol as say
from engine.deploy.member import Member
from engine.deploy.stacks import offer_stacks
from engine.deploy.tuning import new_event_loop, tune_process
from engine.runtime.mailbox import Job
from engine.transport.site import Site

LAUNCH_VARIABLE = "ENGINE_WORKER"
ORPHAN_SECONDS = 2.0
"""How long the nodes get to close their files when the leader has died."""


class _ToLeader(logging.Handler):
    def __init__(self, member: Member) -> None:
        super().__init__()
        self._member = member

    def emit(self, record: logging.LogRecord) -> None:
        self._member.tell(say.Log(record.levelno, record.getMessage()))


async def _serve(site: Site, inbox: str, leader: str, jobs: "queue.SimpleQueue[Job]", members: list[Member]) -> bool:
    """Whether every node closed."""
    member = Member(site, inbox, leader, jobs.put)
    members.append(member)
    logging.getLogger().addHandler(_ToLeader(member))
    with member.post.departure(say.LEADER) as departure:
        running = asyncio.create_task(member.run())
        await asyncio.wait([running, asyncio.ensure_future(departure.recv())], return_when=asyncio.FIRST_COMPLETED)
    if running.done():
        running.result()
    closed, _ = await asyncio.wait([member.close()], timeout=ORPHAN_SECONDS)
    site.remove()
    return bool(closed) and not member.stuck


def main() -> None:
    # The launch comes in the environment, which other users cannot read as they can the arguments.
    site, inbox, leader = json.loads(os.environ.pop(LAUNCH_VARIABLE))
    offer_stacks(Site(*site).file("stacks", inbox))
    tune_process()
    jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
    members: list[Member] = []

    def run_loop() -> None:
        try:
            if new_event_loop().run_until_complete(_serve(Site(*site), inbox, leader, jobs, members)):
                jobs.put(sys.exit)
                return
        except BaseException:
            traceback.print_exc()
        with contextlib.suppress(OSError):
            sys.stdout.flush()
        os._exit(1)  # a normal exit would tear libraries down under the threads that are still in them

    def ask_to_stop(*_: object) -> None:
        # From another thread, since the handler may have interrupted this one in the middle of sending.
        threading.Thread(target=members[0].stop if members else lambda: os._exit(1)).start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, ask_to_stop)
    threading.Thread(target=run_loop, name="loop", daemon=True).start()
    while True:
        jobs.get()()


if __name__ == "__main__":
    main()

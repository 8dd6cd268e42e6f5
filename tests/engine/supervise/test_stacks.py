import subprocess
import sys
from types import SimpleNamespace

import pytest

from engine.supervise import stacks
from tests.pipelines import PYTHON, wait_for

BUSY = """
import asyncio, pathlib, queue, sys, threading
from engine.supervise.stacks import offer_stacks

async def spin():
    while True:
        await asyncio.wait([asyncio.create_task(asyncio.sleep(0))])

offer_stacks(pathlib.Path(sys.argv[1]))
threading.Thread(target=lambda: asyncio.run(spin()), daemon=True).start()
print(flush=True)
queue.SimpleQueue().get()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signal for the request.")
def test_asking_a_busy_process_for_its_stacks_does_not_crash_it(tmp_path, monkeypatch):
    file = tmp_path / "stacks"

    def has_answered():
        return process.poll() is not None or file.stat().st_size

    with subprocess.Popen([*PYTHON, "-c", BUSY, file], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            # Wait for each answer instead of for a fixed time, so that many requests are quick.
            monkeypatch.setattr(stacks, "time", SimpleNamespace(sleep=lambda _: wait_for(has_answered)))
            for _ in range(100):
                assert stacks.ask_for_stacks(process.pid, file)
                assert process.poll() is None
        finally:
            process.kill()

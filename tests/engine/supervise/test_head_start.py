import json
import os
import signal
import sys
from subprocess import PIPE

import psutil
import pytest

from engine.supervise import head_start
from tests.pipelines import PYTHON, is_alive, wait_for

pytestmark = [pytest.mark.cold, pytest.mark.skipif(sys.platform == "win32", reason="Windows has no head start.")]


def waiting_processes():
    return [child for child in psutil.Process().children() if "engine.supervise.spawned" in child.cmdline()]


def test_a_process_that_is_never_taken_ends_with_the_block():
    with head_start.head_start():
        assert head_start.take("another", "") is None
        wait_for(waiting_processes)
        (child,) = waiting_processes()
    assert not child.is_running()


def test_a_process_that_has_died_is_not_taken():
    with head_start.head_start():
        wait_for(waiting_processes)
        (child,) = waiting_processes()
        child.kill()
        wait_for(lambda: not is_alive(child.pid))
        assert head_start.take("main", json.dumps([])) is None


def test_it_ends_quietly_when_the_command_is_killed():
    program = "from engine.supervise.head_start import head_start\nwith head_start(): print(flush=True); input()"
    with psutil.Popen([*PYTHON, "-c", program], stdin=PIPE, stdout=PIPE, stderr=PIPE) as command:
        command.stdout.readline()
        (child,) = command.children()
        os.kill(command.pid, signal.SIGKILL)
        wait_for(lambda: not is_alive(child.pid), 20)
        assert command.stderr.read() == b""

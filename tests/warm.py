"""Starting the engine's processes by a fork of one that has loaded everything, which is most of what a start costs.

They are real processes that run the real entry points. But they are children of `warm_server.py`, and have all modules
imported. A test that depends on either is marked `cold`; `system` tests always are, and all are beyond Linux.
"""

import contextlib
import inspect
import json
import os
import select
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.pipelines import ENGINE, PYTHON, ROOT

ADDRESS = "TESTS_WARM_SERVER"
ColdPopen = subprocess.Popen


@contextlib.contextmanager
def server():
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        os.environ[ADDRESS] = f"{folder}/socket"
        listener.bind(os.environ[ADDRESS])
        listener.listen(64)
        command = [sys.executable, "-m", "tests.warm_server", str(listener.fileno())]
        plain = os.environ | {"TERM": "dumb"}  # Rich settles on its colours when it is imported.
        with ColdPopen(command, cwd=ROOT, env=plain, stdin=subprocess.PIPE, pass_fds=[listener.fileno()]) as process:
            listener.close()
            yield
            process.kill()


def _python_arguments(command):
    """For the `engine` command, and for `python -P`, as which the engine starts its processes."""
    words = [os.fspath(word) for word in command] if isinstance(command, list) else []
    return words if words[:1] == [ENGINE] else words[2:] if words[:2] == PYTHON else None


class WarmPopen(ColdPopen):
    _server = None

    def _execute_child(self, *values):
        given = inspect.signature(super()._execute_child).bind(*values).arguments
        variables = {name: os.fspath(value) for name, value in (given["env"] or os.environ).items()}
        arguments = _python_arguments(given["args"])
        if not arguments or given["preexec_fn"]:
            return super()._execute_child(*values)
        is_apart = given["start_new_session"] or given["process_group"] == 0
        folder = str(Path(given["cwd"] or ".").absolute())
        passed = list(given["pass_fds"])
        request = passed, arguments, folder, variables, [*os.sched_getaffinity(0)], is_apart
        ends = [given[name] for name in ("p2cread", "p2cwrite", "c2pread", "c2pwrite", "errread", "errwrite")]
        streams = [number if end == -1 else end for number, end in enumerate((ends[0], ends[3], ends[5]))]
        self._server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._server.connect(os.environ[ADDRESS])
        socket.send_fds(self._server, [json.dumps(request).encode()], streams + passed)
        self.pid = int(self._server.recv(32))
        self._child_created = True
        return self._close_pipe_fds(*ends)

    def _try_wait(self, flags):
        if not self._server:
            return super()._try_wait(flags)
        if flags & os.WNOHANG and not select.select([self._server], [], [], 0)[0]:
            return 0, 0
        with self._server:
            return self.pid, int(self._server.recv(32))

    def _internal_poll(self, _deadstate=None):
        if not self._server:
            return super()._internal_poll(_deadstate)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

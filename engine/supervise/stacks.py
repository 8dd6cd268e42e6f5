"""Stack traces of a process's threads, on request and after a crash.

`faulthandler` can write them without the GIL, but crashes the process if another thread runs Python meanwhile. So that
is only the second request, for a process that does not answer because one thread holds the GIL.
"""

import faulthandler
import os
import re
import signal
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from engine.runtime.activity import Activity

_REQUEST = getattr(signal, "SIGUSR1", None)
_REQUEST_WITHOUT_GIL = getattr(signal, "SIGUSR2", None)
_THREAD = re.compile(r"^(Current t|T)hread 0x([0-9a-f]+).*", re.MULTILINE)
_ANSWER_SECONDS = 0.3


def offer_stacks(file: Path) -> None:
    """In a worker: write the stack traces to the file on request, and in a crash."""
    descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    faulthandler.enable(descriptor)
    if _REQUEST and _REQUEST_WITHOUT_GIL:
        signal.signal(_REQUEST, lambda *_: faulthandler.dump_traceback(descriptor))
        faulthandler.register(_REQUEST_WITHOUT_GIL, descriptor)


def ask_for_stacks(pid: int, file: Path) -> str:
    """Another process's stack traces. The result is empty on Windows, which has no signal for the request."""
    for request in filter(None, (_REQUEST, _REQUEST_WITHOUT_GIL)):
        file.write_bytes(b"")
        os.kill(pid, request)
        time.sleep(_ANSWER_SECONDS)
        if stacks := file.read_text("utf-8", "replace"):
            return stacks
    return ""


def own_stacks() -> str:
    with tempfile.TemporaryFile("w+") as file:
        faulthandler.dump_traceback(file)
        file.seek(0)
        return file.read()


def with_node_names(stacks: str, nodes: Mapping[str, Activity], only_those: bool = False) -> str:
    """Label each thread with its node. `only_those` omits all other threads, since a shared process has hundreds."""
    names = {activity.thread: f"Node '{node}'" for node, activity in nodes.items()}
    parts = [
        part
        for part in stacks.split("\n\n")
        if not (only_those and (line := _THREAD.match(part))) or int(line[2], 16) in names
    ]
    stacks = "\n\n".join(parts)
    return _THREAD.sub(lambda line: f"{names.get(int(line[2], 16), 'Thread')}, innermost call first:", stacks)


def crashed_thread(stacks: str) -> int | None:
    lines = _THREAD.finditer(stacks) if stacks.startswith(("Fatal", "Windows fatal")) else ()
    return next((int(line[2], 16) for line in lines if line[1] != "T"), None)

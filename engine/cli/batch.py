"""Several inputs: one copy of the pipeline for each, in a process and an output folder of its own.

Run as a module, this file is one such copy. Its standard input is a line to the parent, which asks it to stop;
the line's end means that the parent has died.
"""

import contextlib
import itertools
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path, PurePath

from rich import box
from rich.table import Table

from engine.cli import main, terminal
from engine.deploy.signals import stop_requests
from engine.kit.addresses import redact
from engine.kit.folder import OutputFolder
from engine.observe.folder import SUMMARY

_INTERRUPT, _STOP = b"i", b"s"
_LONGEST_NAME = 60


@dataclass
class _Copy:
    input: str
    folder: Path
    process: "subprocess.Popen[bytes] | None" = None
    status: str = "not started"
    frames: int = 0

    def start(self, arguments: list[str]) -> None:
        self._earlier_summary = self._summary_time()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __spec__.name, "run", *arguments, "-i", self.input, "-o", str(self.folder)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
            start_new_session=True,  # Ctrl-C reaches it through the parent alone, and so only once
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.status, self._was_asked = "running", False
        self.watcher = threading.Thread(target=self._watch, args=[self.process], daemon=True)
        self.watcher.start()

    def ask(self, request: bytes) -> None:
        self._was_asked = True
        if self.process and self.process.stdin:
            with contextlib.suppress(OSError, ValueError):
                self.process.stdin.write(request)

    def _watch(self, process: "subprocess.Popen[bytes]") -> None:
        with process:
            for line in process.stderr or ():
                self._tell(line.decode(errors="replace").rstrip())
            code = process.wait()
        status = {0: "stopped", 2: "refused"}.get(code, "failed")
        # A copy that never began leaves the summary of an earlier run in place.
        if self._summary_time() not in (None, self._earlier_summary):
            with contextlib.suppress(OSError, ValueError):
                summary = json.loads((self.folder / SUMMARY).read_bytes())
                status, self.frames = summary["status"] if code == 0 else status, summary["frames"]
                for node, finding in summary["findings"].items():
                    self._tell(f"{node}: {finding}")
        elif self._was_asked and code in (-signal.SIGTERM, -signal.SIGINT, 128 + signal.SIGINT):
            status = "stopped"
        elif code < 0:
            self._tell(f"error: ended by {signal.Signals(-code).name}.")
        self.status = status

    def _tell(self, text: str) -> None:
        terminal.err.print(terminal.printable(f"{self.folder.name}: {text}"), soft_wrap=True)

    def _summary_time(self) -> int | None:
        with contextlib.suppress(OSError):
            return (self.folder / SUMMARY).stat().st_mtime_ns
        return None


def run_each(
    inputs: list[str], out: Path | None, overwrite: bool, arguments: list[str], live: bool, on_cluster: bool
) -> int:
    """The exit status. `arguments` are those of `engine run` that every copy gets."""
    with OutputFolder(out, overwrite) as root:
        copies = [_Copy(text, root.path / name) for text, name in zip(inputs, folder_names(inputs), strict=True)]
        # A camera cannot wait its turn, and a cluster has a queue of its own. A file's copy keeps two cores busy.
        at_once = len(copies) if live or on_cluster else max(2, (os.cpu_count() or 1) // 2)
        _run_all(copies, [*arguments, *["--overwrite"] * overwrite], at_once)
    _show(copies, root.path)
    statuses = {copy.status for copy in copies}
    return 2 if statuses == {"refused"} else int(bool(statuses & {"failed", "refused"}))


def folder_names(inputs: list[str]) -> list[str]:
    """A name for each input. They differ even where the file system ignores letter case."""
    names: dict[str, str] = {}
    for stem in map(_stem, inputs):
        candidates = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        name = next(name for name in candidates if name.casefold() not in names)
        names[name.casefold()] = name
    return list(names.values())


def _stem(text: str) -> str:
    _, is_url, rest = redact(text).partition("://")
    if is_url:
        host, _, path = rest.partition("?")[0].rpartition("@")[2].partition("/")
        words = f"{host}-{PurePath(path).stem}"
    else:
        file = PurePath(redact(text).replace("***", ""))
        words = file.parent.name if re.search(r"[*?]|%\d*d", file.name) else file.stem
    return re.sub(r"[^\w.]+", "-", words)[:_LONGEST_NAME].strip("-.") or "input"


def _run_all(copies: list[_Copy], arguments: list[str], at_once: int) -> None:
    waiting, running = list(enumerate(copies)), list[_Copy]()
    with stop_requests() as requests:
        while waiting or running:
            while requests:
                waiting.clear()
                request = _INTERRUPT if requests.pop(0) == signal.SIGINT else _STOP
                for copy in running:
                    copy.ask(request)
            if waiting and len(running) < at_once:
                number, copy = waiting.pop(0)
                copy.start([*arguments, f"--copy={number}"])
                running.append(copy)
            else:
                time.sleep(0.05)
            running = [copy for copy in running if copy.watcher.is_alive()]


def _show(copies: list[_Copy], root: Path) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for title in ("input", "folder", "status"):
        table.add_column(title, overflow="fold")
    table.add_column("frames", justify="right")
    for copy in copies:
        table.add_row(terminal.printable(copy.input), copy.folder.name, copy.status, str(copy.frames))
    terminal.out.print(table)
    if root.exists():
        terminal.out.print(terminal.printable(f"Results are in {root}"), soft_wrap=True)


def _obey_parent(line: int) -> None:
    while request := os.read(line, 1):
        signal.raise_signal(signal.SIGINT if request == _INTERRUPT else signal.SIGTERM)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())  # nobody reads it, and a write would raise
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_obey_parent, args=[os.dup(0)], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    terminal.out.quiet = True  # the parent shows one table for all
    main()

"""The command's runs, one for each input: starting them in turn, starting them again, and passing signals on."""

import asyncio
import contextlib
import os
import signal
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from engine.cli import terminal
from engine.cli.progress import show_summary
from engine.graph.options import RunOptions
from engine.kit.files import numbered
from engine.observe.summary import EXIT_STATUS, Summary
from engine.pipeline import Pipeline
from engine.run import Run, SharedResources

_TICK = 0.02
_LIVE_TICK = 0.1
"""Seconds between looks at the runs, once all are live. A file's run may end at any moment, and is seen sooner."""
_MAX_ERRORS = 2


class Job(contextlib.ExitStack):
    """The runs of one command. Use it in a `with` block."""

    folder: Path | None = None
    """Where the inputs' results are summed up, if there are several."""

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__()
        self.pipeline = pipeline
        self.runs = dict[str, Run]()
        self._common: SharedResources | None = None
        self._queued: deque[str] = deque()
        """The inputs that wait for their first turn, in order."""
        self._due: dict[str, float] = {}
        """When each input that needs no turn, or is to run again, may start."""
        self._running: dict[str, Run] = {}

    @staticmethod
    def current_input() -> str:
        """The input that a log message is about, if any one."""
        return terminal.current_input.get()

    def again(self, name: str, replaces: bool = False) -> Run:
        """Restart an input with its current parameters. An interrupted run's results are replaced, and a finished one's
        are kept unless `replaces` says otherwise.
        """
        run = self.runs[name]
        if not run.has_started:
            return run
        out = run.folder
        overwrite = run.options.overwrite or replaces or not run.summary
        if run.summary and run.summary.frames and not replaces:
            out = self._folder_after(name)
            overwrite = False
        run.stop()
        self.runs[name] = run.again(out, overwrite)
        self._due[name] = 0.0
        return self.runs[name]

    async def supervise(self, signals: list[int], is_wanted: Callable[[], bool] = bool) -> None:
        """Start and watch the runs, until all have ended and `is_wanted` is false. After a signal, no more
        are started.
        """
        self._queued = deque(name for name, run in self.runs.items() if self._takes_turns(run))
        self._due = {name: 0.0 for name, run in self.runs.items() if not self._takes_turns(run)}
        is_stopping = False
        is_over = False
        while not is_over or (not is_stopping and is_wanted()):
            while signals:
                is_ctrl_c = signals.pop(0) == signal.SIGINT
                is_stopping = True
                for run in self._running.values():
                    run.stop(at_once=is_ctrl_c)
            for name, run in [(name, run) for name, run in self._running.items() if run.summary]:
                del self._running[name]
                self._ended(name, run)
            if is_stopping:
                self._due.clear()
                self._queued.clear()
            was_over = is_over
            is_over = not self._has_work()
            if is_over and not was_over:
                self.sum_up()
            for name in [name for name, moment in self._due.items() if moment <= time.monotonic()]:
                if name not in self._running and (self._has_room() or not self._takes_turns(self.runs[name])):
                    del self._due[name]
                    self._start(name)
            while self._queued and self._has_room():
                self._start(self._queued.popleft())
            is_steady = len(self._running) > 1 and all(run.plan.live for run in self._running.values())
            await asyncio.sleep(_LIVE_TICK if is_steady else _TICK)

    def sum_up(self) -> None:
        """Combine the results of several inputs."""

    def conclude(self) -> int:
        """Print the outcome, and return the exit status."""
        raise NotImplementedError

    def _start(self, name: str) -> None:
        self._running[name] = self.runs[name].start(self._common)

    def _ended(self, name: str, run: Run) -> None:
        raise NotImplementedError

    def _has_work(self) -> bool:
        return bool(self._running or self._due or self._queued)

    def _takes_turns(self, run: Run) -> bool:
        return False

    def _has_room(self) -> bool:
        """Whether another of the runs that take turns may start."""
        return True

    def _folder_after(self, name: str) -> Path | None:
        """The folder for a repeat of an input's run, or `None` for a new dated folder."""
        raise NotImplementedError


class OneInput(Job):
    """A run that writes straight into the output folder."""

    def __init__(self, pipeline: Pipeline, options: RunOptions) -> None:
        super().__init__(pipeline)
        self.runs[options.input_name] = Run(pipeline, options)
        self._out = options.out
        self._status = 0

    def conclude(self) -> int:
        return self._status

    def _ended(self, name: str, run: Run) -> None:
        assert run.summary
        if run is self.runs[name] and run.summary.status != "refused":
            show_summary(run.summary)
        tell_errors(run.summary)
        self._status = EXIT_STATUS[run.summary.status]

    def _folder_after(self, name: str) -> Path | None:
        return self._out and free_folder(self._out.expanduser().absolute())


def free_folder(first: Path, taken: Callable[[str], bool] = lambda _: False) -> Path:
    """The first numbered sibling of a folder that does not exist and is not `taken`."""
    folders = (first.with_name(name) for name in numbered(first.name) if not taken(name))
    return next(folder for folder in folders if not os.path.lexists(folder))


def tell_errors(summary: Summary, current_input: str = "") -> None:
    for problem in summary.errors[: 1 if summary.status == "refused" else _MAX_ERRORS]:
        terminal.tell_error(problem.message, current_input)

"""The command's runs, one for each input: starting them in turn, trying absent cameras again, passing signals on."""

import asyncio
import contextlib
import contextvars
import signal
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Self

from engine.cli import terminal
from engine.cli.progress import show_inputs, show_summary
from engine.contract.spec import defines
from engine.graph.options import RunOptions
from engine.kit.errors import Refused, describe
from engine.kit.folder import OutputFolder
from engine.kit.machine import cores
from engine.observe.summary import EXIT_STATUS, Summary
from engine.observe.trace import Trace
from engine.pipeline import Pipeline
from engine.run import Common, Run
from engine.supervise.pool import process_pool
from engine.supervise.process_setup import CORES_FOR_A_FILE, allow_many_sockets
from engine.supervise.ray.placement import Actors

MOST_CAMERAS = 256
_TICK, _MOST_ERRORS = 0.02, 2
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 5.0


class OneInput:
    """A run that writes straight into the output folder. Use it in a `with` block."""

    def __init__(self, pipeline: Pipeline, options: RunOptions) -> None:
        self.runs = {options.input_name: Run(pipeline, options)}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return None

    async def attend(self, signals: list[int]) -> None:
        [run] = self.runs.values()
        run.start()
        while not run.summary:
            while signals:
                run.stop(at_once=signals.pop(0) == signal.SIGINT)
            await asyncio.sleep(_TICK)

    def conclude(self) -> int:
        """Tell the outcome, and give the exit status."""
        [run] = self.runs.values()
        assert run.summary
        if run.summary.status != "refused":
            show_summary(run.summary)
        _tell_errors(run.summary)
        return EXIT_STATUS[run.summary.status]


class Batch(contextlib.ExitStack):
    """As `OneInput`, with a folder for each of the `inputs`. A bad one stops no other."""

    def __init__(self, pipeline: Pipeline, options: RunOptions, inputs: Mapping[str, str | None]) -> None:
        super().__init__()
        allow_many_sockets()
        self._pipeline, self._inputs = pipeline, inputs
        self.runs: dict[str, Run] = {}
        """A camera that is tried again gets a new one."""
        self._outcomes = dict.fromkeys(inputs, ("not started", 0))
        self._pauses: dict[str, float] = {}
        with contextlib.ExitStack() as undoing:
            self._root = undoing.enter_context(OutputFolder(options.out, options.overwrite))
            self._plan(replace(options, input_names=list(inputs)))
            plans = [run.plan for run in self.runs.values()]
            if trace := Trace(options.trace, plans, options.overwrite) if options.trace else None:
                undoing.callback(trace.close)
            actors = Actors(options.ray, plans) if options.ray else None
            self._common = Common(None if actors else undoing.enter_context(process_pool()), actors, trace)
            self.push(undoing.pop_all())

    async def attend(self, signals: list[int]) -> None:
        """After a signal, no more are started."""
        due, running, is_stopping = dict.fromkeys(self.runs, 0.0), set[str](), False
        while running or due.keys() - self._pauses.keys():
            while signals:
                is_ctrl_c, is_stopping = signals.pop(0) == signal.SIGINT, True
                due.clear()
                for name in running:
                    self.runs[name].stop(at_once=is_ctrl_c)
            for name in [name for name, moment in due.items() if moment <= time.monotonic()]:
                if self._has_room(self.runs[name], running):
                    del due[name]
                    running |= {name} if self._start(name) else set()
            await asyncio.sleep(_TICK)
            for name in [name for name in running if self.runs[name].summary]:
                running.remove(name)
                if (pause := self._ended(name)) and not is_stopping:
                    due[name] = time.monotonic() + pause
            if not running - self._pauses.keys() and not due.keys() - self._pauses.keys():
                due.clear()  # Only absent cameras are left.
            for name in [name for name in self._pauses if name in running and self.runs[name].tally.has_frames]:
                del self._pauses[name]

    def conclude(self) -> int:
        findings, rows = self._combine(), []
        for name, uri in self._inputs.items():
            rows.append((uri or name, name, *self._outcomes[name]))
        self.close()
        show_inputs(rows, findings, self._root.path)
        statuses = {status for status, _ in self._outcomes.values()}
        return 2 if statuses == {"refused"} else int(bool(statuses & {"failed", "refused"}))

    def _plan(self, options: RunOptions) -> None:
        refusals = {}
        for number, (name, uri) in enumerate(self._inputs.items()):
            try:
                own = replace(options, input=uri, input_name=name, out=self._root.path / name, copy=number)
                self.runs[name] = Run(self._pipeline, own)
            except Refused as error:
                if uri is None:  # A mistake in the file is better put right than run with for days.
                    raise
                refusals[name] = error
        if not self.runs:
            raise next(iter(refusals.values()))
        if sum(run.plan.live for run in self.runs.values()) > MOST_CAMERAS:
            raise Refused(f"a run takes up to {MOST_CAMERAS} live inputs. Split them over several runs.")
        for name, refusal in refusals.items():
            self._refuse(name, refusal)

    def _has_room(self, run: Run, running: set[str]) -> bool:
        """A camera cannot wait its turn, and a cluster has a queue of its own."""
        files = sum(not _is_urgent(self.runs[name]) for name in running)
        return _is_urgent(run) or bool(run.options.ray) or files < max(2, cores() // CORES_FOR_A_FILE)

    def _start(self, name: str) -> bool:
        context = contextvars.copy_context()
        context.run(terminal.speaker.set, name)
        try:
            if (earlier := self.runs[name]).has_started:
                self.runs[name] = earlier.again()
            context.run(self.runs[name].start, self._common)
        except Refused as error:
            self._refuse(name, error)
            return False
        return True

    def _refuse(self, name: str, error: Refused) -> None:
        self._outcomes[name] = "refused", 0
        terminal.tell_error(str(error), name)

    def _ended(self, name: str) -> float | None:
        """The seconds after which to try it again, if it is a camera that gave no frame."""
        run, is_known = self.runs[name], name in self._pauses
        summary = run.summary
        assert summary
        if summary.frames or not is_known:
            self._pauses.pop(name, None)
            self._outcomes[name] = summary.status, summary.frames
            for node, finding in summary.findings.items() if summary.frames else ():
                terminal.tell(f"{node}: {finding}", name)
            _tell_errors(summary, name)
        if summary.status != "refused" or not any(vertex.is_live for vertex in run.plan.nodes.values()):
            return None
        if not is_known:
            terminal.tell("It will be tried again for as long as another input runs.", name)
        self._pauses[name] = min(2 * self._pauses.get(name, _FIRST_PAUSE / 2), _LONGEST_PAUSE)
        return self._pauses[name]

    def _combine(self) -> dict[str, str]:
        """Let each node sum up its runs, and give what they say."""
        folders, findings = {name: self._root.path / name for name in self.runs}, {}
        for name, vertex in next(iter(self.runs.values())).plan.nodes.items():
            if vertex.kind and defines(vertex.kind, "combine"):
                try:
                    findings[name] = vertex.spec.create(vertex.params).combine(folders, self._root.claim)
                except Exception as error:  # Each input's own results are whole, and must stay.
                    terminal.tell_error(f"'{name}' cannot sum up the inputs: {describe(error)}")
        return {name: finding for name, finding in findings.items() if finding}


def _is_urgent(run: Run) -> bool:
    return run.plan.live or any(vertex.is_live for vertex in run.plan.nodes.values())


def _tell_errors(summary: Summary, speaker: str = "") -> None:
    for problem in summary.errors[: 1 if summary.status == "refused" else _MOST_ERRORS]:
        terminal.tell_error(problem.message, speaker)

"""Several inputs in one command, with a folder for each and processes that they share. A bad one stops no other."""

import contextlib
import contextvars
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from engine.cli import terminal
from engine.cli.folders import assign_folders
from engine.cli.job import Job, free_folder, tell_errors
from engine.cli.progress import show_inputs
from engine.contract.hooks import implements
from engine.graph.options import RunOptions
from engine.graph.schedule import schedule_for
from engine.kit.addresses import redact_uri
from engine.kit.errors import Refused, describe, matching
from engine.kit.files import FileIdentity, identities
from engine.kit.folder import OutputFolder
from engine.kit.machine import cores
from engine.observe.folder import inputs_of, is_complete, owner_of
from engine.observe.trace import Trace
from engine.pipeline import Pipeline
from engine.run import Run, SharedResources
from engine.supervise.pool import process_pool
from engine.supervise.process_setup import allow_many_sockets
from engine.supervise.ray.placement import Actors

MAX_CAMERAS = 256
_FIRST_RETRY_SECONDS = 0.5
"""The wait before trying an absent camera again. It doubles with each try."""
_MAX_RETRY_SECONDS = 5.0
_COMBINED = "batch"
"""The owner of the results that sum up all inputs."""


class CombinesInputs(Protocol):
    def combine(self, folders: Mapping[str, Path], path: Callable[[str], Path]) -> str | None:
        """Summarise the results of all inputs. It is called on a node that was never opened.

        Args:
            folders: Each input's output folder, by the input's name.
            path: Gives the path to write for a file's name.

        Returns:
            A sentence for the user, if there is one.
        """


class Batch(Job):
    def __init__(self, pipeline: Pipeline, options: RunOptions, inputs: Mapping[str, str | None]) -> None:
        super().__init__(pipeline)
        allow_many_sockets()
        self._inputs = inputs
        self._outcomes = dict.fromkeys(inputs, ("not started", 0))
        self._findings: dict[str, str] = {}
        self._absent: dict[str, float] = {}
        """The cameras that have yet to give a frame, and the seconds between tries."""
        with contextlib.ExitStack() as undoing:
            read: set[FileIdentity] = set()  # It is filled below, once the runs are planned.
            self._root = OutputFolder(options.out, options.overwrite or options.resume, owner=_COMBINED, batch=read)
            undoing.push(self._leave_root)
            self.folder = self._root.path
            self._plan(replace(options, input_names=list(inputs)))
            plans = [run.plan for run in self.runs.values()]
            self._concurrent_files = schedule_for(plans[0], cores()).concurrent_files
            read |= identities({*inputs.values(), *(text for plan in plans for text in inputs_of(plan))})
            folders = assign_folders(self.folder, {name: owner_of(run.plan) for name, run in self.runs.items()})
            for name, run in self.runs.items():
                run.options = replace(run.options, out=folders[name])
            trace = Trace(options.trace, plans, options.overwrite) if options.trace else None
            if trace:
                undoing.callback(trace.close)
            actors = Actors(options.ray, plans) if options.ray else None
            self._common = SharedResources(
                None if actors else undoing.enter_context(process_pool()), actors, trace, read
            )
            self.push(undoing.pop_all())

    def _leave_root(self, error: type[BaseException] | None, *_: object) -> None:
        """The combined results replace earlier ones only if every input's run is complete."""
        if not any(frames for _, frames in self._outcomes.values()):
            self._root.undo()
            return
        has_camera = {name: run.plan.has_camera for name, run in self.runs.items()}
        statuses = ((status, has_camera.get(name, False)) for name, (status, _) in self._outcomes.items())
        self._root.finish(is_complete=error is None and all(is_complete(*each) for each in statuses))

    def conclude(self) -> int:
        self.close()
        folders = {name: run.folder.name for name, run in self.runs.items() if run.folder}
        rows = [
            (redact_uri(uri or name), folders.get(name, name), *self._outcomes[name])
            for name, uri in self._inputs.items()
        ]
        show_inputs(rows, self._findings, self._root.path)
        statuses = {status for status, _ in self._outcomes.values()}
        return 2 if statuses == {"refused"} else int(bool(statuses & {"failed", "refused"}))

    def _plan(self, options: RunOptions) -> None:
        refusals = {}
        for number, (name, uri) in enumerate(self._inputs.items()):
            try:
                own = replace(options, input=uri, input_name=name, copy=number)
                self.runs[name] = Run(self.pipeline, own)
            except Refused as error:
                if uri is None:  # A mistake in the file is better put right than run with for days.
                    raise
                refusals[name] = error
        if not self.runs:
            raise next(iter(refusals.values()))
        if sum(run.plan.live for run in self.runs.values()) > MAX_CAMERAS:
            raise Refused(f"a run takes up to {MAX_CAMERAS} live inputs. Split them over several runs.")
        for name, refusal in refusals.items():
            self._refuse(name, refusal)

    def _has_work(self) -> bool:
        for name in [name for name in self._absent if self.runs[name].tally.has_frames]:
            del self._absent[name]
        if not (self._queued or (self._running.keys() | self._due.keys()) - self._absent.keys()):
            self._due.clear()
        return super()._has_work()

    def _takes_turns(self, run: Run) -> bool:
        """Whether the run must queue for a free slot. A camera cannot wait, and a Ray cluster has its own queue."""
        return not (run.plan.live or run.plan.has_camera or run.options.ray)

    def _has_room(self) -> bool:
        return sum(map(self._takes_turns, self._running.values())) < self._concurrent_files

    def _start(self, name: str) -> None:
        context = contextvars.copy_context()
        context.run(terminal.current_input.set, name)
        try:
            earlier = self.runs[name]
            if earlier.has_started:
                self.runs[name] = earlier.again(earlier.folder, earlier.options.overwrite)
            context.run(super()._start, name)
        except Refused as error:
            self.runs[name].refusal = str(error)
            self._refuse(name, error)

    def _refuse(self, name: str, error: Refused) -> None:
        self._outcomes[name] = "refused", 0
        terminal.tell_error(str(error), name)

    def _ended(self, name: str, run: Run) -> None:
        summary = run.summary
        was_absent = name in self._absent
        assert summary
        if run is not self.runs[name]:
            return
        if summary.frames or not was_absent:
            self._outcomes[name] = summary.status, summary.frames
            for node, finding in summary.findings.items() if summary.frames else ():
                terminal.tell(f"{node}: {finding}", name)
            tell_errors(summary, name)
        pause = self._absent.pop(name, _FIRST_RETRY_SECONDS / 2)
        if summary.status == "refused" and run.plan.has_camera:
            self._absent[name] = min(2 * pause, _MAX_RETRY_SECONDS)
            self._due[name] = time.monotonic() + self._absent[name]
            if not was_absent:
                terminal.tell("It will be tried again for as long as another input runs.", name)

    def sum_up(self) -> None:
        """Call each node's `combine` on the inputs' results, and keep its finding."""
        # The folder of an input that was refused, or never started, may hold an earlier command's results.
        folders = {name: run.folder for name, run in self.runs.items() if run.folder and _has_results(run)}
        if not folders:
            return
        for name, vertex in next(iter(self.runs.values())).plan.nodes.items():
            if vertex.kind and implements(vertex.kind, CombinesInputs):
                try:
                    if finding := vertex.spec.create(vertex.params).combine(folders, self._root.claim):
                        self._findings[name] = finding
                except Exception as error:  # Each input's own results are whole, and must stay.
                    terminal.tell_error(f"'{name}' cannot sum up the inputs: {describe(error)}")

    def _folder_after(self, name: str) -> Path:
        return free_folder(self._root.path / name, lambda free: bool(matching(free, self._inputs)))


def _has_results(run: Run) -> bool:
    return bool(run.summary and run.summary.frames and run.summary.status != "refused")

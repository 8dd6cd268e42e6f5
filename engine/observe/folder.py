"""What the engine itself keeps in a run's output folder: the summary, and the log of controls."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from engine.frame import Stamp
from engine.graph.plan import Plan
from engine.kit.addresses import redact
from engine.kit.errors import Refused, describe
from engine.kit.folder import OutputFolder
from engine.observe.summary import Problem, Summary
from engine.transport.control import Control

SUMMARY, CONTROLS = "summary.json", "controls.jsonl"
_MOST_OWNERS = 10_000
"""Later names are not kept, as there may be one for each frame."""


class RunFolder:
    def __init__(self, path: Path | None, plan: Plan, overwrite: bool = False) -> None:
        self._owners = {SUMMARY: "the engine", CONTROLS: "the engine"}
        self.files = OutputFolder(path, overwrite, inputs_of(plan))
        self.path = self.files.path
        try:
            self.files.clear()
            self.files.reserve(SUMMARY, CONTROLS)
        except (Refused, OSError) as error:
            self.files.undo()
            raise Refused(describe(error)) from error

    def assign(self, node: str, file: str) -> None:
        """Note that a node writes a file."""
        if self._owners.get(file, node) != node:
            raise Refused(f"'{node}' and '{self._owners[file]}' both write {file}. Give one of them another name.")
        if len(self._owners) < _MOST_OWNERS:
            self._owners[file] = node

    def log_control(self, node: str, control: Control, stamp: Stamp) -> None:
        record = {"frame": stamp.frame, "time": stamp.time, "from": control.sender, "to": node} | control.readable()
        with self.files.claim(CONTROLS).open("a", encoding="utf-8") as file:
            print(redact(json.dumps(record)), file=file)

    def finish(self, summary: Summary) -> Summary:
        """Write the summary, or undo everything if the run never began."""
        if summary.status == "refused" or (summary.status == "stopped" and not summary.frames):
            self.files.undo()
            return summary
        try:
            self.files.write(SUMMARY, f"{json.dumps(asdict(summary), indent=2)}\n".encode())
        except (OSError, Refused) as error:
            problems = summary.errors or [Problem(f"cannot write {SUMMARY}: {describe(error)}")]
            summary = replace(summary, status="failed", errors=problems)
        self.files.finish(is_complete=summary.status != "failed")
        return summary


def inputs_of(plan: Plan) -> Iterator[str]:
    """Every text among the parameters, since a user's node may name a file with a plain `str`."""
    for vertex in plan.nodes.values():
        yield vertex.target.rpartition(":")[0]
        yield from _texts([value for name, value in vertex.params.items() if name not in ("file", "folder")])


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str | Path):
        yield str(value)
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)

"""What the engine itself keeps in a run's output folder: the summary, and the log of controls."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Set
from dataclasses import asdict, replace
from pathlib import Path

from engine.frame import Stamp
from engine.graph.plan import Plan, Vertex
from engine.kit.addresses import is_address, resource_of, split_url
from engine.kit.errors import Refused, describe
from engine.kit.files import FileIdentity
from engine.kit.folder import OutputFolder
from engine.kit.variables import fill
from engine.observe.summary import Problem, Summary
from engine.transport.control import Control

SUMMARY = "summary.json"
CONTROLS = "controls.jsonl"
_MAX_OWNERS = 10_000
"""The number of file names whose writers are remembered. A node may write a file for each frame."""
_FILE_DIGITS = 16
_URL_DIGITS = 6
"""A URL's path may be a key, which a longer digest would help to guess."""


class RunFolder:
    """With `resume`, the results that are in the folder count as this run's own, and its nodes carry them on."""

    def __init__(
        self,
        path: Path | None,
        plan: Plan,
        overwrite: bool = False,
        batch: Set[FileIdentity] | None = None,
        resume: bool = False,
    ) -> None:
        if resume and not plan.live:
            raise Refused("--resume is for live runs. A file is analysed from its start, so choose another folder.")
        self._owners = {SUMMARY: "the engine", CONTROLS: "the engine"}
        self.files = OutputFolder(path, overwrite or resume, inputs_of(plan), owner=owner_of(plan), batch=batch)
        self.path = self.files.path
        self._has_camera = plan.has_camera
        self.is_resumed = resume and bool(self.files.earlier)
        try:
            if self.is_resumed:
                self.files.resume(self.files.earlier)
            else:
                self.files.clear()
            self.files.reserve(SUMMARY, CONTROLS)
        except (Refused, OSError) as error:
            self.files.undo()
            raise Refused(describe(error)) from error

    def assign(self, node: str, file: str) -> None:
        """Note that a node writes a file."""
        if self._owners.get(file, node) != node:
            raise Refused(f"'{node}' and '{self._owners[file]}' both write {file}. Give one of them another name.")
        if len(self._owners) < _MAX_OWNERS:
            self._owners[file] = node

    def log_control(self, node: str, control: Control, stamp: Stamp) -> None:
        record = {"frame": stamp.frame, "time": stamp.time, "from": control.sender, "to": node} | control.readable()
        with self.files.claim(CONTROLS).open("a", encoding="utf-8") as file:
            print(json.dumps(record), file=file)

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
        self.files.finish(is_complete=is_complete(summary.status, self._has_camera))
        return summary


def is_complete(status: str, has_camera: bool) -> bool:
    """Whether a run that ended so has made all its results. A camera has no last frame, so a stop is its normal end."""
    return status == "done" or (status == "stopped" and has_camera)


def owner_of(plan: Plan) -> str:
    """A digest that tells one input from another of the same name, such as two days' `shot.mp4`."""
    return "".join(_digest_of(plan.nodes[name]) for name in plan.sources)


def _digest_of(source: Vertex) -> str:
    """The same for every spelling of a file's path, and for a camera whose password has changed."""
    uri = fill(str(source.params.get(source.spec.input_param or "", ""))) if source.kind else ""
    digits = _FILE_DIGITS
    if is_address(uri):
        uri = f"{split_url(uri).server}/{resource_of(uri)}"
        digits = _URL_DIGITS
    elif uri and not source.is_live:
        uri = os.path.realpath(Path(uri).expanduser())
    return hashlib.sha256(os.fsencode(uri)).hexdigest()[:digits]


def inputs_of(plan: Plan) -> Iterator[str]:
    """Every text among the parameters, since a user's node may name a file with a plain `str`."""
    for vertex in plan.nodes.values():
        yield vertex.target.rpartition(":")[0]
        yield from _texts([value for name, value in vertex.params.items() if name not in ("file", "folder")])


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str | Path):
        text = fill(str(value))
        yield text
        if re.search(r"[*?]|%\d*d", Path(text).name):  # A sequence of images, which lie in this folder.
            yield str(Path(text).parent)
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)

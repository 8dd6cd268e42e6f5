"""A run's output folder.

`.files` lists what the run wrote, so that `--overwrite` replaces exactly that. The earlier results are only
set aside until the first frame: a run that is refused puts them back, and leaves nothing of its own.
"""

import contextlib
import itertools
import json
import shutil
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path

from engine.frame import Stamp
from engine.graph.model import Graph
from engine.kit.addresses import redact
from engine.kit.errors import EngineError, Refused, describe
from engine.observe.summary import Problem, Summary
from engine.runtime.control import Control

SUMMARY, CONTROLS = "summary.json", "controls.jsonl"
_LISTING, _ASIDE = ".files", ".replaced"


class OutputFolder:
    def __init__(self, path: Path | None, graph: Graph, overwrite: bool = False) -> None:
        self._owners = {SUMMARY: "the engine", CONTROLS: "the engine"}
        self._made: list[Path] = []
        self._aside: list[str] = []
        self._committed = self._has_controls = False
        try:
            self.path = self._make(path.expanduser()) if path else self._make_dated()
            self._clear(graph, overwrite)
            self._list(SUMMARY)
        except OSError as error:
            raise Refused(
                f"cannot write to {path or 'runs'}: {error.strerror}. Choose another folder with -o."
            ) from error

    def claim(self, node: str, file: str) -> None:
        """Record that a node writes a file."""
        if self._owners.get(file, node) != node:
            raise EngineError(f"'{node}' and '{self._owners[file]}' both write {file}. Give one of them another name.")
        if not self._committed:  # later names are not kept, as there may be one for each frame
            self._owners[file] = node
        self._list(file)

    def log_control(self, node: str, control: Control, stamp: Stamp) -> None:
        record = {"frame": stamp.frame, "time": stamp.time, "from": control.sender, "to": node} | control.readable()
        if not self._has_controls:
            self._list(CONTROLS)
        with (self.path / CONTROLS).open("a" if self._has_controls else "w", encoding="utf-8") as file:
            print(redact(json.dumps(record)), file=file)
        self._has_controls = True

    def commit(self) -> None:
        """Frames are flowing: the earlier results go."""
        if not self._committed:
            self._committed = True
            shutil.rmtree(self.path / _ASIDE, ignore_errors=True)

    def finish(self, summary: Summary) -> Summary:
        """Write the summary, or undo everything if the run never began."""
        if summary.status == "refused" or (summary.status == "stopped" and not summary.frames):
            self.undo()
            return summary
        self.commit()
        try:
            (self.path / SUMMARY).write_text(json.dumps(asdict(summary), indent=2) + "\n", "utf-8")
        except OSError as error:
            (self.path / SUMMARY).unlink(missing_ok=True)
            problems = summary.errors or [Problem(f"cannot write {SUMMARY}: {describe(error)}")]
            return replace(summary, status="failed", errors=problems)
        return summary

    def _make(self, path: Path) -> Path:
        if path.exists() and not path.is_dir():
            raise Refused(f"{path} is a file. Name a folder with -o.")
        self._made = [folder for folder in (path, *path.parents) if not folder.exists()]
        path.mkdir(parents=True, exist_ok=True)
        return path.absolute()

    def _make_dated(self) -> Path:
        dated = f"runs/{datetime.now():%Y-%m-%d_%H-%M-%S}"
        runs = self._make(Path("runs"))
        for suffix in itertools.chain([""], (f"-{number}" for number in itertools.count(2))):
            with contextlib.suppress(FileExistsError):
                (path := runs.parent / f"{dated}{suffix}").mkdir()
                break
        self._made.insert(0, path)
        return path

    def _clear(self, graph: Graph, overwrite: bool) -> None:
        used = [entry for entry in self.path.iterdir() if entry.name == _LISTING or not entry.name.startswith(".")]
        if used and not overwrite:
            raise Refused(f"{self.path} is not empty. Choose another folder with -o, or add --overwrite.")
        earlier = self._listed()
        values = [value for vertex in graph.nodes.values() for name, value in vertex.params.items() if name != "file"]
        read = {Path(value).resolve() for value in values if isinstance(value, str) and "\0" not in value}
        for file in earlier:
            if read & {
                (self.path / file).resolve(),
                *((self.path / folder).resolve() for folder in Path(file).parents[:-1]),
            }:
                raise Refused(f"{self.path / file} is this run's input, and would be replaced. Choose another -o.")
        for file in [*earlier, _LISTING] if (self.path / _LISTING).exists() else []:
            (self.path / _ASIDE / file).parent.mkdir(parents=True, exist_ok=True)
            (self.path / file).replace(self.path / _ASIDE / file)
            self._aside.append(file)

    def _listed(self) -> list[str]:
        listing, inside = self.path / _LISTING, self.path.resolve()
        names = listing.read_text("utf-8", "surrogateescape").split("\n") if listing.exists() else []
        paths = {name: self.path / name for name in names}
        return [name for name, path in paths.items() if path.is_file() and inside in path.resolve().parents]

    def _list(self, file: str) -> None:
        with (self.path / _LISTING).open("a", encoding="utf-8", errors="surrogateescape") as listing:
            print(file, file=listing)

    def undo(self) -> None:
        """Leave everything as it was before the run."""
        for file in [*(file for file in self._listed() if file != SUMMARY), _LISTING]:
            (self.path / file).unlink(missing_ok=True)
            self._made[:0] = [self.path / folder for folder in Path(file).parents[:-1]]
        for file in self._aside:
            (self.path / _ASIDE / file).replace(self.path / file)
        shutil.rmtree(self.path / _ASIDE, ignore_errors=True)
        for folder in self._made:
            with contextlib.suppress(OSError):
                folder.rmdir()

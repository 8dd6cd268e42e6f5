"""A trace in Chrome's JSON format, which Perfetto opens: one slice for each node and frame."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from engine.graph.plan import Plan
from engine.kit.errors import Refused
from engine.kit.files import check_output_file, write_whole
from engine.observe.folder import RunFolder, inputs_of

_START = b'[{"ph": "M", "name": "process_name"'


class Trace:
    """Written as the run goes. The format allows the closing bracket to be missing, so a killed run's opens too."""

    def __init__(self, path: Path, plan: Plan, folder: RunFolder, overwrite: bool) -> None:
        if path.parent.resolve() == folder.path.resolve():
            folder.assign("--trace", path.name)
        check_output_file(path, overwrite, inputs_of(plan), "--trace")
        if path.exists():  # --overwrite may be meant for the folder alone
            with path.open("rb") as file:
                if file.read(len(_START)) != _START:
                    raise Refused(f"{path} is no trace, so it is never replaced. Name another file with --trace.")
        self._path, self._plan = path, plan
        self._tracks = {
            name: {"pid": plan.processes.index(vertex.process) + 1, "tid": 1000 + number}
            for number, (name, vertex) in enumerate(plan.nodes.items())
        }
        self._origin: float | None = None

    def add(self, slices: dict[str, np.ndarray]) -> None:
        """Rows of frame, start and duration by node, in seconds on the host's monotonic clock."""
        if not slices:
            return
        if self._origin is None:
            # Another process's first report may hold earlier slices, and Perfetto drops negative times.
            self._origin = min(rows[0, 1] for rows in slices.values()) - 1
            write_whole(self._path, ("[" + ",\n".join(map(json.dumps, self._names()))).encode())
        with self._path.open("a", encoding="utf-8") as file:
            for node, rows in slices.items():
                for frame, start, seconds in rows.tolist():
                    times = {"ts": round((start - self._origin) * 1e6, 1), "dur": round(seconds * 1e6, 1)}
                    event = {"ph": "X", "name": node, **self._tracks[node], **times, "args": {"frame": int(frame)}}
                    file.write(f",\n{json.dumps(event)}")

    def close(self) -> None:
        if self._origin is not None:
            with self._path.open("a", encoding="utf-8") as file:
                file.write("]\n")

    def _names(self) -> list[dict[str, Any]]:
        return [
            {"ph": "M", "name": kind, **track, "args": {"name": name}}
            for node, track in self._tracks.items()
            for kind, name in (("process_name", self._plan.nodes[node].process), ("thread_name", node))
        ]

"""A trace in Chrome's JSON format, which Perfetto opens: one slice for each node and frame."""

import json
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from engine.graph.plan import Plan
from engine.kit.errors import Refused
from engine.kit.files import check_output_file, write_whole
from engine.observe.folder import inputs_of

_START = b'[{"ph": "M", "name": "process_name"'


class Trace:
    """Written as the runs go, from any thread. The format allows the closing bracket to be missing, as after a kill."""

    def __init__(self, path: Path, plans: Sequence[Plan], overwrite: bool) -> None:
        check_output_file(path, overwrite, (text for plan in plans for text in inputs_of(plan)), "--trace")
        if path.exists():  # --overwrite may be meant for the folder alone
            with path.open("rb") as file:
                if file.read(len(_START)) != _START:
                    raise Refused(f"{path} is no trace, so it is never replaced. Name another file with --trace.")
        self._path = path
        self._lock = threading.Lock()
        self._tracks: dict[tuple[str, str], dict[str, int]] = {}
        self._names: list[dict[str, Any]] = []
        processes: dict[str, int] = {}
        for plan in plans:
            for node, vertex in plan.nodes.items():
                process = f"{plan.input_name}: {vertex.process}" if len(plans) > 1 else vertex.process
                track = {"pid": processes.setdefault(process, len(processes) + 1), "tid": 1000 + len(self._tracks)}
                self._tracks[plan.input_name, node] = track
                for kind, name in ("process_name", process), ("thread_name", node):
                    self._names.append({"ph": "M", "name": kind, **track, "args": {"name": name}})
        self._origin: float | None = None

    def add(self, plan: Plan, slices: dict[str, np.ndarray]) -> None:
        """Rows of frame, start and duration by node, in seconds on the host's monotonic clock."""
        if not slices:
            return
        with self._lock:
            if self._origin is None:
                # Another process's first report may hold earlier slices, and Perfetto drops negative times.
                self._origin = min(rows[0, 1] for rows in slices.values()) - 1
                write_whole(self._path, ("[" + ",\n".join(map(json.dumps, self._names))).encode())
            with self._path.open("a", encoding="utf-8") as file:
                for node, rows in slices.items():
                    track = {"ph": "X", "name": node, **self._tracks[plan.input_name, node]}
                    for frame, start, seconds in rows.tolist():
                        times = {"ts": round((start - self._origin) * 1e6, 1), "dur": round(seconds * 1e6, 1)}
                        file.write(f",\n{json.dumps(track | times | {'args': {'frame': int(frame)}})}")

    def close(self) -> None:
        if self._origin is not None:
            with self._path.open("a", encoding="utf-8") as file:
                file.write("]\n")

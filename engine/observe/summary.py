"""A run's figures while it runs, and its summary at the end."""

import itertools
import math
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from engine.context import NodeFigures, SourceInfo
from engine.frame import Stamp
from engine.graph.plan import Plan
from engine.observe.counters import Counters

Status = Literal["done", "stopped", "failed", "refused"]
EXIT_STATUS = {"done": 0, "stopped": 0, "failed": 1, "refused": 2}
MIN_SILENCE = 2.0
"""Seconds without a frame before a camera counts as down."""
SILENT_FRAMES = 3
"""A slow camera counts as down only after this many of its usual intervals."""


@dataclass(frozen=True)
class NodeSummary:
    type: str
    process: str
    frames_in: int
    frames_out: int
    dropped: int
    seconds: float
    ms_per_frame: float
    errors: int
    """Exceptions after which the run went on."""


@dataclass(frozen=True)
class Problem:
    message: str
    frame: int | None = None
    traceback: str | None = None


@dataclass(frozen=True)
class Summary:
    status: Status
    mode: str
    seed: int
    folder: str
    frames: int
    dropped: int
    seconds: float
    fps: float
    restarts: int
    rejected: int
    nodes: dict[str, NodeSummary]
    errors: list[Problem]
    findings: dict[str, str]
    """What nodes concluded, for people."""
    totals: dict[str, dict[str, Any]]
    """What nodes counted: by node, by the total's name, and then by each label's value in turn."""


class Tally:
    """Adds up the counters that workers report, across their restarts, and collects the run's errors."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._earlier = {name: Counters() for name in plan.nodes}
        self._current = {name: Counters() for name in plan.nodes}
        self._problems: dict[str, Problem] = {}
        self._started: float | None = None
        self._finished: float | None = None
        self.sources: dict[str, SourceInfo] = {}
        self.findings: dict[str, str] = {}
        self.restarts = 0
        self.rejected = 0
        self._arrivals = {name: deque[float](maxlen=3) for name in plan.sources}
        """The last moments at which each source was heard to have given a frame."""
        self.moved_at = 0.0
        """When a source was last heard to have admitted a frame."""

    def start(self) -> None:
        self._started = self._started or time.monotonic()
        self.moved_at = self.moved_at or time.monotonic()

    def finish(self) -> None:
        self._finished = time.monotonic()

    def update(self, counters: dict[str, Counters]) -> None:
        for name, fresh in counters.items():
            if fresh.frames_in < self._current[name].frames_in:  # another host has started again
                self._earlier[name] = self.of(name)
            if self._plan.nodes[name].is_source and fresh.frames_out > self._current[name].frames_out:
                self.moved_at = time.monotonic()
            if name in self._arrivals and fresh.frames_in > self._current[name].frames_in:
                self._arrivals[name].append(time.monotonic())
            self._current[name] = fresh

    def restart(self, process: str) -> None:
        """The process's counters start again from zero."""
        self.restarts += 1
        for vertex in self._plan.within(process):
            self._earlier[vertex.name] = self.of(vertex.name)
            self._current[vertex.name] = Counters()

    def fail(self, message: str, frame: int = -1, traceback: str = "") -> bool:
        """Note a problem, and say whether it is a new one."""
        problem = Problem(message, frame if frame >= 0 else None, traceback or None)
        return self._problems.setdefault(message, problem) is problem

    def absorb(self, other: "Tally", host: str) -> None:
        """Take in the final figures of another host."""
        self.update({name: other.of(name) for name, vertex in self._plan.nodes.items() if vertex.host == host})
        self._problems = other._problems | self._problems
        self.findings = other.findings | self.findings
        self.restarts += other.restarts
        self.rejected += other.rejected

    def of(self, node: str) -> Counters:
        """A node's counters over the whole run."""
        return self._earlier[node] + self._current[node]

    def is_up(self, source: str) -> bool:
        """Whether frames are coming from the source."""
        arrivals = list(self._arrivals[source])
        if not arrivals:
            return False
        # The shorter of the last two intervals, since one of them may have been an outage.
        interval = min((later - earlier for earlier, later in itertools.pairwise(arrivals)), default=0.0)
        return time.monotonic() - arrivals[-1] < max(MIN_SILENCE, SILENT_FRAMES * interval)

    def gauges(self, node: str) -> NodeFigures:
        """A node's gauges. There are none while its camera is down, since their values are then unknown."""
        source = self._plan.nodes[self._plan.nodes[node].source]
        is_stale = source.is_live and self._plan.live and not self.is_up(source.name)
        return {} if is_stale else self.of(node).gauges

    def totals(self) -> dict[str, dict[str, Any]]:
        return {name: totals for name in self._plan.nodes if (totals := _nested(self.of(name)))}

    @property
    def has_started(self) -> bool:
        return self._started is not None

    @property
    def has_frames(self) -> bool:
        return any(self.of(name).last for name in self._plan.nodes)

    @property
    def frames(self) -> int:
        return sum(self.of(source).frames_out for source in self._plan.sources)

    @property
    def dropped(self) -> int:
        return sum(self.of(source).dropped for source in self._plan.sources)

    @property
    def expected_frames(self) -> int | None:
        counts = [info.frames for info in self.sources.values()]
        return sum(count or 0 for count in counts) if counts and all(counts) else None

    def last_frames(self) -> dict[str, Stamp]:
        seen = [(stamp, vertex.source) for name, vertex in self._plan.nodes.items() if (stamp := self.of(name).last)]
        return {source: stamp for stamp, source in sorted(seen)}

    def node(self, name: str) -> NodeSummary:
        vertex = self._plan.nodes[name]
        counters = self.of(name)
        dropped = counters.dropped + self.of(vertex.source).lane_drops.get(vertex.lane, 0)
        each = 1000 * counters.seconds / max(1, counters.frames_in)
        counts = counters.frames_in, counters.frames_out, dropped
        return NodeSummary(
            vertex.type, vertex.process, *counts, round(counters.seconds, 4), round(each, 3), counters.errors
        )

    def summary(self, stopped: bool, folder: Path) -> Summary:
        now = self._finished or time.monotonic()
        seconds = now - (self._started or now)
        status: Status = "stopped" if stopped else "done"
        if self._problems:
            status = "failed" if self.has_frames or (self.has_started and not self._sources_failed()) else "refused"
        return Summary(
            status=status,
            mode=self._plan.mode,
            seed=self._plan.seed,
            folder=str(folder),
            frames=self.frames,
            dropped=self.dropped,
            seconds=round(seconds, 3),
            fps=round(self.frames / seconds, 1) if seconds else 0.0,
            restarts=self.restarts,
            rejected=self.rejected,
            nodes={name: self.node(name) for name in self._plan.nodes},
            errors=sorted(self._problems.values(), key=lambda problem: (problem.frame is None, problem.frame)),
            findings={name: self.findings[name] for name in self._plan.nodes if name in self.findings},
            totals=self.totals(),
        )

    def _sources_failed(self) -> bool:
        """With no frame admitted, only a source can have failed at one; a process that died reports none."""
        return any(problem.frame is not None for problem in self._problems.values())


def _nested(counters: Counters) -> dict[str, Any]:
    totals: dict[str, Any] = {}
    # A node sets a total to zero only to give it a series in /metrics, or to take back what it had counted.
    figures = counters.counts | {key: total for key, total in counters.set_counts.items() if total} | counters.gauges
    for key, value in sorted(figures.items(), key=lambda item: (-len(item[0]), item[0])):
        branch = totals
        *path, last = (key[0], *key[2::2])
        for step in path:
            branch = branch.setdefault(step, {})
        plain = None if not math.isfinite(value) else int(value) if value.is_integer() else round(value, 6)
        # A total that is also kept by further labels stands beside those, under an empty name.
        if last in branch and isinstance(branch[last], dict):
            branch[last][""] = plain
        else:
            branch[last] = plain
    return totals

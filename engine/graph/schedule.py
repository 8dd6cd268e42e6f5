"""How a plan uses a machine: its threads, window, batch size and backlog.

Every decision that depends on the number of cores is made here, by `schedule_for`. Each host's supervisor calls it
once, and its workers carry the result out. No schedule changes a lossless run's results.

| Regime | When | Favours |
|---|---|---|
| batched | lossless, and nobody can click or press keys | throughput |
| interactive | lossless, with a window, a console or a calling program | a quick response to controls |
| live | live, with a core for each camera | fresh results |
| crowded | live, with more cameras than cores | keeping every camera's frames |
"""

from dataclasses import dataclass
from typing import Literal

from engine.graph.plan import Plan
from engine.kit.words import counted

Regime = Literal["batched", "interactive", "live", "crowded"]

MIN_WINDOW = 8
"""Frames. This keeps every stage of an ordinary graph busy; a deeper graph gets a frame for each level."""
PROCESS_HOP_DEPTH = 4
"""The levels that an edge between processes adds to a graph's depth, one for each thread that a frame passes."""
MAX_WINDOW_BYTES = 128 << 20
"""The pixels in flight. Large frames get a smaller window, down to two."""
BATCH_SIZE = 12
"""Frames. A node that handles several in a row finds its code and data still in the CPU's cache."""
BATCHES_IN_FLIGHT = 3
"""One batch is being decoded while the nodes work on the others."""
CROWDED_BACKLOG = 5
"""Frames. Many cameras' frames arrive in bursts and compete for the CPU, so each may queue this many."""
REPORT_SECONDS = 0.25
"""The interval between a worker's reports of its counters."""
CROWDED_REPORT_SECONDS = 1.0
"""The same for many cameras that no console watches. At the usual interval, reports take a sixth of their CPU."""
CORES_PER_FILE = 2
"""One for decoding and encoding, and one for the nodes."""


@dataclass(frozen=True)
class Schedule:
    regime: Regime
    cores: int
    """This input's share of the machine."""
    shared_threads: int
    """The threads that a process's quick nodes share. With 0, each node has a thread of its own."""
    window: int
    """Lossless: the frames that may be in flight, before `flow_limits` adjusts that for a source."""
    batch_size: int
    """Lossless: the frames of a file that enter the graph together."""
    backlog: int
    """Live: the frames that may wait at a source. With 1, each gives way to the next."""
    pool_processes: int
    """With several live inputs: the processes over which each `process:` of the pipeline is spread."""
    concurrent_files: int
    """With several files: how many run at the same time."""
    report_seconds: float = REPORT_SECONDS

    @property
    def fills_cores(self) -> bool:
        """Whether the engine's own threads keep all of its cores busy, so that a library's threads would only spin."""
        return self.regime == "crowded" or (self.regime == "batched" and self.cores <= CORES_PER_FILE)

    def flow_limits(self, is_file: bool, frame_bytes: int) -> tuple[int, int]:
        """The window and batch size for one lossless source.

        Only a file is batched. A pipe's or a camera's frames would have to wait for the rest of their batch.
        """
        batch_size = self.batch_size if is_file else 1
        window = max(self.window, BATCHES_IN_FLIGHT * batch_size) if batch_size > 1 else self.window
        window = min(window, max(MAX_WINDOW_BYTES // max(frame_bytes, 1), 2))
        return window, max(min(batch_size, window // BATCHES_IN_FLIGHT), 1)

    def describe(self) -> dict[str, str]:
        """The settings that apply in this regime, in words."""
        threads = "one for each node"
        if self.shared_threads:
            threads = f"{self.shared_threads} shared by the quick nodes, and one for each other node"
        rows = {"cores": f"{self.cores} for each input", "threads": threads}
        if self.regime in ("live", "crowded"):
            return rows | {"backlog": counted(self.backlog, "frame")}
        window, batch_size = self.flow_limits(is_file=True, frame_bytes=0)
        return rows | {"window": f"up to {counted(window, 'frame')}", "batch size": counted(batch_size, "frame")}


def schedule_for(plan: Plan, cores: int) -> Schedule:
    """The schedule for one input's plan, on a machine with this many cores."""
    regime = _regime(plan, cores)
    # Cameras all run at once, while files take turns.
    min_share = 1 if plan.live else CORES_PER_FILE
    share = min(max(cores // plan.copies, min_share), cores)
    common_processes = {vertex.process for vertex in plan.nodes.values() if vertex.serves_all_inputs}
    own_processes = set(plan.processes) - common_processes
    return Schedule(
        regime=regime,
        cores=share,
        # Live, a node that waits for a slow disk must not delay another's results, unless the CPU is the bottleneck.
        # Otherwise the quick nodes get half of the cores, and the other half is left for decoding and encoding.
        shared_threads=0 if regime == "live" else max(share // 2, 1),
        window=max(MIN_WINDOW, _depth(plan)),
        batch_size=BATCH_SIZE if regime == "batched" else 1,
        backlog=CROWDED_BACKLOG if regime == "crowded" else 1,
        pool_processes=max((cores - len(common_processes)) // max(len(own_processes), 1), 1),
        concurrent_files=max(cores // CORES_PER_FILE, 2),
        report_seconds=CROWDED_REPORT_SECONDS if regime == "crowded" and not plan.has_console else REPORT_SECONDS,
    )


def _regime(plan: Plan, cores: int) -> Regime:
    if plan.live:
        return "crowded" if plan.copies > cores else "live"
    return "interactive" if plan.traits.is_interactive else "batched"


def _depth(plan: Plan) -> int:
    """The length of the longest path of aligned edges."""
    depth: dict[str, int] = {}
    for name, vertex in plan.nodes.items():
        depth[name] = 1
        for edge in vertex.edges:
            if edge.take == "aligned":
                is_local = plan.nodes[edge.producer].process == vertex.process
                depth[name] = max(depth[name], depth[edge.producer] + (1 if is_local else PROCESS_HOP_DEPTH))
    return max(depth.values())

"""The runs' counters for Prometheus, read only when they are scraped."""

from collections.abc import Iterable, Iterator, Mapping
from weakref import WeakKeyDictionary

from prometheus_client import CollectorRegistry
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from engine.run import Run

_PER_RUN = (
    ("frames", "engine_frames", "Frames admitted from all sources."),
    ("dropped", "engine_dropped_frames", "Frames dropped at all sources."),
    ("restarts", "engine_restarts", "Processes started again."),
    ("rejected", "engine_rejected_messages", "Messages that a link refused."),
)
_PER_NODE = (
    ("frames_in", "engine_node_frames_in", "Frames that the node was given."),
    ("frames_out", "engine_node_frames_out", "Frames for which the node gave a result."),
    ("dropped", "engine_node_dropped_frames", "Frames dropped at the source, or before the node's branch."),
    ("errors", "engine_node_errors", "Exceptions after which the run went on."),
    ("seconds", "engine_node_busy_seconds", "Time spent inside the node."),
)


class _Runs(Collector):
    def __init__(self, runs: Mapping[str, Run]) -> None:
        self._runs = runs
        self._highest: WeakKeyDictionary[Run, dict[object, float]] = WeakKeyDictionary()

    def collect(self) -> Iterable[Metric]:
        families: dict[tuple[str, str], Metric] = {}
        for input_name, run in self._runs.items():
            for name, meaning, kind, labels, value in _samples(run):
                if kind == "counter":
                    # A node may take a count back. Prometheus would read the fall as a restart, and count all again.
                    highest = self._highest.setdefault(run, {})
                    series = name, *labels.values()
                    value = highest[series] = max(value, highest.get(series, value))
                family = families.setdefault((name, kind), Metric(name, meaning, kind))
                named = labels | {"input": input_name} if input_name else labels
                family.add_sample(family.name + "_total" * (kind == "counter"), named, value)
        return families.values()


def _samples(run: Run) -> Iterator[tuple[str, str, str, dict[str, str], float]]:
    for field, metric, meaning in _PER_RUN:
        yield metric, meaning, "counter", {}, getattr(run.tally, field)
    for source in run.plan.sources:
        is_up = run.summary is None and run.tally.is_up(source)
        yield "engine_source_up", "1 while frames come from the source.", "gauge", {"node": source}, int(is_up)
    for node in run.plan.nodes:
        summary = run.tally.node(node)
        counters = run.tally.of(node)
        for field, metric, meaning in _PER_NODE:
            yield metric, meaning, "counter", {"node": node, "process": summary.process}, getattr(summary, field)
        for kind, figures in ("counter", counters.totals), ("gauge", run.tally.gauges(node)):
            for (name, *labels), value in figures.items():
                named = dict(zip(labels[::2], labels[1::2], strict=False))
                yield f"nodes_{name}", "A node's own figure.", kind, {"node": node} | named, value


def registry_of(runs: Mapping[str, Run]) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_Runs(runs))
    return registry

"""The run's counters for Prometheus, read only when they are scraped."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry
from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.registry import Collector

from engine.graph.plan import Plan
from engine.observe.summary import Tally

_PER_NODE = (
    ("frames_in", "engine_node_frames_in", "Frames that the node was given."),
    ("frames_out", "engine_node_frames_out", "Frames for which the node gave a result."),
    ("dropped", "engine_node_dropped_frames", "Frames dropped at the source, or before the node's branch."),
    ("errors", "engine_node_errors", "Exceptions after which the run went on."),
    ("seconds", "engine_node_busy_seconds", "Time spent inside the node."),
)


class _Run(Collector):
    def __init__(self, plan: Plan, tally: Tally) -> None:
        self._plan, self._tally = plan, tally

    def collect(self) -> Iterator[Metric]:
        tally = self._tally
        yield CounterMetricFamily("engine_frames", "Frames admitted from all sources.", tally.frames)
        yield CounterMetricFamily("engine_dropped_frames", "Frames dropped at all sources.", tally.dropped)
        yield CounterMetricFamily("engine_restarts", "Processes started again.", tally.restarts)
        yield CounterMetricFamily("engine_rejected_messages", "Messages that a link refused.", tally.rejected)
        nodes = {name: tally.node(name) for name in self._plan.nodes}
        for field, metric, meaning in _PER_NODE:
            family = CounterMetricFamily(metric, meaning, labels=("node", "process"))
            for name, node in nodes.items():
                family.add_metric((name, node.process), getattr(node, field))
            yield family
        yield from self._nodes_own()

    def _nodes_own(self) -> Iterator[Metric]:
        families: dict[tuple[str, str], Metric] = {}
        for node in self._plan.nodes:
            counters = self._tally.of(node)
            for kind, suffix, figures in ("counter", "_total", counters.counts), ("gauge", "", counters.gauges):
                for (name, *labels), value in figures.items():
                    family = families.setdefault((name, kind), Metric(f"nodes_{name}", "A node's own figure.", kind))
                    named = dict(zip(labels[::2], labels[1::2], strict=False))
                    family.add_sample(family.name + suffix, {"node": node} | named, value)
        yield from families.values()


def registry_of(plan: Plan, tally: Tally) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_Run(plan, tally))
    return registry

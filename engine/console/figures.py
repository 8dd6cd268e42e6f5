"""Each node's recent rate and time per frame, which node limits the rest, and what the parameters are."""

import math
from collections import deque
from typing import Any, Protocol

from pydantic_core import to_jsonable_python

from engine.console.outline import tunables
from engine.contract.hooks import implements
from engine.graph.plan import Plan, Vertex
from engine.observe.summary import Tally
from engine.run import Run

_WINDOW_SECONDS = 4.0
"""Rates are averaged over this long, which smooths the steps in which workers report."""
_MAX_TOTALS = 200


class ImpliesValues(Protocol):
    def implied_values(self) -> dict[str, Any]:
        """By parameter, the value that is in force while it is unset. It is called on a node that was never opened."""


class Figures:
    def __init__(self, plan: Plan, tally: Tally) -> None:
        self._plan = plan
        self._tally = tally
        self._samples: deque[tuple[float, dict[str, Any]]] = deque()

    def sample(self, now: float) -> dict[str, Any]:
        latest = {name: self._tally.node(name) for name in self._plan.nodes}
        self._samples.append((now, latest))
        while now - self._samples[0][0] > _WINDOW_SECONDS:
            self._samples.popleft()
        then, earlier = self._samples[0]
        nodes = {}
        busy = {}
        for name, vertex in self._plan.nodes.items():
            counter = "frames_out" if vertex.is_source else "frames_in"
            frames = getattr(latest[name], counter) - getattr(earlier[name], counter)
            seconds = latest[name].seconds - earlier[name].seconds
            nodes[name] = {
                "rate": frames / (now - then) if now - then > _WINDOW_SECONDS / 10 else None,
                "ms": 1000 * seconds / frames if frames else latest[name].ms_per_frame,
                "dropped": latest[name].dropped,
            }
            if seconds > 0 and not self._waits(vertex):
                busy[name] = seconds
        return {
            "type": "figures",
            "age": max(self._tally.of(name).age for name, vertex in self._plan.nodes.items() if not vertex.lane),
            "totals": self._totals(),
            "nodes": nodes,
            "bottleneck": max(busy, key=busy.__getitem__, default=None),
        }

    def _totals(self) -> list[dict[str, Any]]:
        rows = []
        for node in self._plan.nodes:
            totals = {key: total for key, total in self._tally.of(node).totals.items() if total}
            figures = totals | self._tally.gauges(node)
            for (name, *labels), value in sorted(figures.items()):
                rows.append({"node": node, "name": name, "labels": labels[1::2], "value": value})
        return [row for row in rows if math.isfinite(row["value"])][:_MAX_TOTALS]  # type: ignore[arg-type]

    def _waits(self, vertex: Vertex) -> bool:
        """Whether its time is mostly spent waiting for a camera or the clock."""
        return vertex.is_window or (vertex.is_source and self._plan.live)


def values_of(run: Run) -> dict[str, Any]:
    values = {name: _tunable_values(vertex, run.params(name)) for name, vertex in run.plan.nodes.items()}
    implied = {name: _implied_values(vertex, run.params(name)) for name, vertex in run.plan.nodes.items()}
    return {"values": values, "implied": implied, "pending": run.pending_changes()}


def _implied_values(vertex: Vertex, params: dict[str, Any]) -> Any:
    if not implements(vertex.kind, ImpliesValues):
        return {}
    return to_jsonable_python(vertex.spec.create(params).implied_values())


def _tunable_values(vertex: Vertex, params: dict[str, Any]) -> dict[str, Any]:
    """A parameter that comes from the environment is shown as it was written."""
    values = vertex.spec.validated(params).model_dump(mode="json", include=set(tunables(vertex)))
    written = vertex.spec.with_variables(params)
    return {name: to_jsonable_python(written.get(name, value)) for name, value in values.items()}

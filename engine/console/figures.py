"""Each node's recent rate and time per frame, and which node limits the rest."""

from collections import deque
from typing import Any

from engine.graph.plan import Plan, Vertex
from engine.observe.summary import Tally

_SAMPLES = 5
"""Workers report in steps, which a window of several samples smooths."""


class Figures:
    def __init__(self, plan: Plan, tally: Tally) -> None:
        self._plan, self._tally = plan, tally
        self._samples: deque[tuple[float, dict[str, Any]]] = deque(maxlen=_SAMPLES)

    def sample(self, now: float) -> dict[str, Any]:
        latest = {name: self._tally.node(name) for name in self._plan.nodes}
        self._samples.append((now, latest))
        then, earlier = self._samples[0]
        nodes, busy = {}, {}
        for name, vertex in self._plan.nodes.items():
            counter = "frames_out" if vertex.is_source else "frames_in"
            frames = getattr(latest[name], counter) - getattr(earlier[name], counter)
            seconds = latest[name].seconds - earlier[name].seconds
            nodes[name] = {
                "rate": frames / (now - then) if now > then else None,
                "ms": 1000 * seconds / frames if frames else latest[name].ms_per_frame,
                "dropped": latest[name].dropped,
            }
            if seconds > 0 and not self._waits(vertex):
                busy[name] = seconds
        return {
            "type": "figures",
            "started": self._tally.has_started,
            "frames": self._tally.frames,
            "dropped": self._tally.dropped,
            "restarts": self._tally.restarts,
            "nodes": nodes,
            "bottleneck": max(busy, key=busy.__getitem__, default=None),
        }

    def _waits(self, vertex: Vertex) -> bool:
        """Whether its time is mostly spent waiting for a camera or the clock."""
        return vertex.is_window or (vertex.is_source and self._plan.live)

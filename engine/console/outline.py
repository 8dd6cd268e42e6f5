"""What the page needs to know once: the nodes, their edges, and the shape of each control."""

from typing import Any, NamedTuple, Protocol

from pydantic import TypeAdapter

from engine.console.marks import kept_gestures
from engine.console.tools import message_classes, tool_descriptions
from engine.contract.hooks import flags_of, implements
from engine.contract.params import shape_of
from engine.contract.spec import ONLY_OUTPUT
from engine.graph import reference
from engine.graph.plan import Plan, Vertex
from engine.observe.preview import is_viewable


class ViewFlags(NamedTuple):
    moves_pixels: bool = False
    """The node's output is not in source coordinates, so the console disables pointing at it."""


class MayTakeUploads(Protocol):
    def takes_uploads(self) -> bool:
        """For a source: whether the console sends its viewer's camera to `on_control`, as `Upload` messages."""


def outline(plan: Plan, title: str) -> dict[str, Any]:
    moved = _moved(plan)
    return {
        "type": "outline",
        "title": title,
        "mode": plan.mode,
        "nodes": [_node(vertex) | {"movesPixels": vertex.name in moved} for vertex in plan.nodes.values()],
        "views": views_of(plan),
        "firstView": first_view(plan),
        "wantsCamera": bool(upload_takers(plan)),
        "tools": tool_descriptions(),
    }


def views_of(plan: Plan) -> list[tuple[str, str]]:
    shown = [vertex for vertex in plan.nodes.values() if not vertex.muted]
    return [(each.name, port) for each in shown for port, kind in each.spec.outputs.items() if is_viewable(kind)]


def first_view(plan: Plan) -> tuple[str, str] | None:
    """The view to show first: the last one in source coordinates.

    A node's only output is preferred, as it is more likely to hold a picture. So is an output that feeds nothing, which
    was drawn for the window that the console replaces.
    """
    moved = _moved(plan)
    feeding = {edge.producer for edge in plan.edges}
    views = views_of(plan)[::-1]
    return max(
        views, key=lambda view: (view[0] not in moved, view[1] == ONLY_OUTPUT, view[0] not in feeding), default=None
    )


def _moved(plan: Plan) -> set[str]:
    """The nodes whose pictures are not in source coordinates."""
    moved: set[str] = set()
    for name, vertex in plan.nodes.items():
        pictures = [edge for edge in vertex.edges if is_viewable(plan.nodes[edge.producer].spec.outputs[edge.port])]
        if flags_of(vertex.kind, ViewFlags).moves_pixels or any(edge.producer in moved for edge in pictures):
            moved.add(name)
    return moved


def upload_takers(plan: Plan) -> list[str]:
    """The sources that want the viewer's camera."""
    sources = [plan.nodes[name] for name in plan.sources if implements(plan.nodes[name].kind, MayTakeUploads)]
    return [source.name for source in sources if source.spec.create(source.params).takes_uploads()]


def tunables(vertex: Vertex) -> list[str]:
    return [] if vertex.muted else vertex.spec.tunables


def _node(vertex: Vertex) -> dict[str, Any]:
    spec = vertex.spec
    helps = {parameter.name: parameter.help for parameter in reference.parameters(spec)}
    return {
        "name": vertex.name,
        "type": vertex.type,
        "about": reference.about(spec).partition("\n")[0],
        "process": vertex.process,
        "source": vertex.source,
        "inputs": [{"from": edge.producer, "take": edge.take} for edge in vertex.edges],
        "accepts": [name for name, kind in message_classes().items() if spec.accepts(kind) and not vertex.muted],
        "keeps": kept_gestures(vertex),
        "params": [
            {
                "name": key,
                "help": helps[key],
                "shape": shape_of(spec.annotation(key)),
                "schema": TypeAdapter(spec.annotation(key)).json_schema(),
            }
            for key in tunables(vertex)
        ],
    }

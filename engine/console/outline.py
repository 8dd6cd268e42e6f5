"""What the page needs to know once: the nodes, their edges, and the shape of each control."""

from typing import Any

from pydantic import TypeAdapter

from engine.console.requests import gestures
from engine.graph import reference
from engine.graph.plan import Plan, Vertex
from engine.observe.preview import is_viewable


def outline(plan: Plan, title: str) -> dict[str, Any]:
    shown = [vertex for vertex in plan.nodes.values() if not vertex.muted]
    return {
        "type": "outline",
        "title": title,
        "mode": plan.mode,
        "nodes": [_node(vertex) for vertex in plan.nodes.values()],
        "views": [(each.name, port) for each in shown for port, kind in each.spec.outputs.items() if is_viewable(kind)],
        "wantsCamera": bool(upload_takers(plan)),
    }


def upload_takers(plan: Plan) -> list[str]:
    sources = (plan.nodes[name] for name in plan.sources)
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
        "accepts": [name for name, kind in gestures().items() if spec.accepts(kind) and not vertex.muted],
        "params": [
            {"name": key, "help": helps[key], "schema": TypeAdapter(spec.annotation(key)).json_schema()}
            for key in tunables(vertex)
        ],
    }

"""What the page needs to know once: the nodes, their edges, and the shape of each control."""

from typing import Any

from pydantic import TypeAdapter

from engine.console.messages import Box, Click, Key, Select
from engine.deploy.desk import Desk
from engine.graph import reference

_SAMPLES = {"select": Select(Box(0, 0, 1, 1), 0), "click": Click(0, 0, 0), "key": Key("r")}


def outline(desk: Desk, title: str) -> dict[str, Any]:
    return {
        "type": "outline",
        "title": title,
        "mode": "live" if desk.graph.live else "lossless",
        "nodes": [_node(desk, name) for name in desk.graph.nodes],
        "views": desk.views,
        "wantsCamera": bool(desk.browser_sources),
    }


def _node(desk: Desk, name: str) -> dict[str, Any]:
    vertex, spec, tunables = desk.graph.nodes[name], desk.specs[name], desk.tunables(name)
    try:
        helps = {parameter.name: parameter.help for parameter in reference.parameters(spec)}
    except OSError:  # a class without its source text
        helps = {}
    fields = spec.params.model_fields
    return {
        "name": name,
        "type": vertex.type,
        "about": reference.about(spec).partition("\n")[0],
        "process": vertex.process,
        "source": vertex.source,
        "inputs": [{"from": edge.producer, "take": edge.take} for edge in vertex.edges],
        "accepts": [kind for kind, sample in _SAMPLES.items() if desk.accepts(name, sample)],
        "params": [
            {
                "name": key,
                "help": helps.get(key, ""),
                "schema": TypeAdapter(fields[key].rebuild_annotation()).json_schema(),
            }
            for key in tunables
        ],
    }

"""Reading a node's `inputs`, and checking that each fits what feeds it, as far as both classes are known."""

from collections.abc import Collection, Mapping
from typing import Any, cast, get_args

from engine.contract.spec import Spec
from engine.graph.plan import DEFAULT_WITHIN, MAX_AHEAD, MAX_WITHIN, MIN_AHEAD, Edge, Take
from engine.kit.annotations import fits, type_name
from engine.kit.errors import folded, matching
from engine.kit.yaml import Document, KeyPath

Specs = Mapping[str, Spec]


def read_edges(name: str, value: Any, nodes: Collection[str], specs: Specs, document: Document) -> tuple[Edge, ...]:
    key = ("nodes", name, "inputs")
    spec = specs.get(name)
    given = document.mapping(key, value, spec.inputs if spec and not spec.any_input else None, "input")
    given = {port: item for port, item in given.items() if item is not None}
    if spec and spec.any_input and (not given or "self" in given):
        raise document.error(key, f"'{name}' needs inputs, under any names but 'self', such as {{frame: source}}.")
    for port_name, port in spec.inputs.items() if spec else ():
        if port_name not in given and not (given and port.optional):
            raise document.error(key, f"'{name}' needs its input '{port_name}'. Add {port_name}: NODE to its inputs.")
    edges = (read_edge((*key, port), item, nodes, specs, document) for port, item in given.items())
    return tuple(filter(None, edges))


def read_edge(key: KeyPath, value: Any, nodes: Collection[str], specs: Specs, document: Document) -> Edge | None:
    """One input's edge. It is `None` for an inherited optional input whose producer's new type lacks that output."""
    consumer = str(key[1])
    name = str(key[-1])
    take = "aligned"
    ahead = 0.0
    within = 0.0
    if isinstance(value, dict):
        entry = document.mapping(key, value, ("from", "take", "ahead", "within"))
        value = entry.get("from")
        take = entry.get("take") or take
        take = document.choice((*key, "take"), take, get_args(Take), "take")
        ahead = _ahead((*key, "ahead"), entry.get("ahead"), take, document)
        within = _within((*key, "within"), entry.get("within"), take, document)
    if not isinstance(value, str | int):
        raise document.error(key, f"input '{name}' must be NODE, NODE.PORT or {{from: NODE, take: latest}}.")
    producer, dot, port = str(value).partition(".")
    producer = document.choice(key, producer, nodes, "node")
    label = folded(port)
    producer_type = "nodes", producer, "type"
    if producer in specs:
        outputs = specs[producer].outputs
        if not outputs:
            raise document.error(key, f"'{producer}' has no output.", [producer_type])
        is_outdated = document.place(key).layer < document.place(producer_type).layer
        if (
            is_outdated
            and dot
            and not matching(port, outputs)
            and consumer in specs
            and specs[consumer].port(name).optional
        ):
            return None
        named_at = producer_type if is_outdated else key
        port = document.choice(named_at, port, outputs, f"output of '{producer}'") if dot else next(iter(outputs))
    wanted = specs[consumer].port(name) if consumer in specs else None
    if wanted:
        if producer in specs and not fits(outputs[port], wanted.type):
            fitting = [
                node if len(spec.outputs) == 1 else f"{node}.{output}"
                for node, spec in sorted(specs.items(), key=lambda item: item[0] != producer)
                for output, kind in spec.outputs.items()
                if node != consumer and fits(kind, wanted.type)
            ]
            takes = type_name(wanted.type)
            gives = type_name(outputs[port])
            text = f"'{consumer}.{name}' takes {takes}, but '{value}' gives {gives}."
            raise document.error(key, f"{text} Did you mean '{fitting[0]}'?" if fitting else text, [producer_type])
        if take != "aligned" and not wanted.optional:
            remedy = f"Type '{name}' as {type_name(wanted.type)} | None."
            raise document.error(key, f"with take: {take} there may be nothing yet. {remedy}")
    port = port if producer in specs else label
    return Edge(producer, port, consumer, name, cast(Take, take), label, ahead=ahead, within=within)


def _ahead(key: KeyPath, value: Any, take: str, document: Document) -> float:
    if value is None or (value == 0 and value is not False):
        return 0.0
    if isinstance(value, bool) or not isinstance(value, int | float) or not MIN_AHEAD <= value <= MAX_AHEAD:
        raise document.error(key, f"'ahead' takes seconds, from 0 to {MAX_AHEAD:g}, such as 1.5.")
    if take != "aligned":
        text = f"an input with take: {take} cannot look ahead. Leave one of the two out."
        raise document.error(key, text, [(*key[:-1], "take")])
    return float(value)


def _within(key: KeyPath, value: Any, take: str, document: Document) -> float:
    if value is None:
        return DEFAULT_WITHIN if take == "nearest" else 0.0
    if take != "nearest":
        raise document.error(key, "'within' goes with take: nearest. Add that, or leave it out.", [(*key[:-1], "take")])
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= MAX_WITHIN:
        raise document.error(key, f"'within' takes seconds, from 0 to {MAX_WITHIN:g}, such as {DEFAULT_WITHIN:g}.")
    return float(value)

"""Reading a node's `inputs`, and checking that each fits what feeds it."""

from typing import Any, cast, get_args

from engine.graph.document import Document, Key
from engine.graph.model import Edge, Take
from engine.graph.spec import Spec
from engine.graph.types import fits, leaf_fields, type_name


def read_edges(name: str, value: Any, specs: dict[str, Spec], document: Document) -> tuple[Edge, ...]:
    key, ports = ("nodes", name, "inputs"), specs[name].inputs
    given = document.mapping(key, value, None if specs[name].any_input else ports, "input")
    if specs[name].any_input and (not given or "self" in given):
        raise document.error(key, f"'{name}' needs inputs, under any names but 'self', such as {{frame: source}}.")
    for port_name, port in ports.items():
        if port_name not in given and not (given and port.optional):
            raise document.error(key, f"'{name}' needs its input '{port_name}'. Add {port_name}: NODE to its inputs.")
    return tuple(_edge(name, port, item, specs, document, (*key, port)) for port, item in given.items())


def _edge(consumer: str, name: str, value: Any, specs: dict[str, Spec], document: Document, key: Key) -> Edge:
    take = "aligned"
    if isinstance(value, dict):
        entry = document.mapping(key, value, ("from", "take"))
        value = entry.get("from")
        take = document.choice((*key, "take"), entry.get("take", take), get_args(Take), "take")
    if not isinstance(value, str | int):
        raise document.error(key, f"input '{name}' must be NODE, NODE.PORT or {{from: NODE, take: latest}}.")
    producer, port = find_output(str(value), specs, document, key)
    given, wanted = specs[producer].outputs[port], specs[consumer].port(name)
    if not fits(given, wanted.type):
        fitting = [
            node if len(spec.outputs) == 1 else f"{node}.{output}"
            for node, spec in sorted(specs.items(), key=lambda item: item[0] != producer)
            for output, kind in spec.outputs.items()
            if node != consumer and fits(kind, wanted.type)
        ]
        hint = f" Did you mean '{fitting[0]}'?" if fitting else ""
        raise document.error(
            key, f"'{consumer}.{name}' takes {type_name(wanted.type)}, but '{value}' gives {type_name(given)}.{hint}"
        )
    if take != "aligned" and not wanted.optional:
        raise document.error(
            key, f"with take: {take} there may be nothing yet. Type '{name}' as {type_name(wanted.type)} | None."
        )
    return Edge(producer, port, consumer, name, cast(Take, take), fields=leaf_fields(given))


def find_output(address: str, specs: dict[str, Spec], document: Document, key: Key = ()) -> tuple[str, str]:
    """The node and port that `node` or `node.port` stands for."""
    node, dot, port = address.partition(".")
    node = document.choice(key, node, specs, "node")
    outputs = specs[node].outputs
    if not outputs:
        raise document.error(key, f"'{node}' has no output.")
    return node, document.choice(key, port, outputs, f"output of '{node}'") if dot else next(iter(outputs))

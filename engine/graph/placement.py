"""Where nodes run: the `processes:` table, and what must be able to cross between processes."""

from collections import defaultdict
from collections.abc import Collection
from typing import Annotated, Any

import pydantic

from engine.contract.params import explain
from engine.graph.options import RunOptions
from engine.graph.plan import MAIN_PROCESS, Host, Plan
from engine.kit.addresses import host_and_port
from engine.kit.annotations import type_name
from engine.kit.errors import choose, matching
from engine.kit.variables import check_variables, fill
from engine.kit.yaml import Document, DocumentPlace
from engine.transport.codec import WireError, encode, unsendable

PREFIX = "processes."


class _HostEntry(pydantic.BaseModel):
    address: str | None = None
    stream_port: Annotated[int, pydantic.Field(ge=1, le=65535)] | None = None
    jpeg: Annotated[int, pydantic.Field(ge=1, le=100)] | None = Host.jpeg
    resources: dict[str, Annotated[float, pydantic.Field(ge=0, allow_inf_nan=False)]] = {}

    @pydantic.field_validator("address")
    @classmethod
    def _is_tcp(cls, address: str | None) -> str | None:
        if address is None:
            return None
        check_variables(address)
        address = fill(address)
        address = address.strip() if "://" in address else f"tcp://{address.strip()}"
        try:
            if 0 < host_and_port(address)[1] < 65535:  # the stream takes the next port
                return address
        except ValueError:
            pass
        raise ValueError("should look like tcp://studio:7100")


def read_hosts(value: Any, names: Collection[str], options: RunOptions, document: Document) -> dict[str, Host]:
    """The settings of each named process, from the `processes:` table and from `--set processes.NAME.KEY`."""
    written = {name: entry for name, entry in document.mapping(("processes",), value).items() if entry is not None}
    for name in written:
        if not matching(name, names):  # It may be unused only because a later file has moved its nodes.
            moves = [("nodes", node, "process") for node in document.data["nodes"]]
            choose(name, names, "process", document.blamed(("processes", name), *moves).text)
    table = document.mapping(("processes",), written, names, "process")
    entries = {name: document.mapping(("processes", name), table.get(name), _HostEntry.model_fields) for name in names}
    for address, changed in options.params.items():
        if address.startswith(PREFIX):
            option = f"--set {address}"
            name, _, key = address.removeprefix(PREFIX).partition(".")
            name = choose(name, names, "process", option)
            key = choose(key, _HostEntry.model_fields, "key", option)
            entries[name][key] = changed
            document.replace_places(("processes", name, key), DocumentPlace(option))
    hosts = {}
    for name, entry in entries.items():
        try:
            hosts[name] = Host(**_HostEntry.model_validate(entry).model_dump())
        except pydantic.ValidationError as error:
            key, reason = explain(error)
            raise document.error(("processes", name, key), f"{name}.{key}: {reason}") from None
    return hosts


def check_crossings(plan: Plan, embedded: str | None, document: Document) -> None:
    """Refuse a message, a class or a parameter that cannot reach the process that needs it."""
    for edge in plan.edges:
        start = plan.nodes[edge.producer]
        end = plan.nodes[edge.consumer]
        if start.kind and start.process != end.process and (part := unsendable(start.spec.outputs[edge.port])):
            raise document.error(
                ("nodes", edge.consumer, "inputs", edge.input),
                f"'{start.name}' gives {type_name(start.spec.outputs[edge.port])}, which cannot cross from process "
                f"'{start.process}' to '{end.process}' ({part}). Use dataclasses of numbers, strings and arrays, "
                "or give both nodes the same process.",
                [("nodes", start.name, "type"), ("nodes", start.name, "process"), ("nodes", end.name, "process")],
            )
    for vertex in plan.nodes.values():
        if vertex.kind and vertex.process != embedded:
            remedy = "Leave out its process, and run the pipeline with engine.stream."
            if not vertex.target:
                cause = "is defined in a notebook or a function, so no other process can import it. Move it to a file"
                instead = ", or leave out its process" if embedded == MAIN_PROCESS else ""
                raise document.error(("nodes", vertex.name), f"{vertex.type} {cause}{instead}.")
            for name, value in vertex.params.items():
                try:
                    encode(value, [])
                except WireError as error:
                    key = "nodes", vertex.name, "params", name
                    raise document.error(key, f"{vertex.name}.{name}: {error} {remedy}") from error


def host_of(name: str, document: Document) -> str:
    """The node's `process`, or else the process of the node that it `goes_with`."""
    nodes = document.data["nodes"]
    passed = {name}
    while not nodes[name].get("process") and (other := nodes[name].get("goes_with")) is not None:
        key = "nodes", name, "goes_with"
        name = document.choice(key, other, nodes, "node")
        if name in passed:
            circle = [("nodes", other, word) for other in sorted(passed) for word in ("goes_with", "process")]
            text = "'goes_with' leads round in a circle. Give one of these nodes a process instead."
            raise document.error(key, text, circle)
        passed.add(name)
    return str(nodes[name].get("process") or MAIN_PROCESS)


def companions(document: Document) -> dict[str, list[str]]:
    """For each node, the nodes whose `goes_with` names it."""
    nodes = document.data["nodes"]
    found = defaultdict(list)
    for name, entry in nodes.items():
        if entry.get("goes_with") is not None:
            found[document.choice(("nodes", name, "goes_with"), entry["goes_with"], nodes, "node")].append(name)
    return found

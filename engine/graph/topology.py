"""The shape of a graph: its order, whose frames each node handles, and its `latest` branches."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from engine.graph.plan import Edge, Vertex
from engine.kit.yaml import Document

Links = Mapping[str, Iterable[str]]


def reachable(starts: Iterable[str], links: Links) -> set[str]:
    """The starts, and every node that the links lead to from them."""
    found = set(starts)
    waiting = list(starts)
    while waiting:
        fresh = set(links.get(waiting.pop(), ())) - found
        found |= fresh
        waiting += fresh
    return found


def upstream(edges: Iterable[Edge]) -> dict[str, list[str]]:
    """Each node's producers."""
    return _links((edge.consumer, edge.producer) for edge in edges)


def downstream(edges: Iterable[Edge]) -> dict[str, list[str]]:
    """Each node's consumers."""
    return _links((edge.producer, edge.consumer) for edge in edges)


def _links(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    links = defaultdict(list)
    for start, end in pairs:
        links[start].append(end)
    return links


def arrange(nodes: dict[str, Vertex], document: Document, live: bool) -> dict[str, Vertex]:
    """The nodes in running order, each with its source and lane. Refuses a shape that could stall."""
    edges = [edge for vertex in nodes.values() for edge in vertex.edges]
    order = _in_order(nodes, edges, document)
    source = _sources(order, nodes, document)
    lane = _lanes(order, edges, source)
    feeders = upstream(edges)

    def finished(edge: Edge) -> Edge:
        closes_loop = edge.take != "aligned" and edge.consumer in reachable([edge.producer], feeders)
        if source[edge.producer] != source[edge.consumer] and (closes_loop or edge.take == "previous"):
            both = f"'{source[edge.producer]}', '{source[edge.consumer]}'"
            raise document.error(
                _key(edge), f"feedback cannot join two sources ({both}).", _keys_upstream(edge.consumer, nodes)
            )
        if edge.take == "nearest" and source[edge.producer] == source[edge.consumer]:
            cause = f"take: nearest joins another source, but both nodes get frames of '{source[edge.producer]}'"
            wiring = _keys_upstream(edge.consumer, nodes)
            raise document.error(_key(edge), f"{cause}. Leave it out, or use take: latest.", wiring)
        if edge.ahead and not live and edge.consumer in reachable([edge.producer], feeders):
            wiring = _keys_upstream(edge.consumer, nodes)
            cause = f"'{edge.consumer}' looks ahead at '{edge.producer}', which waits for its results"
            raise document.error(_key(edge), f"{cause}. Take the feedback from before it, or set ahead: 0.", wiring)
        return replace(edge, closes_loop=closes_loop, ahead=0.0 if live else edge.ahead)

    # Only a node's longest look-ahead matters, since waiting for that covers the others.
    furthest = (max(nodes[name].edges, key=lambda edge: edge.ahead) for name in order if nodes[name].edges)
    aheads = [edge for edge in furthest if edge.ahead and not live]
    consumers = downstream(edge for edge in edges if source[edge.producer] == source[edge.consumer])
    after = {edge: reachable([edge.consumer], consumers) for edge in aheads}
    before = {edge: reachable(feeders[edge.consumer], feeders) for edge in aheads}
    return {
        name: replace(
            nodes[name],
            source=source[name],
            lane=lane[name],
            edges=tuple(map(finished, nodes[name].edges)),
            behind=tuple(edge.ahead for edge in aheads if name in after[edge]),
            lead=sum(edge.ahead for edge in aheads if name in before[edge]),
        )
        for name in order
    }


def _key(edge: Edge) -> tuple[str, ...]:
    return "nodes", edge.consumer, "inputs", edge.input


def _keys_upstream(name: str, nodes: dict[str, Vertex]) -> list[tuple[str, ...]]:
    """The document keys of the `inputs` of this node and of all nodes that feed it."""
    edges = [edge for vertex in nodes.values() for edge in vertex.edges]
    feeders = reachable([name], upstream(edges))
    return [("nodes", node, "inputs") for node in nodes if node in feeders]


def _in_order(nodes: dict[str, Vertex], edges: list[Edge], document: Document) -> list[str]:
    drivers = upstream(edge for edge in edges if edge.drives)
    try:
        return list(TopologicalSorter({name: drivers[name] for name in nodes}).static_order())
    except CycleError as error:
        loop = error.args[1]
        remedy = "Declare one of its inputs as {from: NODE, take: previous}."
        links = set(pairwise(loop))
        keys = [_key(edge) for edge in edges if (edge.producer, edge.consumer) in links]
        raise document.error(keys[0], f"a cycle: {' -> '.join(loop)}. {remedy}", keys) from error


def _sources(order: list[str], nodes: dict[str, Vertex], document: Document) -> dict[str, str]:
    source: dict[str, str] = {}
    for name in order:
        aligned = [edge for edge in nodes[name].edges if edge.take == "aligned"]
        if nodes[name].merges:
            if others := [edge for edge in nodes[name].edges if edge.take != "each"]:
                text = f"'{name}' has an input with take: each, so all its inputs need that."
                raise document.error(_key(others[0]), text, [_key(edge) for edge in nodes[name].edges])
        elif nodes[name].edges and not aligned:
            raise document.error(("nodes", name, "inputs"), f"'{name}' needs one input with no 'take', to run by.")
        source[name] = source[aligned[0].producer] if aligned else name
        for edge in aligned:
            if source[edge.producer] != source[name]:
                wiring = _keys_upstream(name, nodes)
                cause = f"'{name}' joins frames of two sources, '{source[name]}' and '{source[edge.producer]}'"
                remedy = (
                    f"Take one as {{from: {edge.producer}, take: latest}} or take: nearest, or all with take: each."
                )
                raise document.error(_key(edge), f"{cause}. {remedy}", wiring)
    return source


def _lanes(order: list[str], edges: list[Edge], source: dict[str, str]) -> dict[str, int]:
    """Number each `latest` branch from 1, and give all other nodes 0.

    A branch is a node whose output is taken as `latest` or `fresh`, the nodes that wait for it, and the nodes that feed
    only those.
    """
    waiting_edges = [edge for edge in edges if edge.is_in_step]
    consumers = downstream(waiting_edges)
    in_branches: set[str] = set()
    for edge in edges:
        if edge.takes_newest and source[edge.producer] == source[edge.consumer]:
            dependents = reachable([edge.producer], consumers)
            if edge.consumer not in dependents and edge.producer not in reachable([edge.consumer], consumers):
                in_branches |= dependents
    for name in reversed(order):
        if source[name] != name and consumers[name] and in_branches.issuperset(consumers[name]):
            in_branches.add(name)
    pairs = [(edge.producer, edge.consumer) for edge in waiting_edges if in_branches >= {edge.producer, edge.consumer}]
    neighbours = _links([*pairs, *((end, start) for start, end in pairs)])
    lane = dict.fromkeys(order, 0)
    for name in order:
        if name in in_branches and not lane[name]:
            lane |= dict.fromkeys(reachable([name], neighbours), max(lane.values()) + 1)
    return lane

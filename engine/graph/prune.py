"""Leaving nodes out: `--skip`, and windows in a headless run."""

from collections.abc import Sequence

from engine.graph.document import Document
from engine.graph.model import Edge
from engine.graph.spec import Spec
from engine.graph.topology import downstream, reachable, upstream
from engine.kit.errors import Refused


def without(
    inputs: dict[str, tuple[Edge, ...]],
    specs: dict[str, Spec],
    skip: Sequence[str],
    windows: Sequence[str],
    shown: bool,
) -> dict[str, tuple[Edge, ...]]:
    """Each remaining node's inputs, once the skipped nodes, the `windows` and whatever only fed them are gone."""
    gone = {Document("--skip").choice((), name, inputs, "node") for name in skip}
    gone |= set(windows)
    edges = [edge for group in inputs.values() for edge in group]
    feeders, consumers = upstream(edges), downstream(edges)
    fed_them = reachable(gone, feeders)
    wanted = [name for name in inputs if name not in fed_them or (name not in gone and not consumers[name])]
    if shown and not skip:  # a console takes the window's place
        wanted += [name for window in windows for name in feeders[window]]
    kept = reachable(wanted, upstream(edge for edge in edges if edge.producer not in gone))
    if not kept and not skip:
        raise Refused("the pipeline only shows a window, and this run has no screen. Add a writer node.")
    if not kept:
        raise Refused(f"--skip: nothing is left to run without {', '.join(skip)}.")
    result = {name: tuple(edge for edge in inputs[name] if edge.producer in kept) for name in inputs if name in kept}
    for edge in edges:
        if edge.consumer in kept and edge.producer in gone:
            left = any(other.take == "aligned" for other in result[edge.consumer])
            if not left or not specs[edge.consumer].port(edge.input).optional:
                raise Refused(f"--skip: '{edge.consumer}' needs '{edge.producer}'. Skip it too, or keep both.")
    return result

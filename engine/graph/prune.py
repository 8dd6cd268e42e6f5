"""Leaving nodes out: `--skip`, windows in a headless run, writers in a run that keeps no files, and idle nodes."""

from collections.abc import Iterable, Mapping

from engine.contract.hooks import flags_of
from engine.contract.spec import Spec
from engine.graph.hooks import PlanFlags
from engine.graph.options import RunOptions
from engine.graph.plan import Edge
from engine.graph.topology import Links, downstream, reachable, upstream
from engine.kit.errors import Refused, choose

Inputs = dict[str, tuple[Edge, ...]]


def without(
    inputs: Inputs,
    specs: Mapping[str, Spec],
    options: RunOptions,
    companions: Links,
    idle: Iterable[str] = (),
    senders: Iterable[str] = (),
) -> Inputs:
    """The inputs of each node that remains, after removing the unwanted nodes and those that only fed them.

    Args:
        inputs: Every node's edges.
        specs: The specs of this host's nodes.
        options: These decide which nodes are unwanted: `skip`, `headless` and `keeps_files`.
        companions: For each node, the nodes that are skipped with it.
        idle: The nodes that would do nothing in this run. Each goes with its companions, unless another needs them.
        senders: The writers that send their results elsewhere in this run, instead of to files.
    """
    edges = [edge for group in inputs.values() for edge in group]
    feeders = upstream(edges)
    consumers = downstream(edges)
    flags = {name: flags_of(spec.kind, PlanFlags) for name, spec in specs.items()}
    windows = [name for name in specs if flags[name].needs_screen and options.headless]
    writers = [name for name in specs if flags[name].only_writes_files and not consumers[name]]
    removed = reachable([choose(name, inputs, "node", "--skip") for name in options.skip], companions) | set(windows)
    removed |= set(() if options.keeps_files else writers) - set(senders)
    for name in idle:
        group = reachable([name], companions)
        leaving = [edge for edge in edges if edge.producer in group and edge.consumer not in group]
        if group <= specs.keys() and all(_is_optional(edge, specs) for edge in leaving):
            removed |= group
    upstream_of_removed = reachable(removed, feeders)
    wanted = [
        name for name in inputs if name not in upstream_of_removed or (name not in removed and not consumers[name])
    ]
    if options.keeps_files:  # A writer is wanted for its files, whatever else it feeds.
        wanted += [name for name in specs if flags[name].only_writes_files and name not in removed]
    if options.console and not options.skip:  # The console shows what the window would have shown.
        wanted += [name for window in windows for name in feeders[window]]
    kept = reachable(wanted, upstream(edge for edge in edges if edge.producer not in removed))
    if not kept and options.skip:
        raise Refused(f"--skip: nothing is left to run without {', '.join(options.skip)}.")
    if not kept and not options.keeps_files:
        raise Refused("the run would give nothing. Name an output to stream, or a folder as `out`.")
    if not kept:
        raise Refused("the pipeline only shows a window, and this run has no screen. Add a writer node.")
    result = {name: tuple(edge for edge in inputs[name] if edge.producer in kept) for name in inputs if name in kept}
    for edge in edges:
        if edge.consumer in kept and edge.producer in removed:
            is_driven = any(other.drives for other in result[edge.consumer])
            if not is_driven or (edge.consumer in specs and not _is_optional(edge, specs)):
                raise Refused(f"--skip: '{edge.consumer}' needs '{edge.producer}'. Skip it too, or keep both.")
    return result


def _is_optional(edge: Edge, specs: Mapping[str, Spec]) -> bool:
    return edge.consumer in specs and specs[edge.consumer].port(edge.input).optional

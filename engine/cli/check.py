"""`engine check`"""

from engine.cli import options
from engine.cli.terminal import printable
from engine.graph.load import Overrides, load


def command(
    config: options.Config, input: options.Input = None, set: options.Set = None, skip: options.Skip = None
) -> None:
    """Check a pipeline without running it."""
    graph = load(config, Overrides(input, options.settings(set), skip or ()))
    processes = f"{len(graph.processes)} process{'es' * (len(graph.processes) > 1)}"
    print(
        printable(
            f"{config} is sound: {len(graph.nodes)} nodes in {processes}, {'live' if graph.live else 'lossless'}."
        )
    )

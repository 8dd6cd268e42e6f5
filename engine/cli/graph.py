"""`engine graph`"""

from engine.cli import options
from engine.graph.mermaid import mermaid


def command(
    config: options.Config, input: options.Input = None, set: options.Set = None, skip: options.Skip = None
) -> None:
    """Print a pipeline as a Mermaid flowchart."""
    print(mermaid(options.planned(config, input, set, skip)[0]))

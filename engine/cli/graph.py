"""`engine graph`"""

from engine.cli import options
from engine.graph.mermaid import mermaid


def command(
    config: options.Config,
    more: options.More = None,
    inputs: options.Inputs = None,
    set: options.Set = None,
    skip: options.Skip = None,
) -> None:
    """Print a pipeline as a Mermaid flowchart."""
    print(mermaid(options.planned(config, options.given(inputs, more), set, skip)[0]))

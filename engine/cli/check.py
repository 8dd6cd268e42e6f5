"""`engine check`"""

from engine.cli import options
from engine.kit.words import counted, printable


def command(
    config: options.Config,
    more: options.More = None,
    inputs: options.Inputs = None,
    set: options.Set = None,
    skip: options.Skip = None,
) -> None:
    """Check a pipeline without running it."""
    plan, *others = options.planned(config, options.given(inputs, more), set, skip)
    where = f"for each of {len(others) + 1} inputs" if others else f"in {counted(len(plan.processes), 'process')}"
    print(printable(f"{config} is sound: {len(plan.nodes)} nodes {where}, {plan.mode}."))

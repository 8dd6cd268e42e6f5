"""`engine check`"""

from engine.cli import options
from engine.cli.terminal import printable


def command(
    config: options.Config, input: options.Input = None, set: options.Set = None, skip: options.Skip = None
) -> None:
    """Check a pipeline without running it."""
    plan, *others = options.planned(config, input, set, skip)
    processes = f"{len(plan.processes)} process{'es' * (len(plan.processes) > 1)}"
    where = f"for each of {len(others) + 1} inputs" if others else f"in {processes}"
    print(printable(f"{config} is sound: {len(plan.nodes)} nodes {where}, {plan.mode}."))

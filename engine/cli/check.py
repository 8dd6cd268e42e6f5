"""`engine check`"""

from typing import Annotated

import typer

from engine.cli import options
from engine.graph.plan import Plan
from engine.graph.schedule import schedule_for
from engine.kit.machine import cores
from engine.kit.words import counted, printable


def command(
    config: options.Config,
    more: options.More = None,
    inputs: options.Inputs = None,
    set: options.Set = None,
    skip: options.Skip = None,
    headless: options.Headless = False,
    mode: options.Mode = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Also show the processes and the schedule.")] = False,
) -> None:
    """Check a pipeline without running it."""
    plan, *others = options.planned(config, options.given(inputs, more), set, skip, headless, mode)
    where = f"for each of {len(others) + 1} inputs" if others else f"in {counted(len(plan.processes), 'process')}"
    print(printable(f"{config} is sound: {len(plan.nodes)} nodes {where}, {plan.mode}."))
    if verbose:
        _show_details(plan)


def _show_details(plan: Plan) -> None:
    print("\nProcesses:")
    for process in plan.processes:
        print(printable(f"  {process}: {', '.join(vertex.name for vertex in plan.within(process))}"))
    schedule = schedule_for(plan, cores())
    print(f"\nSchedule on {counted(cores(), 'core')}: {schedule.regime}")
    for setting, value in schedule.describe().items():
        print(f"  {setting}: {value}")

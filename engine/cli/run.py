"""`engine run`"""

import asyncio
import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from engine.cli import options
from engine.cli.progress import show_progress, show_summary
from engine.cli.terminal import tell_error
from engine.deploy.leader import Leader
from engine.deploy.screen import has_screen
from engine.deploy.tuning import new_event_loop, tune_process
from engine.graph.load import Overrides, load
from engine.graph.model import MAIN_PROCESS
from engine.observe.folder import OutputFolder
from engine.observe.summary import EXIT_STATUS, Summary

_MOST_ERRORS = 2


def command(
    config: options.Config,
    input: options.Input = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The output folder; by default a new one in runs/.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the results already in the folder.")] = False,
    set: options.Set = None,
    skip: options.Skip = None,
    headless: Annotated[bool, typer.Option("--headless", help="Open no window, and run a file at full speed.")] = False,
    mode: Annotated[str | None, typer.Option(metavar="lossless|live", help="Keep every frame, or keep up.")] = None,
    seed: Annotated[int | None, typer.Option(help="The seed of every node's random generator.")] = None,
) -> None:
    """Run a pipeline."""
    tune_process()
    graph = load(config, Overrides(input, options.settings(set), skip or (), headless or not has_screen(), mode, seed))
    # A live run spawns even its main process, so that there is always someone to restart it.
    leader = Leader(graph, OutputFolder(out, graph, overwrite), embedded=None if graph.live else MAIN_PROCESS)
    summary = new_event_loop().run_until_complete(_run(leader))
    if summary.status != "refused":
        show_summary(summary)
    for problem in summary.errors[: 1 if summary.status == "refused" else _MOST_ERRORS]:
        tell_error(problem.message)
    if leader.stuck:  # a normal exit would tear libraries down under the threads that are still in them
        sys.stdout.flush()
        os._exit(EXIT_STATUS[summary.status])
    raise typer.Exit(EXIT_STATUS[summary.status])


async def _run(leader: Leader) -> Summary:
    loop = asyncio.get_running_loop()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and not (name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN):
            ask = leader.interrupt if name == "SIGINT" else leader.stop
            signal.signal(number, lambda *_, ask=ask: loop.call_soon_threadsafe(ask))
    progress = asyncio.create_task(show_progress(leader.tally))
    try:
        return await leader.run()
    finally:
        progress.cancel()
        await asyncio.wait([progress])

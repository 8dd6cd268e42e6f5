"""`engine run`"""

import asyncio
import contextlib
import signal
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from engine.cli import options
from engine.cli.progress import show_progress, show_summary
from engine.cli.terminal import tell_error
from engine.deploy.leader import Leader
from engine.deploy.screen import has_screen
from engine.deploy.tuning import new_event_loop, tune_process
from engine.graph.load import Overrides, load
from engine.graph.registry import find_pipeline
from engine.kit.errors import Refused
from engine.observe.folder import RunFolder
from engine.observe.summary import EXIT_STATUS, Summary
from engine.observe.trace import Trace
from engine.transport.network import network_of

_MOST_ERRORS = 2


def command(
    config: options.Config,
    inputs: options.Inputs = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The output folder; by default a new one in runs/.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the results already in the folder.")] = False,
    set: options.Set = None,
    skip: options.Skip = None,
    headless: Annotated[bool, typer.Option("--headless", help="Open no window, and run a file at full speed.")] = False,
    mode: Annotated[str | None, typer.Option(metavar="lossless|live", help="Keep every frame, or keep up.")] = None,
    seed: Annotated[int | None, typer.Option(help="The seed of every node's random generator.")] = None,
    process: Annotated[
        str | None, typer.Option(metavar="NAME", help="Run just this process; the others run elsewhere.")
    ] = None,
    keys: Annotated[
        Path | None, typer.Option(metavar="DIR", help="With --process: the folder from `engine keys`.")
    ] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run each process on this Ray cluster.")] = None,
    web: Annotated[bool, typer.Option("--web", help="Serve a console on this machine, and print its URL.")] = False,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="With --web: the console's port; 0 for any free one.")
    ] = 0,
    trace: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a trace that Perfetto opens.")] = None,
    copy: Annotated[int, typer.Option(hidden=True)] = 0,
) -> None:
    """Run a pipeline."""
    tune_process()
    if process and (ray or len(inputs or ()) > 1):
        raise Refused("--process runs one part of one pipeline. Leave out --ray, and give -i once.")
    if (web or trace) and (ray or len(inputs or ()) > 1):
        raise Refused("--web and --trace follow one run on this machine. Leave out --ray, and give -i once.")
    no_window = headless or bool(ray) or not has_screen()
    overrides = Overrides(
        inputs[0] if inputs else None, options.settings(set), skip or (), no_window, mode, seed, process, copy, web
    )
    graph = load(config, overrides)
    graph = replace(graph, is_traced=bool(trace))
    if inputs and len(inputs) > 1:
        from engine.cli.batch import run_each

        passed = {"--set": set or [], "--skip": skip or [], "--mode": [mode], "--seed": [seed], "--ray": [ray]}
        arguments = [f"{option}={value}" for option, values in passed.items() for value in values if value is not None]  # type: ignore[attr-defined]
        live = any(load(config, replace(overrides, input=each)).live for each in inputs)
        raise typer.Exit(
            run_each(inputs, out, overwrite, [config, *arguments, *["--headless"] * headless], live, bool(ray))
        )
    if ray:
        from engine.deploy.ray_run import run_on_ray

        _end(run_on_ray(graph, RunFolder(out, graph, overwrite), ray))
    network = network_of(graph, process, keys) if process else None
    # No node runs in this process, so that none can crash it or keep it from ending the run.
    leader = Leader(graph, RunFolder(out, graph, overwrite), None, network)
    _end(
        new_event_loop().run_until_complete(
            _run(leader, find_pipeline(config) if web else None, port, trace, overwrite)
        ),
    )


def _end(summary: Summary) -> NoReturn:
    if summary.status != "refused":
        show_summary(summary)
    for problem in summary.errors[: 1 if summary.status == "refused" else _MOST_ERRORS]:
        tell_error(problem.message)
    raise typer.Exit(EXIT_STATUS[summary.status])


async def _run(leader: Leader, shown: Path | None, port: int, trace: Path | None, overwrite: bool) -> Summary:
    """`shown` is the pipeline file, if there is to be a console."""
    loop = asyncio.get_running_loop()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and not (name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN):
            ask = leader.interrupt if name == "SIGINT" else leader.stop
            signal.signal(number, lambda *_, ask=ask: loop.call_soon_threadsafe(ask))
    async with contextlib.AsyncExitStack() as stack:
        try:
            if trace:
                leader.trace = Trace(trace, leader.graph, leader.folder, overwrite)
            if shown:
                from engine.console.server import serve

                print(f"Console: {await stack.enter_async_context(serve(leader.desk, shown, port))}", flush=True)
        except Refused:
            leader.folder.files.undo()
            raise
        progress = asyncio.create_task(show_progress(leader.tally))
        stack.push_async_callback(asyncio.wait, [progress])
        stack.callback(progress.cancel)
        return await leader.run()

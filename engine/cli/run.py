"""`engine run`"""

import asyncio
import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from engine.cli import options
from engine.cli.batch import Batch
from engine.cli.inputs import named_inputs
from engine.cli.job import Job, OneInput
from engine.cli.progress import show_progress
from engine.cli.signals import stop_requests
from engine.graph.options import RunOptions
from engine.graph.registry import find_pipeline
from engine.kit.errors import Refused
from engine.kit.machine import has_screen
from engine.kit.options import SEED, Overwrite, RayAddress
from engine.pipeline import Pipeline
from engine.supervise.process_setup import tune_process


def command(
    config: options.Config,
    more: options.More = None,
    inputs: options.Inputs = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", help="The output folder; by default a new one in runs/."),
    ] = None,
    overwrite: Overwrite = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="For a live run: continue the results in the folder that -o names.")
    ] = False,
    set: options.Set = None,
    skip: options.Skip = None,
    headless: options.Headless = False,
    mode: options.Mode = None,
    seed: Annotated[int | None, SEED] = None,
    process: Annotated[
        str | None, typer.Option(metavar="NAME", help="Run just this process; the others run elsewhere.")
    ] = None,
    keys: Annotated[
        Path | None, typer.Option(metavar="DIR", help="With --process: the folder from `engine keys`.")
    ] = None,
    ray: RayAddress = None,
    web: Annotated[bool, typer.Option("--web", help="Serve a console on this machine, and print its URL.")] = False,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="With --web: the console's port; 0 for any free one.")
    ] = 0,
    trace: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a trace that Perfetto opens.")] = None,
) -> None:
    """Run a pipeline."""
    tune_process()
    if port and not web:
        raise Refused("--port is the console's. Add --web.")
    if resume and (not out or overwrite or ray):
        raise Refused("--resume continues in one folder on this machine. Name it with -o; no --overwrite or --ray.")
    given = options.given(inputs, more)
    pipeline = Pipeline.load(config)
    found = named_inputs(given, pipeline)
    if process and (ray or len(found) > 1):
        raise Refused("--process runs one part of one pipeline. Leave out --ray, and give one input.")
    if trace and ray:
        raise Refused("--trace follows a run on this machine. Leave out --ray.")
    # No node runs in this process, so that none can crash it or keep it from ending the run.
    chosen = RunOptions(
        params=options.settings(set),
        skip=skip or (),
        headless=headless or bool(ray) or not has_screen(),
        mode=mode,
        seed=seed,
        out=out,
        overwrite=overwrite,
        resume=resume,
        host=process,
        keys=keys,
        ray=ray,
        console=web,
        trace=trace,
    )
    name, uri = next(iter(found.items()), ("", None))
    # A folder or a list that happens to hold one input is laid out as if it held more.
    is_one = not found or (len(found) == 1 and (process or (given and uri in (None, *given))))
    one = replace(chosen, input=uri, input_name="" if uri else name)
    with OneInput(pipeline, one) if is_one else Batch(pipeline, chosen, found) as job:
        asyncio.run(_supervise(job, find_pipeline(config), port if web else None))
        status = job.conclude()
    raise typer.Exit(status)


async def _supervise(job: Job, file: Path, port: int | None) -> None:
    async with contextlib.AsyncExitStack() as stack:
        signals = stack.enter_context(stop_requests())
        is_wanted = None
        if port is not None:
            from engine.console.server import serve

            url, is_wanted = await stack.enter_async_context(serve(job, file, port))
            print(f"Console: {url}", flush=True)
        progress = asyncio.create_task(show_progress(job.runs))
        stack.push_async_callback(asyncio.wait, [progress])
        stack.callback(progress.cancel)
        await job.supervise(signals, is_wanted or (lambda: False))

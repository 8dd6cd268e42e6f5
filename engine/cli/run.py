"""`engine run`"""

import asyncio
import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from engine.cli import options
from engine.cli.batch import attend
from engine.cli.inputs import expand, folder_names
from engine.cli.progress import show_inputs, show_progress, show_summary
from engine.cli.terminal import tell, tell_error
from engine.contract.spec import defines
from engine.graph.options import RunOptions
from engine.graph.registry import find_pipeline
from engine.kit.errors import Refused, describe
from engine.kit.folder import OutputFolder
from engine.kit.machine import cores, has_screen
from engine.observe.summary import EXIT_STATUS, Summary
from engine.pipeline import Pipeline
from engine.run import Run
from engine.supervise.process_setup import tune_process

_MOST_ERRORS = 2


def command(
    config: options.Config,
    more: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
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
) -> None:
    """Run a pipeline."""
    tune_process()
    if more and not inputs:  # which are what a shell makes of `-i *.mp4`
        raise Refused(f"'{more[0]}' is no option. Put -i before an input.")
    pipeline, given = Pipeline.load(config), [*(inputs or ()), *(more or ())]
    found = expand(given, pipeline)
    if process and (ray or len(found) > 1):
        raise Refused("--process runs one part of one pipeline. Leave out --ray, and give one input.")
    if (web and len(found) > 1) or (trace and (ray or len(found) > 1)):
        raise Refused("--web follows one run, and --trace one on this machine. Give one input.")
    # No node runs in this process, so that none can crash it or keep it from ending the run.
    chosen = RunOptions(
        input=found[0] if found else None,
        params=options.settings(set),
        skip=skip or (),
        headless=headless or bool(ray) or not has_screen(),
        mode=mode,
        seed=seed,
        out=out,
        overwrite=overwrite,
        host=process,
        keys=keys,
        ray=ray,
        console=web,
        trace=trace,
    )
    if len(found) > 1 or (found != given and not (web or trace or process)):
        raise typer.Exit(_run_each(pipeline, chosen, found))
    summary = asyncio.run(_run_one(Run(pipeline, chosen), find_pipeline(config), port))
    if summary.status != "refused":
        show_summary(summary)
    _tell_errors(summary)
    raise typer.Exit(EXIT_STATUS[summary.status])


async def _run_one(run: Run, file: Path, port: int) -> Summary:
    def ended(_: str, outcome: Run | Refused) -> None:
        if isinstance(outcome, Refused):
            raise outcome

    async with contextlib.AsyncExitStack() as stack:
        if run.options.console:
            from engine.console.server import serve

            print(f"Console: {await stack.enter_async_context(serve(run, file, port))}", flush=True)
        progress = asyncio.create_task(show_progress(run.tally))
        stack.push_async_callback(asyncio.wait, [progress])
        stack.callback(progress.cancel)
        await attend({"": run}, 1, ended)
    assert run.summary
    return run.summary


def _run_each(pipeline: Pipeline, chosen: RunOptions, inputs: list[str]) -> int:
    """One run for each input, into a folder of its own. A bad input stops no other."""
    named = dict(zip(folder_names(inputs), inputs, strict=True))
    runs, refusals, outcomes = {}, {}, dict.fromkeys(named, ("not started", 0))

    def ended(name: str, outcome: Run | Refused) -> None:
        if isinstance(outcome, Refused):
            outcomes[name] = "refused", 0
            tell_error(str(outcome), name)
        elif summary := outcome.summary:
            outcomes[name] = summary.status, summary.frames
            for node, finding in summary.findings.items():
                tell(f"{node}: {finding}", name)
            _tell_errors(summary, name)

    with OutputFolder(chosen.out, chosen.overwrite) as root:
        for number, (name, text) in enumerate(named.items()):
            try:
                runs[name] = Run(pipeline, replace(chosen, input=text, out=root.path / name, copy=number))
            except Refused as error:
                refusals[name] = error
        if not runs:
            raise next(iter(refusals.values()))
        for name, refusal in refusals.items():
            ended(name, refusal)
        # A camera cannot wait its turn, and a cluster has a queue of its own. A file's run keeps two cores busy.
        is_unqueued = chosen.ray or any(run.plan.live for run in runs.values())
        asyncio.run(attend(runs, len(runs) if is_unqueued else max(2, cores() // 2), ended))
        findings = _combine(runs, root)
    show_inputs([(named[name], name, *outcome) for name, outcome in outcomes.items()], findings, root.path)
    statuses = {status for status, _ in outcomes.values()}
    return 2 if statuses == {"refused"} else int(bool(statuses & {"failed", "refused"}))


def _combine(runs: dict[str, Run], root: OutputFolder) -> dict[str, str]:
    """Let each node sum up its runs, and give what they say."""
    folders, findings = {name: root.path / name for name in runs}, {}
    for name, vertex in next(iter(runs.values())).plan.nodes.items():
        if vertex.kind and defines(vertex.kind, "combine"):
            try:
                findings[name] = vertex.spec.create(vertex.params).combine(folders, root.claim)
            except Exception as error:  # Each input's own results are whole, and must stay.
                tell_error(f"'{name}' cannot sum up the inputs: {describe(error)}")
    return {name: finding for name, finding in findings.items() if finding}


def _tell_errors(summary: Summary, speaker: str = "") -> None:
    for problem in summary.errors[: 1 if summary.status == "refused" else _MOST_ERRORS]:
        tell_error(problem.message, speaker)

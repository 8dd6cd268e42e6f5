"""The progress bar and the closing table."""

import asyncio
import time
from collections import deque
from collections.abc import Mapping
from pathlib import Path

from rich import box
from rich.table import Table

from engine.cli.terminal import err, out
from engine.kit.words import counted, printable, short_path
from engine.observe.summary import Summary
from engine.run import Run

_REFRESH = 0.25
_RATE_SAMPLES = 12


async def show_progress(runs: Mapping[str, Run]) -> None:
    """Draw the bar on a terminal, until cancelled."""
    if not err.is_terminal:
        return
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    columns = BarColumn(), TextColumn("{task.description}"), TimeRemainingColumn()
    samples: deque[tuple[float, int]] = deque(maxlen=_RATE_SAMPLES)
    with Progress(*columns, console=err, auto_refresh=False, transient=True, redirect_stdout=False) as progress:
        bar = progress.add_task("starting", total=None)
        started = time.monotonic()
        while True:
            await asyncio.sleep(_REFRESH)
            tallies = [run.tally for run in runs.values()]
            if any(tally.has_started for tally in tallies):
                frames = sum(tally.frames for tally in tallies)
                dropped = sum(tally.dropped for tally in tallies)
                samples.append((time.monotonic(), frames))
                rate = (frames - samples[0][1]) / max(samples[-1][0] - samples[0][0], _REFRESH)
                expected = [tally.expected_frames or 0 for tally in tallies]
                read = frames + dropped
                total = sum(expected) if all(expected) else None
                text = f"{read}{f'/{max(total, read)}' if total else ''} frames  {rate:.0f} fps"
                text += f"  {dropped} dropped" if dropped else ""
                if len(runs) > 1:
                    text += f"  {sum(bool(run.summary) for run in runs.values())} of {len(runs)} inputs ended"
                progress.update(bar, completed=read, total=total, description=text)
            else:
                progress.update(bar, description=_describe_start(runs, time.monotonic() - started))
            progress.update(bar, visible=not all(run.summary for run in runs.values()))
            progress.refresh()


def _describe_start(runs: Mapping[str, Run], seconds: float) -> str:
    """A first run spends its time here, compiling each node's loops."""
    for run in runs.values():
        names = list(run.plan.nodes)
        for node in run.opening_nodes():
            return f"opening {node}, node {names.index(node) + 1} of {len(names)}  {seconds:.0f} s"
    return "starting"


def show_summary(summary: Summary) -> None:
    table = Table("node", "process", box=box.SIMPLE_HEAD, show_edge=False)
    for title in ("in", "out", "dropped", "ms/frame"):
        table.add_column(title, justify="right")
    for name, node in summary.nodes.items():
        counts = map(str, (node.frames_in, node.frames_out, node.dropped))
        table.add_row(name, node.process, *counts, f"{node.ms_per_frame:.2f}")
    out.print(table)
    _show_findings(
        {name: f"{node.errors:,} of its frames failed." for name, node in summary.nodes.items() if node.errors}
    )
    _show_findings(summary.findings)
    line = f"{counted(summary.frames, 'frame')} in {summary.seconds:.1f} s ({summary.fps:.0f} fps)."
    out.print(f"{summary.status.capitalize()}: {line} {_whereabouts(Path(summary.folder))}".strip(), soft_wrap=True)


def show_inputs(rows: list[tuple[str, str, str, int]], findings: dict[str, str], root: Path) -> None:
    """Each input, its folder, its status and its frames."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for title in ("input", "folder", "status", "frames"):
        table.add_column(title, overflow="fold", justify="right" if title == "frames" else "left")
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    out.print(table)
    _show_findings(findings)
    if root.exists():
        out.print(_whereabouts(root), soft_wrap=True)


def _whereabouts(folder: Path) -> str:
    return f"Results are in {short_path(folder)}" if folder.exists() else ""


def _show_findings(findings: dict[str, str]) -> None:
    for name, finding in findings.items():
        out.print(printable(f"{name}: {finding}"), soft_wrap=True)

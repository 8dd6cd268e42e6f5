"""Progress on stderr: a bar on a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from engine.kit.words import printable

_LOG_SECONDS = 10


@contextmanager
def progress(done: int, total: int, unit: str) -> Iterator[Callable[[str | None], None]]:
    """Call the result after each one, with anything there is to say about it."""
    console = Console(stderr=True)
    logged = -float("inf")
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(unit.capitalize(), total=total, completed=done)

        def advance(remark: str | None) -> None:
            nonlocal done, logged
            done += 1
            bar.update(task, completed=done, total=max(total, done))
            if remark:
                console.out(printable(remark), highlight=False)
            if not console.is_terminal and time.monotonic() - logged > _LOG_SECONDS:
                logged = time.monotonic()
                console.out(f"{done} of {max(total, done)} {unit}", highlight=False)

        yield advance

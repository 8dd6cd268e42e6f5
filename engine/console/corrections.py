"""The user's corrections to a finished run's results. The node that wrote the results lists and applies them."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

from engine.contract.hooks import implements
from engine.kit.console_tools import ReviewItem
from engine.kit.errors import Refused
from engine.kit.ledger import Ledger, fingerprint
from engine.run import Run


class TakesCorrections(Protocol):
    """Both are called on a node that was never opened, with the folder of a run that has ended."""

    def review_items(self, folder: Path) -> list[ReviewItem]:
        """The verdicts that the user may correct."""

    def correct(self, folder: Path, path: Callable[[str], Path], key: int, value: str) -> str:
        """Store the user's verdict, write the results again, and return the finding.

        `path` gives the path of one of the results by its name, and refuses a file that the user has edited.
        """


def review_items(run: Run) -> list[dict[str, Any]]:
    """Raises `EngineError` or `OSError` if a node cannot read its results."""
    if not (run.summary and run.summary.frames and run.folder):
        return []
    return [
        asdict(item) | {"node": name}
        for name, vertex in run.plan.nodes.items()
        if implements(vertex.kind, TakesCorrections)
        for item in vertex.spec.create(vertex.params).review_items(run.folder)
    ]


def correct(run: Run, node: str, key: int, value: str) -> str:
    """Returns the node's new finding. The files that it writes again stay results of the run."""
    assert run.folder
    folder = run.folder
    ledger = Ledger(folder)
    entries = ledger.read()
    written = []

    def path(file: str) -> Path:
        name = ledger.name_of(file)
        if name not in entries or not ledger.intact({name: entries[name]}):
            raise Refused(f"{name} was changed or removed since the run, and would be replaced. Run again first.")
        written.append(name)
        return folder / name

    vertex = run.plan.nodes[node]
    try:
        return str(vertex.spec.create(vertex.params).correct(folder, path, key, value))
    finally:
        ledger.write(entries | {name: fingerprint(folder / name) for name in written}, ledger.owner() or "")

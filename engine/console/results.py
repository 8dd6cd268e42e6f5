"""What a run has left in its folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from engine.kit.ledger import Ledger
from engine.run import Run

_MAX_LISTED = 60


def files_in(folder: Path | None) -> dict[str, Path]:
    """The files that a run wrote to the folder, by name. The user's own files are never listed."""
    if not folder:
        return {}
    ledger = Ledger(folder)
    return {name: folder / name for name in ledger.intact(dict.fromkeys(ledger.read(), ""))}


def outcome_of(run: Run, place: int, common: Path | None, corrected: Mapping[str, str]) -> dict[str, Any]:
    """`place` is the input's number, `common` the folder in which the inputs are summed up, and `corrected` the
    findings that the user's corrections have changed.
    """
    summary = run.summary
    assert summary
    has_folder = bool(summary.frames) and Path(summary.folder).is_dir()
    names = sorted(files_in(run.folder) if has_folder else (), key=lambda name: ("/" in name, name))
    files = [{"name": name, "path": f"{place}/{name}"} for name in names[:_MAX_LISTED]]
    files += [{"name": f"{name} (all inputs)", "path": f"all/{name}"} for name in files_in(common)]
    figures = {"seconds": summary.seconds, "fps": summary.fps, "findings": {**summary.findings, **corrected}}
    return {
        "folder": summary.folder if has_folder else None,
        "files": files,
        "unlisted": len(names[_MAX_LISTED:]),
    } | figures

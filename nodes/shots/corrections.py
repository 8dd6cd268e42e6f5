"""The user's verdicts on shots. They lie in a table beside the results, which no run replaces."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

from engine.kit.errors import Refused
from nodes.messages import Shot, Verdict
from nodes.shots.report import Entry
from nodes.tables import TableError, read_table
from nodes.write.formats.table import write_table

FILE = "corrections.csv"
DELETED = "deleted"
CHOICES = "made", "missed", "unknown", DELETED
COLUMNS = "shot", "release_frame", "found", "outcome", "by"


class ShotIdentity(NamedTuple):
    """A correction holds only while a run finds the very same shot, and judges it as before."""

    shot: int
    release_frame: int
    found: str

    @classmethod
    def of(cls, shot: Shot) -> "ShotIdentity":
        return cls(shot.shot, shot.release_frame, shot.outcome)


Corrections = dict[ShotIdentity, str]


def read_corrections(folder: Path) -> Corrections:
    path = folder / FILE
    if not path.exists():
        return {}
    try:
        table = read_table(path, min_columns=len(COLUMNS) - 1)
        names = table.names or []
        if missing := [name for name in COLUMNS[:-1] if name not in names]:
            raise TableError(f"{path} has no column '{missing[0]}'.")
        line, cells = table.heading[-1]
        if "outcome" not in (cell.strip().lower() for cell in cells):
            # A row that was passed over would be lost when the file is written again.
            raise table.error(line, "this row is incomplete. Correct it, or remove it.")
        shots, frames = (table.numbers(names.index(name)).astype(int).tolist() for name in COLUMNS[:2])
        found, outcomes = ([cell.strip().lower() for cell in table.columns[names.index(name)]] for name in COLUMNS[2:4])
        for line, outcome in zip(table.lines, outcomes, strict=True):
            if outcome not in CHOICES:
                raise table.error(line, f"'{outcome[:40]}' is no outcome. Write one of {', '.join(CHOICES)}.")
    except TableError as error:
        raise Refused(str(error)) from None
    return dict(zip(map(ShotIdentity, shots, frames, found), outcomes, strict=True))


def write_corrections(folder: Path, corrections: Corrections) -> None:
    """A verdict that agrees with the run's is no correction. With none left, the file is removed."""
    rows = [
        identity._asdict() | {"outcome": outcome, "by": "user"}
        for identity, outcome in sorted(corrections.items())
        if outcome != identity.found
    ]
    if rows:
        write_table(folder / FILE, rows, COLUMNS)
    else:
        (folder / FILE).unlink(missing_ok=True)


def corrected(entries: Sequence[Entry], corrections: Corrections) -> list[Entry]:
    """The shots keep their numbers, so that they still match the video and the clips."""
    kept = []
    for entry in entries:
        found = entry.shot.outcome
        outcome = corrections.get(ShotIdentity.of(entry.shot), found)
        if outcome == found:
            kept.append(entry)
        elif outcome != DELETED:
            reason = f"corrected by the user from {found}"
            kept.append(entry._replace(shot=replace(entry.shot, outcome=cast(Verdict, outcome), reason=reason)))
    return kept

"""Which folder each input of a batch writes to, in an output folder that may hold earlier batches' results."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from engine.kit.files import numbered
from engine.kit.ledger import Ledger


def assign_folders(root: Path, owners: Mapping[str, str]) -> dict[str, Path]:
    """Each input's folder, by the input's name. `owners` gives each one's identity, as a ledger records it.

    An input goes back to the folder that holds its own earlier results. Otherwise it takes the folder of its name, or
    a numbered one if another input's results are there.
    """
    recorded = {entry.name: Ledger(entry).owner() for entry in sorted(root.iterdir()) if entry.is_dir()}
    chosen = {name: name for name, owner in owners.items() if recorded.get(name) == owner}

    unclaimed: defaultdict[tuple[str, str | None], list[str]] = defaultdict(list)
    for folder, owner in recorded.items():
        if folder not in chosen:
            unclaimed[_without_number(folder), owner].append(folder)
    for name, owner in owners.items():
        earlier = unclaimed[_without_number(name), owner]
        if name not in chosen and earlier:
            chosen[name] = earlier.pop(0)

    # Some file systems ignore letter case.
    occupied = {folder.casefold() for folder, owner in recorded.items() if owner}
    taken = occupied | {name.casefold() for name in owners}
    for name in owners:
        if name in chosen:
            continue
        if name.casefold() in occupied:
            candidates = (each for each in numbered(name) if each.casefold() not in taken)
            chosen[name] = next(each for each in candidates if not os.path.lexists(root / each))
            taken.add(chosen[name].casefold())
        else:
            chosen[name] = name
    return {name: root / chosen[name] for name in owners}


def _without_number(name: str) -> str:
    return re.sub(r"(-\d+)+$", "", name).casefold()

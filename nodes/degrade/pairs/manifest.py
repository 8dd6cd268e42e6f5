"""The manifest: a header line, then a line for each pair. It also says which files a run owns."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nodes.degrade.pairs.settings import PairSettings

FILE = "manifest.jsonl"
FORMAT = "sr-pairs"
VERSION = 1
SPLITS = ("train", "val")
CLASSES = ("easy", "medium", "hard")

ManifestEntry = dict[str, Any]


def line(entry: ManifestEntry) -> bytes:
    return json.dumps(entry, separators=(",", ":")).encode() + b"\n"


def is_data_set(folder: Path) -> bool:
    try:
        with (folder / FILE).open("rb") as file:
            return file.read(64).startswith(line({"format": FORMAT})[:-2])
    except OSError:
        return False


def header(folder: Path) -> ManifestEntry:
    if not is_data_set(folder):
        raise ValueError(f"{folder} holds no {FILE} from `engine degrade run`. Name another folder.")
    found: ManifestEntry = next(_lines(folder), {})
    if found.get("version") != VERSION:
        raise ValueError(f"{folder / FILE} has version {found.get('version')}, and only {VERSION} can be read here.")
    return found


def settings(folder: Path) -> PairSettings:
    """A manifest that names no `cleanup` is of photos that were not reduced."""
    return PairSettings(**{"cleanup": 1} | header(folder)["settings"])


def entries(folder: Path) -> Iterator[ManifestEntry]:
    """Pairs, and inputs that were skipped."""
    return (entry for entry in _lines(folder) if "format" not in entry)


def pairs(folder: Path) -> Iterator[ManifestEntry]:
    return (entry for entry in entries(folder) if "skipped" not in entry)


def files(entry: ManifestEntry) -> list[str]:
    """HR then LR, of the whole pair and then of each patch."""
    if "skipped" in entry:
        return []
    images = [("", entry["name"]), *(("_sub", patch["name"]) for patch in entry.get("patches", []))]
    return [f"{entry['split']}/{side}{kind}/{name}.png" for kind, name in images for side in ("HR", "LR")]


def _lines(folder: Path) -> Iterator[ManifestEntry]:
    with (folder / FILE).open("rb") as file:
        for number, text in enumerate(file, 1):
            # A kill can cut the last line short.
            if text.endswith(b"\n"):
                try:
                    yield json.loads(text)
                except ValueError:
                    raise ValueError(f"line {number} of {folder / FILE} is damaged. Use another folder.") from None

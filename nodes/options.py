"""The options that the nodes' commands share, and the checks of where they write."""

from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The output folder.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]


def check_folder(path: Path, overwrite: bool) -> None:
    """Raises ValueError unless results may go into this folder, which need not exist yet."""
    if not (nearest := next(place for place in (path, *path.parents) if place.exists())).is_dir():
        raise ValueError(f"{nearest} is a file. Choose another folder with -o.")
    if path.is_dir() and not overwrite and any(not entry.name.startswith(".") for entry in path.iterdir()):
        raise ValueError(f"{path} is not empty. Choose another folder with -o, or add --overwrite.")


def check_file(path: Path, overwrite: bool) -> None:
    """Raises ValueError unless a result may be written to this file."""
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Name a file with -o.")
    if not path.parent.is_dir():
        raise ValueError(f"the folder {path.parent} is missing. Make it, or name another file with -o.")
    if path.exists() and not overwrite:
        raise ValueError(f"{path} exists. Name another file with -o, or add --overwrite.")

"""What the nodes' commands share."""

import importlib.util
import sys
from pathlib import Path
from typing import Annotated

import typer

from engine.kit.errors import Refused

Folder = Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The output folder.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
DetectorModel = Annotated[
    str | None,
    typer.Option(
        "--detector", metavar="MODEL", envvar="ENGINE_DETECTOR", help="An ONNX detector that finds the subject."
    ),
]
RandomSeed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]


def tell(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def require_torch(job: str) -> None:
    if not importlib.util.find_spec("torch"):
        raise Refused(f'{job} needs PyTorch. In the project\'s folder, run: pip install ".[train]"')

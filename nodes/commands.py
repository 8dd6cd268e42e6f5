"""What the nodes' commands share."""

import importlib.util
import sys
from pathlib import Path
from typing import Annotated

import typer

from engine.kit.errors import Refused
from engine.kit.words import printable

Folder = Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The output folder.")]
DetectorModel = Annotated[
    str | None,
    typer.Option("--detector", metavar="MODEL", help="An ONNX detector that finds the subject."),
]


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def require_torch(job: str) -> None:
    if not importlib.util.find_spec("torch"):
        raise Refused(f'{job} needs PyTorch. In the project\'s folder, run: pip install ".[train]"')

"""What the nodes' commands share."""

import importlib.util
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from engine.kit.errors import Refused
from engine.kit.words import printable

Folder = Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The output folder.")]
DetectorModel = Annotated[
    str | None,
    typer.Option("--detector", metavar="MODEL", help="An ONNX detector that finds the subject."),
]


class FirstByDefault(TyperGroup):
    """The first command's name may be left out."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_named = not args or args[0] in (*self.commands, "--help")
        return super().parse_args(ctx, args if is_named else [next(iter(self.commands)), *args])


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def require_torch(job: str) -> None:
    if not importlib.util.find_spec("torch"):
        raise Refused(f'{job} needs PyTorch. In the project\'s folder, run: pip install ".[train]"')

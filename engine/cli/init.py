"""`engine init`"""

from pathlib import Path
from typing import Annotated

import typer

from engine.graph.document import Document
from engine.graph.registry import shipped_pipelines
from engine.kit.errors import Refused


def command(
    name: Annotated[str, typer.Argument(help=f"One of: {', '.join(shipped_pipelines())}.")] = "basketball",
    out: Annotated[Path | None, typer.Option("--out", "-o", help="The file to write; by default NAME.yaml.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Copy a shipped pipeline here, to edit."""
    shipped = shipped_pipelines()
    name = Document("init").choice((), name.removesuffix(".yaml"), shipped, "pipeline")
    target = out or Path(f"{name}.yaml")
    try:
        with target.open("wb" if overwrite else "xb") as file:
            file.write(shipped[name].read_bytes())
    except FileExistsError as error:
        raise Refused(f"{target} exists. Name another file with -o, or add --overwrite.") from error
    except OSError as error:
        raise Refused(f"cannot write {target}: {error.strerror}. Name another file with -o.") from error
    print(f"Wrote {target}. Run it with: engine run {target}")

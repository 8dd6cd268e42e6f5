"""`engine init`"""

from pathlib import Path
from typing import Annotated

import typer

from engine.graph.registry import shipped_pipelines
from engine.kit.errors import choose
from engine.kit.files import check_output_file, write_whole
from engine.kit.options import Overwrite


def command(
    name: Annotated[str, typer.Argument(help=f"One of: {', '.join(shipped_pipelines())}.")] = "basketball",
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="The file to write; by default NAME.yaml.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Copy a shipped pipeline here, to edit."""
    shipped = shipped_pipelines()
    name = choose(name.removesuffix(".yaml"), shipped, "pipeline")
    target = out or Path(f"{name}.yaml")
    check_output_file(target, overwrite, shipped.values())
    write_whole(target, shipped[name].read_bytes())
    print(f"Wrote {target}. Run it with: engine run {target}")

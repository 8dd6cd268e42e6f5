"""Options that mean the same in every command."""

from typing import Annotated

import typer

Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
RayAddress = Annotated[
    str | None, typer.Option("--ray", metavar="ADDRESS", help="Run on this Ray cluster: HOST:PORT, or auto.")
]
SEED = typer.Option(min=0, metavar="N", help="The same seed gives the same result.")

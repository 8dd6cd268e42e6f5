"""The arguments that the pipeline commands share."""

from typing import Annotated, Any

import typer

from engine.graph.document import parse_document
from engine.kit.errors import Refused

Config = Annotated[str, typer.Argument(help="A pipeline file, or the name of a shipped pipeline.", show_default=False)]
Input = Annotated[str | None, typer.Option("--input", "-i", help="What the source reads, in place of its uri.")]
Inputs = Annotated[
    list[str] | None, typer.Option("--input", "-i", help="What the source reads. Repeat it to run one copy for each.")
]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="NODE.PARAM=VALUE", help="Change a parameter; VALUE is YAML.")
]
Skip = Annotated[
    list[str] | None, typer.Option("--skip", metavar="NODE", help="Leave out a node and whatever only fed it.")
]


def settings(assignments: list[str] | None) -> dict[str, Any]:
    values = {}
    for assignment in assignments or ():
        address, equals, text = assignment.partition("=")
        if not equals or "." not in address or ":" in address:
            raise Refused(f"--set {assignment}: write it as NODE.PARAM=VALUE, such as tracker.particles=500.")
        values[address.strip()] = parse_document(text, f"--set {address}").data
    return values

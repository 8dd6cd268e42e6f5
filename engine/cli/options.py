"""The arguments that the pipeline commands share."""

from dataclasses import replace
from typing import Annotated, Any

import typer

from engine.cli.inputs import named_inputs
from engine.graph.options import RunOptions
from engine.graph.plan import Plan
from engine.kit.errors import Refused
from engine.kit.yaml import parse_document
from engine.pipeline import Pipeline

Config = Annotated[str, typer.Argument(help="A pipeline file, or the name of a shipped pipeline.", show_default=False)]
Inputs = Annotated[
    list[str] | None,
    typer.Option("--input", "-i", help="Files, cameras, folders of clips, or names from the pipeline's inputs."),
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


def planned(config: str, given: list[str] | None, assignments: list[str] | None, skip: list[str] | None) -> list[Plan]:
    """One for each input."""
    pipeline = Pipeline.load(config)
    inputs = named_inputs(given or [], pipeline)
    common = RunOptions(params=settings(assignments), skip=skip or (), input_names=list(inputs))
    return [pipeline.plan(replace(common, input=uri, input_name=name)) for name, uri in (inputs or {"": None}).items()]

"""The arguments that the pipeline commands share."""

import os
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
    typer.Option(
        "--input", "-i", metavar="INPUT", help="Files, cameras, folders of clips, or names from the pipeline's inputs."
    ),
]
More = Annotated[list[str] | None, typer.Argument(hidden=True, metavar="INPUT")]
"""What a shell makes of `-i *.mp4`, and files that are named with no `-i`."""
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="NODE.PARAM=VALUE", help="Change a parameter; VALUE is YAML.")
]
Skip = Annotated[
    list[str] | None, typer.Option("--skip", metavar="NODE", help="Leave out a node and whatever only fed it.")
]
Headless = Annotated[bool, typer.Option("--headless", help="Open no window, and run a file at full speed.")]
Mode = Annotated[str | None, typer.Option(metavar="lossless|live", help="Keep every frame, or keep up.")]


def given(inputs: list[str] | None, more: list[str] | None) -> list[str]:
    if not inputs and (strays := [word for word in more or () if not os.path.lexists(word)]):
        raise Refused(f"'{strays[0]}' is no option and no file. Put -i before an input.")
    return [*(inputs or ()), *(more or ())]


def settings(assignments: list[str] | None) -> dict[str, Any]:
    values = {}
    for assignment in assignments or ():
        address, equals, text = assignment.partition("=")
        if not equals or "." not in address or ":" in address:
            raise Refused(f"--set {assignment}: write it as NODE.PARAM=VALUE, such as tracker.particles=500.")
        values[address.strip()] = parse_document(text, f"--set {address}").data
    return values


def planned(
    config: str,
    texts: list[str],
    assignments: list[str] | None,
    skip: list[str] | None,
    headless: bool = False,
    mode: str | None = None,
) -> list[Plan]:
    """The plan of each input."""
    pipeline = Pipeline.load(config)
    inputs = named_inputs(texts, pipeline)
    common = RunOptions(
        params=settings(assignments), skip=skip or (), headless=headless, mode=mode, input_names=list(inputs)
    )
    return [pipeline.plan(replace(common, input=uri, input_name=name)) for name, uri in (inputs or {"": None}).items()]

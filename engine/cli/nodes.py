"""`engine nodes`"""

from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.table import Table

from engine.cli.terminal import out
from engine.graph import reference, registry
from engine.graph.spec import Spec, spec_of
from engine.kit.errors import Refused


def command(
    type: Annotated[str | None, typer.Argument(help="A node type, or FILE.py:Class, to describe in full.")] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the full reference as Markdown.")] = False,
) -> None:
    """List the node types, or describe one."""
    names = [type] if type else list(registry.installed_types())
    if markdown:
        print(reference.markdown({name: _spec(name) for name in names}))
    elif type:
        _describe(type, _spec(type))
    else:
        table = Table("type", "what it does", box=box.SIMPLE_HEAD, show_edge=False)
        for name in names:
            try:
                table.add_row(name, reference.about(_spec(name)).partition("\n")[0])
            except Refused as error:  # one broken plug-in must not hide the rest
                table.add_row(name, str(error), style="red")
        out.print(table)


def _spec(name: str) -> Spec:
    return spec_of(registry.load_class(registry.target_of(name, Path.cwd()), Path.cwd()))


def _describe(name: str, spec: Spec) -> None:
    out.print(name, style="bold")
    out.print(reference.about(spec), end="\n\n")
    for title, ports in zip(("inputs: ", "outputs:"), reference.ports(spec), strict=True):
        out.print(title, ", ".join(ports) or "none")
    if rows := reference.parameters(spec):
        table = Table("parameter", "type", "default", "meaning", box=box.SIMPLE_HEAD, show_edge=False)
        for row in rows:
            table.add_row(row.name, row.type, row.default, row.help)
        out.print("", table)

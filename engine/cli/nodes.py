"""`engine nodes`"""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.table import Table

from engine.cli.terminal import out
from engine.contract.spec import Spec, spec_of
from engine.graph import reference, registry
from engine.kit.errors import Refused
from engine.kit.plugins import load_class
from engine.node import Node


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
    return spec_of(load_class(registry.target_of(name, Path.cwd()), Path.cwd(), Node))


def _describe(name: str, spec: Spec) -> None:
    out.print(name, style="bold")
    out.print(reference.about(spec), end="\n\n")
    for title, ports in reference.ports(spec).items():
        out.print(f"{title.lower()}:".ljust(9), ", ".join(ports) or "none")
    _show(("parameter", "type", "default", "meaning"), reference.parameters(spec))
    _show(("message", "fields"), reference.messages([spec]).items())


def _show(titles: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> None:
    table = Table(*titles, box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*row)
    if table.rows:
        out.print("", table)

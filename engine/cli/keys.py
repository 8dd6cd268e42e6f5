"""`engine keys`"""

from pathlib import Path
from typing import Annotated

import typer

from engine.graph.inputs import NAME
from engine.kit.errors import Refused
from engine.transport.keys import SHARED, make_keys


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the keys.")],
    names: Annotated[list[str] | None, typer.Argument(help="Make a pair for each of these processes.")] = None,
) -> None:
    """Make the keys that links between machines need: one pair for all, or one for each process named.

    A key that exists is never replaced, since the machines that hold it would be shut out.
    """
    if odd := [name for name in names or () if not NAME.fullmatch(name)]:
        raise Refused(f"'{odd[0]}' is no process name. Use letters, digits, '_' and '-'.")
    make_keys(folder, dict.fromkeys(names or [SHARED]))
    if names:
        print(f"Wrote the keys to {folder}. Give each machine its own .key_secret file, and all the .key files.")
    else:
        print(f"Wrote the keys to {folder}. Copy that folder to each machine, and keep it private.")

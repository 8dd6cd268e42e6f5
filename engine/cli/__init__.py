"""The `engine` command. Each subcommand is a module with a function `command`, imported only when it is used."""

import contextlib
import importlib
import os
import sys
import traceback
from importlib.metadata import entry_points
from typing import Annotated, Any

import typer
import typer.core

import engine
from engine.cli.signals import terminating_as_ctrl_c
from engine.cli.terminal import drop_unwritable_output, prepare_stdout, show_logs, tell_error
from engine.kit.addresses import redact
from engine.kit.errors import EngineError, Failed, describe
from engine.kit.loading import LIBRARY_DEFAULTS, begin_loading, finish_loading
from engine.supervise.head_start import head_start

_BUILT_IN = ("run", "check", "graph", "nodes", "init", "keys")


def _show_version(asked: bool) -> None:
    if asked:
        print(engine.__version__)
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Run vision pipelines that a YAML file declares. Try: engine run basketball"""


class _Commands(typer.core.TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            # Typer's usage errors quote the arguments.
            message = getattr(error, "message", None)
            if isinstance(message, str):
                vars(error)["message"] = redact(message)
            raise


def _app(asked: str) -> typer.Typer:
    app = typer.Typer(
        cls=_Commands, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, callback=_root
    )
    targets = {name: f"engine.cli.{name}:command" for name in _BUILT_IN}
    targets |= {} if asked in targets else {point.name: point.value for point in entry_points(group="engine.commands")}
    for name in [asked] if asked in targets else targets:
        module, _, attribute = targets[name].partition(":")
        command: Any = getattr(importlib.import_module(module), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    os.environ.update(LIBRARY_DEFAULTS | dict(os.environ))
    begin_loading()
    prepare_stdout()
    show_logs()
    asked = sys.argv[1] if len(sys.argv) > 1 else ""
    try:
        with terminating_as_ctrl_c(), head_start() if asked == "run" else contextlib.nullcontext():
            app = _app(asked)
            finish_loading()
            app()
    except (EngineError, OSError) as error:
        drop_unwritable_output()
        tell_error(describe(error))
        sys.exit(1 if isinstance(error, Failed | OSError) else 2)
    except Exception:  # a fault, perhaps in a user's node, whose text may quote a parameter
        print(redact(traceback.format_exc()), end="", file=sys.stderr)
        sys.exit(1)

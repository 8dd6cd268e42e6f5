"""Writing to the terminal. Text from users is never read as markup, and passwords are hidden."""

import io
import logging
import os
import sys
from contextvars import ContextVar

from rich.console import Console
from rich.text import Text

from engine.kit.packages import show_info_logs
from engine.kit.words import printable

out = Console(highlight=False, markup=False, emoji=False)
err = Console(highlight=False, markup=False, emoji=False, stderr=True)
current_input = ContextVar("speaker", default="")
"""The name of the input that log messages are about, when several run at once."""


def prepare_stdout() -> None:
    """Make it behave as Python's stderr does.

    A character that its encoding lacks is printed as an escape such as `\\u5165`. A line is written at once, so that a
    full disk fails the command and not the interpreter's exit.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)


def drop_unwritable_output() -> None:
    """Discard output that cannot be written. Python would otherwise report the failure again when it exits."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def tell(text: str, name: str = "", style: str = "") -> None:
    err.print(Text.assemble(printable(f"{name}: " if name else ""), (printable(text), style)), soft_wrap=True)


def tell_error(message: str, name: str = "") -> None:
    prefix = printable(f"{name}: " if name else "")
    err.print(Text.assemble(prefix, ("error: ", "bold red"), printable(message)), soft_wrap=True)


class _ToTerminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage(), current_input.get(), "yellow" if record.levelno >= logging.WARNING else "")


def show_logs() -> None:
    logging.getLogger().addHandler(_ToTerminal(logging.INFO))
    show_info_logs()

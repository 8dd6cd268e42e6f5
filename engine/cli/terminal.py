"""Writing to the terminal. Text from users is never read as markup, and passwords are hidden."""

import logging
from contextvars import ContextVar

from rich.console import Console
from rich.text import Text

from engine.kit.words import printable

out = Console(highlight=False, markup=False, emoji=False)
err = Console(highlight=False, markup=False, emoji=False, stderr=True)
speaker = ContextVar("speaker", default="")
"""Which of several runs the log messages are from."""


def tell(text: str, name: str = "", style: str = "") -> None:
    err.print(Text.assemble(printable(f"{name}: " if name else ""), (printable(text), style)), soft_wrap=True)


def tell_error(message: str, name: str = "") -> None:
    prefix = printable(f"{name}: " if name else "")
    err.print(Text.assemble(prefix, ("error: ", "bold red"), printable(message)), soft_wrap=True)


class _ToTerminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage(), speaker.get(), "yellow" if record.levelno >= logging.WARNING else "")


def show_logs() -> None:
    logging.getLogger().addHandler(_ToTerminal(logging.INFO))
    for package in ("engine", "nodes"):
        logging.getLogger(package).setLevel(logging.INFO)

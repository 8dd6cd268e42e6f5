"""Writing to the terminal. Text from users is never read as markup, and passwords are hidden."""

import logging
import re

from rich.console import Console
from rich.text import Text

from engine.kit.addresses import redact

out = Console(highlight=False, markup=False, emoji=False)
err = Console(highlight=False, markup=False, emoji=False, stderr=True)

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], redact(text))


def tell_error(message: str) -> None:
    err.print(Text.assemble(("error: ", "bold red"), printable(message)), soft_wrap=True)


class _ToTerminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        style = "yellow" if record.levelno >= logging.WARNING else None
        err.print(printable(record.getMessage()), style=style, soft_wrap=True)


def show_logs() -> None:
    logging.getLogger().addHandler(_ToTerminal())
    for package in ("engine", "nodes"):
        logging.getLogger(package).setLevel(logging.INFO)

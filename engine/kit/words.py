"""Text for people to read."""

import re
from pathlib import Path

from engine.kit.addresses import redact

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with secrets hidden and terminal control characters escaped."""
    return _CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], redact(text))


def counted(count: int, noun: str) -> str:
    """Such as "1 hit" or "1,200 patches"."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith(("s", "ch")) else "s")


def cell_text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running the text as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def short_path(path: Path) -> str:
    """The path relative to the current folder, if it lies inside it."""
    return printable(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))

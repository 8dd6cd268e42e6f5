"""Reading a node's parameters as they were meant, and saying what is wrong with them."""

from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

import pydantic

from engine.kit.addresses import redact
from engine.kit.annotations import alternatives
from engine.kit.errors import Refused, matching, suggest

URI_MARK = "uri"


class BadParameter(Refused):
    """`name` is empty if the parameters do not fit together."""

    def __init__(self, node: str, name: str, reason: str) -> None:
        super().__init__(redact(f"{node}.{name}: {reason}" if name else f"{node}: {reason}"))
        self.name, self.reason = name, reason


def explain(error: pydantic.ValidationError) -> tuple[str, str]:
    """The first parameter at fault, and what is wrong with it."""
    problems = error.errors()
    name = str(problems[0]["loc"][0])
    # A union reports each alternative; the one that got furthest is the one that was meant.
    problem = max((p for p in problems if p["loc"][0] == name), key=lambda p: (len(p["loc"]), "type" not in p["type"]))
    if problem["type"] == "missing":
        return name, "too few values." if len(problem["loc"]) > 1 else "needs a value."
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "should").rstrip(".")
    text = f"{reason.replace('valid tuple', 'list in [brackets]')}, not {redact(repr(problem['input']))[:80]}."
    if problem["type"] == "literal_error":
        valid = problem["ctx"]["expected"].split("'")[1::2]
        text += f" {hint}" if (hint := suggest(str(problem["input"]), valid)).startswith("Did") else ""
    return name, text


def as_meant(value: Any, annotation: Any, folder: Path = Path()) -> Any:
    """With paths that start at `folder`, and choices in their own letter case."""
    kinds = alternatives(annotation)
    if is_uri(annotation) and isinstance(value, str | int | Path) and not isinstance(value, bool):
        return _located(str(value), folder)
    if Path in kinds and isinstance(value, str | Path):
        return (folder / Path(value).expanduser()).absolute()
    lists = [get_args(kind) for kind in kinds if get_origin(kind) in (list, tuple)]
    if isinstance(value, list | tuple) and any(items[0] is Path for items in lists):
        return [as_meant(item, Path, folder) for item in value]
    if isinstance(value, str):
        words = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
        return matching(value, [word for word in words if isinstance(word, str)]) or value
    if isinstance(value, int) and not isinstance(value, bool) and kinds == (str,):
        return str(value)
    return value


def is_uri(annotation: Any) -> bool:
    return URI_MARK in _marks(annotation)


def is_tunable(annotation: Any) -> bool:
    """Only what cannot name a file, an address or code may change while a node runs."""
    return all(
        kind in (bool, int, float, NoneType)
        or get_origin(kind) is Literal
        or (isinstance(kind, type) and issubclass(kind, Enum))
        or (get_origin(kind) is tuple and all(item is ... or is_tunable(item) for item in get_args(kind)))
        for kind in alternatives(annotation)
    )


def _marks(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) is Annotated:
        yield from annotation.__metadata__
    for part in get_args(annotation):
        yield from _marks(part)


def _located(uri: str, folder: Path) -> str:
    try:
        beside = folder / Path(uri).expanduser()
        return str(beside) if uri and (folder != Path() or uri.startswith("~")) and beside.exists() else uri
    except (OSError, RuntimeError, ValueError):
        return uri

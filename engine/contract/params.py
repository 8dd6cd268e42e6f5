"""Coercing a node's parameters to what the user meant, and explaining what is wrong with them."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from functools import cache
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, ClassVar, Literal, get_args, get_origin, get_type_hints

import pydantic

from engine.kit.addresses import redact, redact_texts
from engine.kit.annotations import alternatives
from engine.kit.console_tools import PointTool, ShapeTool, tool_named
from engine.kit.errors import Refused, matching, suggest
from engine.kit.variables import VARIABLE, escape, fill, has_variables

URI_MARK = "uri"
BOX_MARK = "box"
"""Marks a parameter that holds x, y, w and h in pixels, which the console then labels so."""
_PLAIN_WORDS = {
    "Input should": "should",
    "a valid integer": "a whole number",
    "a valid number": "a number",
    "a valid boolean": "true or false",
    "a valid string": "text",
    "a valid tuple": "a list in [brackets]",
    "a valid list": "a list in [brackets]",
    "a valid dictionary": "pairs in {braces}",
    "less than or equal to": "at most",
    "greater than or equal to": "at least",
    "greater than": "above",
    "less than": "below",
    "Tuple should": "should",
    "Dictionary should": "should",
    "String should": "should",
    " after validation": "",
}


class BadParameter(Refused):
    """`name` is the parameter at fault. It is empty if the fault lies in a combination of them."""

    def __init__(self, node: str, name: str, reason: str) -> None:
        self.name = name
        self.reason = redact(reason)
        super().__init__(f"{node}.{name}: {self.reason}" if name else f"{node}: {self.reason}")


def explain(error: pydantic.ValidationError, written: Mapping[str, Any] | None = None) -> tuple[str, str]:
    """The first parameter at fault, and what is wrong with it.

    A value that is in `written` is quoted from there, so that a `${NAME}` is shown and not its secret.
    """
    problems = error.errors()
    name = str(problems[0]["loc"][0])
    # A union reports each alternative; the one that got furthest is the one that was meant.
    problem = max((p for p in problems if p["loc"][0] == name), key=lambda p: (len(p["loc"]), "type" not in p["type"]))
    if problem["type"] == "missing":
        return name, _too_few(problem["loc"][:-1], problems) if len(problem["loc"]) > 1 else "needs a value."
    reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if problem["type"] != "value_error":
        reason = re.sub(r", (unable to|got a) .*|, not \d+$", "", reason)
        reason = re.sub("|".join(_PLAIN_WORDS), lambda found: _PLAIN_WORDS[found[0]], reason)
    value = (written or {}).get(name, problem["input"])
    given = "nothing" if isinstance(value, str) and not value else repr(redact_texts(value))[:80]
    text = f"{reason}, not {given}."
    if problem["type"] == "literal_error":
        valid = problem["ctx"]["expected"].split("'")[1::2]
        hint = suggest(str(value), valid)
        text += f" {hint}" if hint.startswith("Did") else ""
    return name, text


def _too_few(place: tuple[int | str, ...], problems: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic reports each value that is missing from the list at `place`."""
    missing = [each for each in problems if each["type"] == "missing" and each["loc"][:-1] == place]
    given = missing[0]["input"]
    if not isinstance(given, list | tuple):
        return "too few values."
    return f"too few values: it takes {len(given) + len(missing)}, not {len(given)}."


@cache
def parameter_hints(kind: type) -> dict[str, Any]:
    """A node class's parameters, which are its public annotations, with their types."""
    return {
        name: hint
        for name, hint in get_type_hints(kind, include_extras=True).items()
        if not name.startswith("_") and name != "context" and ClassVar not in (hint, get_origin(hint))
    }


def coerced(value: Any, annotation: Any, folder: Path = Path()) -> Any:
    """The value with relative paths resolved against `folder`, and a choice in the letter case that its type has."""
    kinds = alternatives(annotation)
    if is_uri(annotation) and isinstance(value, str | int | Path) and not isinstance(value, bool):
        return _located(str(value), folder)
    if Path in kinds and isinstance(value, str | Path):
        return (folder / Path(value).expanduser()).absolute()
    if isinstance(value, list | tuple) and _takes_paths(annotation):
        return [coerced(item, Path, folder) for item in value]
    if isinstance(value, str):
        words = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
        return matching(value, [word for word in words if isinstance(word, str)]) or value
    if isinstance(value, int) and not isinstance(value, bool) and kinds == (str,):
        return str(value)
    return value


def coerced_for_plan(written: Any, annotation: Any, folder: Path) -> Any:
    """As `coerced`, for a plan: each `${NAME}` stays, and is filled in by the process that makes the node."""
    if not has_variables(written) or _is_literal_file(written, annotation, folder):
        return coerced(written, annotation, folder)
    if isinstance(written, list | tuple) and _takes_paths(annotation):
        return [coerced_for_plan(item, Path, folder) for item in written]
    if not _names_file(written, annotation):
        return written
    value = fill(str(written))
    is_relative = not (os.path.isabs(value) or value.startswith("~") or VARIABLE.match(value))  # noqa: PTH117
    if is_relative and coerced(value, annotation, folder) != value:
        return f"{escape(str(folder.absolute()))}/{written}"
    return str(written)


def needs_filling(written: Any, annotation: Any) -> bool:
    """Whether it has variables. The name of a file that exists is taken as it stands."""
    return has_variables(written) and not _is_literal_file(written, annotation, Path())


def is_uri(annotation: Any) -> bool:
    return URI_MARK in _marks(annotation)


def shape_of(annotation: Any) -> str | None:
    """The parameter's mark, if that is `BOX_MARK` or the name of a `ShapeTool` or a `PointTool`."""
    words = (mark for mark in _marks(annotation) if isinstance(mark, str) and mark != URI_MARK)
    return next(
        (word for word in words if word == BOX_MARK or isinstance(tool_named(word), ShapeTool | PointTool)), None
    )


def is_tunable(annotation: Any) -> bool:
    """Whether a parameter of this type may change during a run. One that could name a file, an address or
    code may not.
    """
    return bool(shape_of(annotation)) or all(
        kind in (bool, int, float, NoneType)
        or get_origin(kind) is Literal
        or (isinstance(kind, type) and issubclass(kind, Enum))
        or (get_origin(kind) is tuple and all(item is ... or is_tunable(item) for item in get_args(kind)))
        for kind in alternatives(annotation)
    )


def _takes_paths(annotation: Any) -> bool:
    lists = [kind for kind in alternatives(annotation) if get_origin(kind) in (list, tuple)]
    return any(get_args(kind)[0] is Path for kind in lists)


def _names_file(value: Any, annotation: Any) -> bool:
    return isinstance(value, str | Path) and (is_uri(annotation) or Path in alternatives(annotation))


def _is_literal_file(value: Any, annotation: Any, folder: Path) -> bool:
    return _names_file(value, annotation) and os.path.lexists(folder / value)


def _marks(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) is Annotated:
        yield from annotation.__metadata__
    for part in get_args(annotation):
        yield from _marks(part)


def _located(uri: str, folder: Path) -> str:
    """The URI as a path in `folder`, if such a file exists there. Otherwise it is unchanged."""
    try:
        beside = folder / Path(uri).expanduser()
        return str(beside) if uri and (folder != Path() or uri.startswith("~")) and beside.exists() else uri
    except (OSError, RuntimeError, ValueError):
        return uri

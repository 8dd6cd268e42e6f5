"""Checking one node's parameters, with messages that name the line."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import pydantic

from engine.graph.document import Document, Key, matching
from engine.graph.spec import Spec
from engine.graph.types import alternatives
from engine.kit.addresses import redact
from engine.kit.errors import EngineError, suggest
from engine.node import URI_MARK, Node


def check_params(
    spec: Spec, values: dict[str, Any], document: Document, key: Key, folder: Path, from_file: Collection[str]
) -> tuple[Node, dict[str, Any]]:
    """An unopened node, and the values that make it in any process. Paths `from_file` start at `folder`."""
    fields = spec.params.model_fields
    values = {
        name: _as_meant(value, fields[name].rebuild_annotation(), folder if name in from_file else Path())
        for name, value in values.items()
    }
    try:
        return spec.create(values), values
    except pydantic.ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        raise document.error((*key, name), f"{key[1]}.{explain(error)}") from error
    except (ValueError, EngineError) as error:
        raise document.error(key, redact(f"{key[1]}: {error}")) from error


def explain(error: pydantic.ValidationError) -> str:
    """`name: what is wrong`, for the first parameter at fault."""
    problems = error.errors()
    name = problems[0]["loc"][0]
    # A union reports each alternative; the one that got furthest is the one that was meant.
    problem = max((p for p in problems if p["loc"][0] == name), key=lambda p: (len(p["loc"]), "type" not in p["type"]))
    if problem["type"] == "missing":
        return f"{name}: " + ("too few values." if len(problem["loc"]) > 1 else "needs a value.")
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "should").rstrip(".")
    text = f"{name}: {reason.replace('valid tuple', 'list in [brackets]')}, not {redact(repr(problem['input']))[:80]}."
    if problem["type"] == "literal_error":
        valid = problem["ctx"]["expected"].split("'")[1::2]
        text += f" {hint}" if (hint := suggest(str(problem["input"]), valid)).startswith("Did") else ""
    return redact(text)


def _as_meant(value: Any, annotation: Any, folder: Path) -> Any:
    kinds = alternatives(annotation)
    if URI_MARK in _marks(annotation) and isinstance(value, str | int | Path) and not isinstance(value, bool):
        return _located(str(value), folder)
    if Path in kinds and isinstance(value, str | Path):
        return str((folder / Path(value).expanduser()).absolute())
    lists = [get_args(kind) for kind in kinds if get_origin(kind) in (list, tuple)]
    if isinstance(value, list | tuple) and any(items[0] is Path for items in lists):
        return [_as_meant(item, Path, folder) for item in value]
    if isinstance(value, str):
        words = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
        return matching(value, [word for word in words if isinstance(word, str)]) or value
    if isinstance(value, int) and not isinstance(value, bool) and kinds == (str,):
        return str(value)
    return value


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

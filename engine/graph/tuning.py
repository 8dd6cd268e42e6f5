"""Which parameters may change while a node runs: only such as cannot name a file, an address or code."""

from collections.abc import Mapping
from enum import Enum
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import pydantic

from engine.graph.params import explain
from engine.graph.spec import Spec
from engine.graph.types import alternatives
from engine.kit.errors import EngineError
from engine.node import Node


def tunables(spec: Spec) -> list[str]:
    fields = spec.params.model_fields
    return [name for name in fields if name not in spec.kind.read_at_start and _is_plain(fields[name].annotation)]


def tuned(spec: Spec, params: Mapping[str, Any], changes: Mapping[str, Any]) -> Node:
    """An unopened node with the changes made. Raises `EngineError` if one is wrong or not allowed."""
    if fixed := [name for name in changes if name not in tunables(spec)]:
        raise EngineError(f"'{str(fixed[0])[:80]}' cannot be changed while the pipeline runs.")
    try:
        return spec.create({**params, **changes})
    except pydantic.ValidationError as error:
        raise EngineError(explain(error)) from error
    except ValueError as error:
        raise EngineError(str(error)) from error


def _is_plain(annotation: Any) -> bool:
    return all(
        kind in (bool, int, float, NoneType)
        or get_origin(kind) is Literal
        or (isinstance(kind, type) and issubclass(kind, Enum))
        or (get_origin(kind) is tuple and all(item is ... or _is_plain(item) for item in get_args(kind)))
        for kind in alternatives(annotation)
    )

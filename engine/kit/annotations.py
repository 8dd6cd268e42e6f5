"""Reading type annotations: what a port carries, and whether two ports fit."""

import dataclasses
import re
import types
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints


def alternatives(annotation: Any) -> tuple[Any, ...]:
    """The members of a union, or the one type, without `Annotated` marks."""
    origin = get_origin(annotation)
    if origin is Annotated:
        return alternatives(get_args(annotation)[0])
    meant = getattr(annotation, "__value__", None) or getattr(annotation, "__supertype__", None)
    if meant and not origin:
        return alternatives(meant)  # a `type` statement, or a NewType
    if origin in (Union, types.UnionType):
        return tuple(member for part in get_args(annotation) for member in alternatives(part))
    return (types.NoneType if annotation is None else annotation,)


def non_null(annotation: Any) -> tuple[Any, ...]:
    """The members of a union other than `None`."""
    return tuple(member for member in alternatives(annotation) if member is not types.NoneType)


def is_named_tuple(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")


def is_record(kind: Any) -> bool:
    """Whether the class is a dataclass or a named tuple."""
    return isinstance(kind, type) and (dataclasses.is_dataclass(kind) or is_named_tuple(kind))


@lru_cache(1024)
def fields_of(kind: Any) -> dict[str, Any]:
    """A record's fields, with their annotations."""
    try:
        hints = get_type_hints(kind)
    except NameError:  # of a type that is imported only for checkers
        hints = {}
    names = kind._fields if is_named_tuple(kind) else [field.name for field in dataclasses.fields(kind)]
    return {name: hints.get(name, Any) for name in names}


def written_fields(kind: Any) -> dict[str, Any]:
    """The fields that tables and published messages show: all but those whose names begin with an underscore."""
    return {name: hint for name, hint in fields_of(kind).items() if not name.startswith("_")}


def leaf_fields(annotation: Any) -> tuple[str, ...]:
    """The columns of a table of such messages, with nested fields as `box.x`. Empty if the type does not
    declare them.
    """
    rows = _row_types(annotation)
    if records := list(filter(is_record, rows)):
        return tuple(dict.fromkeys(name for record in records for name in _leaves(record, ())))
    is_open = any((get_origin(row) or row) in (Any, object, dict, Mapping, list, tuple) for row in rows)
    return () if is_open else ("value",)


def holds_events(annotation: Any) -> bool:
    """Whether such messages, or the items of such lists, are of a class with `is_event = True`."""
    return any(getattr(row, "is_event", False) is True for row in _row_types(annotation))


def _row_types(annotation: Any) -> list[Any]:
    return [
        row
        for kind in non_null(annotation)
        for item in (get_args(kind) if get_origin(kind) in (list, tuple, Sequence) else [kind])
        for row in non_null(item)
    ]


def _leaves(record: Any, outer: tuple[Any, ...]) -> Iterator[str]:
    for name, annotation in written_fields(record).items():
        inner = [kind for kind in non_null(annotation) if is_record(kind) and kind not in (record, *outer)]
        yield from [f"{name}.{leaf}" for kind in inner for leaf in _leaves(kind, (record, *outer))] or [name]


def fits(given: Any, wanted: Any) -> bool:
    """Whether every value of type `given`, `None` aside, is of type `wanted`."""
    return all(any(_fits_one(one, other) for other in non_null(wanted)) for one in non_null(given))


def _fits_one(given: Any, wanted: Any) -> bool:
    if wanted in (object, Any) or given is Any or given == wanted or (given, wanted) == (int, float):
        return True
    if get_origin(given) is Literal:
        allowed = get_args(wanted) if get_origin(wanted) is Literal else ()
        return all(value in allowed or type(value) is wanted for value in get_args(given))
    given_class = get_origin(given) or given
    wanted_class = get_origin(wanted) or wanted
    if not (isinstance(given_class, type) and isinstance(wanted_class, type) and issubclass(given_class, wanted_class)):
        return False
    given_items = get_args(given)
    wanted_items = get_args(wanted)
    if not given_items or not wanted_items or not issubclass(wanted_class, Sequence):
        return True
    if wanted_class is tuple and ... not in wanted_items:
        return len(given_items) == len(wanted_items) and all(map(fits, given_items, wanted_items))
    return all(fits(item, wanted_items[0]) for item in given_items if item is not ...)


def type_name(annotation: Any) -> str:
    """The annotation as a user would write it."""
    return " | ".join(dict.fromkeys(map(_name_one, alternatives(annotation))))


def _name_one(kind: Any) -> str:
    origin = get_origin(kind)
    items = get_args(kind)
    if origin is Literal:
        return " | ".join(map(str, items))
    if origin and items:
        return f"{origin.__name__}[{', '.join('...' if item is ... else type_name(item) for item in items)}]"
    return "None" if kind is types.NoneType else getattr(kind, "__name__", re.sub(r"\w+\.", "", str(kind)))

"""Identifying a message's class on the wire by its lineage: the names of the class and of its bases."""

import dataclasses
import keyword
from collections import namedtuple
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from typing import Any, get_origin

from engine.kit.annotations import is_record

_MAX_FIELDS = 256


@lru_cache(1024)
def named(kinds: tuple[Any, ...], lineage: tuple[str, ...]) -> list[type]:
    """The expected classes and their subclasses that the lineage names, nearest first."""
    expected = [kind for kind in (get_origin(kind) or kind for kind in kinds) if _may_be_message(kind)]
    labelled = {_label(kind): kind for root in expected for kind in family(root) if _may_be_message(kind)}
    found = []
    for label in lineage:
        # A user's file has another module name on another machine.
        alike = [kind for known, kind in labelled.items() if class_name(known) == class_name(label)]
        if len(alike) > 1 and label not in labelled:
            raise ValueError(f"several classes are called {class_name(label)[:80]}")
        found += [labelled[label]] if label in labelled else alike
    return found


def _may_be_message(kind: Any) -> bool:
    """A record, an enum, or a user's plain base class of some."""
    return isinstance(kind, type) and kind.__module__ not in ("builtins", "typing") and "_lineage" not in vars(kind)


def family(kind: type) -> Iterator[type]:
    """The class and all its subclasses."""
    yield kind
    children: list[type] = type.__subclasses__(kind)
    for child in children:
        yield from family(child)


def _label(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def class_name(label: str) -> str:
    return str(label).rpartition(":")[2]


@lru_cache(1024)
def lineage_of(kind: Any) -> list[str]:
    """The names of the class and its bases. A stand-in passes on those of the class that it stands for."""
    bases = [base for base in kind.__mro__ if is_record(base) or (base is kind and issubclass(kind, Enum))]
    return list(vars(kind).get("_lineage", map(_label, bases)))


@lru_cache(256)
def stand_in(is_tuple: bool, names: tuple[str, ...], lineage: tuple[str, ...]) -> Any:
    """A new class with these field names, for a message whose own class is not loaded here."""
    title = class_name(lineage[0]).rpartition(".")[2] if lineage else "Record"
    if len(names) > _MAX_FIELDS or not all(type(name) is str and name.isidentifier() for name in (*names, title)):
        raise ValueError("bad field names")
    if any(keyword.iskeyword(name) or name.startswith("__") for name in (*names, title)):
        raise ValueError("bad field names")
    fields = [(name, Any) for name in names]
    kind: Any = namedtuple(title, names) if is_tuple else dataclasses.make_dataclass(title, fields, frozen=True)
    kind._lineage = lineage
    return kind

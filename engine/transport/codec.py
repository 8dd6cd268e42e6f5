"""Messages as plain data that msgpack can pack, and back.

A value is rebuilt from the annotation of the port that receives it. A class's name on the wire only chooses among
the classes that the receiver already expects, so it can make the receiver import or run nothing. A container is a
list that starts with one of the tags below.
"""

import inspect
import math
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any, Literal, get_args, get_origin

import numpy as np

from engine.frame import Frame
from engine.kit.annotations import alternatives, fields_of, is_named_tuple, is_record, type_name
from engine.kit.errors import EngineError
from engine.kit.ownership import freeze
from engine.kit.picture import Allocate, Coding, Planes
from engine.transport.classes import class_name, family, lineage_of, named, stand_in

LIST, TUPLE, DICT, RECORD, NAMED_TUPLE, ARRAY, SCALAR, FRAME, SET, PATH, ENUM = range(11)
INLINE_BYTES = 16_384
"""Smaller arrays ride in the header; larger ones travel beside it, uncopied."""

_PLAIN = frozenset({types.NoneType, bool, int, float, str, bytes})
_CONTAINERS: dict[int, Any] = {LIST: list, TUPLE: tuple, SET: frozenset}
_MAX_TYPED_TUPLE_LENGTH = 32
"""The longest tuple whose annotation may give each position its own type."""

Kinds = tuple[Any, ...]
_ANY: Kinds = (Any,)


class WireError(EngineError):
    """A value cannot cross between processes, or what arrived is not what was expected."""


def encode(value: Any, buffers: list[np.ndarray], allocate: Allocate = lambda _: None) -> Any:
    """The value as plain data. Its large arrays are added to `buffers`, and referred to by position.

    If the value is a frame with a decoder's planes, `allocate` gives the array that they are gathered in.
    """
    kind: Any = type(value)
    if kind in _PLAIN:
        if kind is int and not -(2**63) <= value < 2**64:
            raise WireError("a whole number of over 64 bits cannot cross between processes. Send it as text.")
        return value
    if kind is Frame:
        planes = value.picture.planes
        pixels = _encode_array(value.picture.i420(allocate) if planes else value.image, buffers)
        return [FRAME, pixels, int(value.index), float(value.time), float(value.captured), planes and [*planes.coding]]
    if isinstance(value, np.ndarray | np.generic):
        return _encode_array(value, buffers)
    if hasattr(kind, "__dataclass_fields__"):
        names = list(fields_of(kind))
        return [RECORD, names, [encode(getattr(value, name), buffers) for name in names], lineage_of(kind)]
    if is_named_tuple(kind):
        return [NAMED_TUPLE, list(value._fields), [encode(item, buffers) for item in value], lineage_of(kind)]
    if isinstance(value, list | tuple | set | frozenset):
        tag = LIST if isinstance(value, list) else TUPLE if isinstance(value, tuple) else SET
        return [tag, [encode(item, buffers) for item in value]]
    if isinstance(value, dict):
        return [DICT, [encode(key, buffers) for key in value], [encode(item, buffers) for item in value.values()]]
    if isinstance(value, Enum):
        return [ENUM, encode(value.value, buffers), lineage_of(kind)]
    if isinstance(value, PurePath):
        return [PATH, str(value)]
    raise WireError(
        f"a {kind.__name__} cannot cross between processes. Use a dataclass of numbers, strings and arrays."
    )


def _encode_array(value: np.ndarray | np.generic, buffers: list[np.ndarray]) -> Any:
    if value.dtype.kind not in "biufcUSMm":
        raise WireError(f"an array of dtype {value.dtype} cannot cross between processes. Use numbers or strings.")
    if isinstance(value, np.generic):
        return value.item() if value.dtype.kind in "US" else [SCALAR, value.dtype.str, value.tobytes()]
    if value.nbytes <= INLINE_BYTES:
        return [ARRAY, value.dtype.str, list(value.shape), value.tobytes()]
    position = next((number for number, known in enumerate(buffers) if known is value), len(buffers))
    buffers[position : position + 1] = [value]
    return [ARRAY, value.dtype.str, list(value.shape), position]


def unsendable(annotation: Any, seen: frozenset[Any] = frozenset()) -> str | None:
    """A part of the type that `encode` would refuse, if the annotation shows one."""
    for kind in alternatives(annotation):
        origin = _origin(kind)
        if not isinstance(origin, type) or origin in (*_PLAIN, *seen, Any, object) or inspect.isabstract(origin):
            parts: Iterable[Any] = () if origin is Literal else get_args(kind)
        elif is_record(origin):
            parts = fields_of(origin).values()
        elif issubclass(origin, list | tuple | set | frozenset | dict):
            parts = get_args(kind)
        elif issubclass(origin, np.ndarray | np.generic | Enum | PurePath) or _stands_for_records(origin):
            parts = ()
        else:
            return f"it holds a {origin.__name__}"
        if origin is Callable:
            return "it holds a function"
        inner = (unsendable(part, seen | {origin} if is_record(origin) else seen) for part in parts)
        if fault := next(filter(None, inner), None):
            return fault
    return None


def _stands_for_records(kind: type) -> bool:
    return getattr(kind, "_is_protocol", False) or any(map(is_record, family(kind)))


def flat(buffers: list[np.ndarray]) -> list[np.ndarray]:
    """Each buffer's bytes in row order; copied only if the array is cropped or in another order."""
    return [np.ascontiguousarray(array).reshape(-1).view(np.uint8) for array in buffers]


def decode(wire: Any, annotation: Any, buffers: Sequence[Any] = (), known: Kinds = ()) -> Any:
    """The value of type `annotation` that `wire` holds.

    Where the type is open, a record becomes the class of its name among `known`, or else a stand-in.
    """
    try:
        return _Decoder(buffers, known).value(wire, _alternatives(annotation))
    except (ValueError, TypeError, LookupError, RecursionError, OverflowError, SyntaxError) as error:
        raise WireError(f"a message is no {type_name(annotation)}: {error}") from error


class _Decoder:
    def __init__(self, buffers: Sequence[Any], known: Kinds) -> None:
        self._buffers = buffers
        self._known = known

    def value(self, wire: Any, kinds: Kinds) -> Any:
        if type(wire) is not list:
            return _plain(wire, kinds)
        tag = wire[0]
        if tag in (RECORD, NAMED_TUPLE):
            return self._record(wire, kinds)
        if tag in _CONTAINERS:
            container = set if tag == SET and frozenset not in map(_origin, kinds) else _CONTAINERS[tag]
            return container(self.value(item, _inside(kinds, place)) for place, item in enumerate(wire[1]))
        if tag == DICT:
            keys = _inside(kinds, 0, mapping=True)
            items = _inside(kinds, 1, mapping=True)
            return {self.value(key, keys): self.value(item, items) for key, item in zip(wire[1], wire[2], strict=True)}
        if tag == FRAME:
            pixels = self.value(wire[1], _ANY)
            coding = wire[5] if len(wire) > 5 else None
            if coding is not None:
                pixels = Planes.in_array(np.asarray(pixels), Coding.checked(*coding))
            return Frame(pixels, int(wire[2]), float(wire[3]), float(wire[4]))
        if tag == ENUM:
            value = self.value(wire[1], _ANY)
            named = self._named(kinds, tuple(wire[2]))
            return next((kind(value) for kind in named if issubclass(kind, Enum)), value)
        if tag == PATH:
            return Path(wire[1])
        if tag == SCALAR:
            return np.frombuffer(wire[2], _dtype(wire[1]), 1)[0]
        if tag == ARRAY:
            data = wire[3] if isinstance(wire[3], bytes) else self._buffers[wire[3]]
            return freeze(np.frombuffer(data, _dtype(wire[1]), math.prod(map(int, wire[2]))).reshape(wire[2]))
        raise ValueError("unknown tag")

    def _record(self, wire: list[Any], kinds: Kinds) -> Any:
        given = dict(zip(wire[1], wire[2], strict=True))
        lineage = tuple(wire[3] if len(wire) > 3 else ())
        # A version 1 recording's actions name no class, and go by their fields.
        expected = self._named(kinds, lineage) if lineage else sorted(kinds, key=_field_count, reverse=True)
        kind = next((kind for kind in expected if is_record(kind) and fields_of(kind).keys() <= given.keys()), None)
        if kind is None:
            if not any(_origin(kind) in (Any, object, tuple) for kind in kinds):
                name = class_name(lineage[0]) if lineage else "record"
                raise ValueError(f"it is a {name[:80]} with the fields {', '.join(map(str, given))[:200]}")
            kind = stand_in(wire[0] == NAMED_TUPLE, tuple(given), lineage)
        values = {name: self.value(given[name], _alternatives(hint)) for name, hint in fields_of(kind).items()}
        if is_named_tuple(kind):
            return kind(**values)
        record = object.__new__(kind)  # __post_init__ has already done its work, on the sending side
        for name, value in values.items():
            object.__setattr__(record, name, value)
        return record

    def _named(self, kinds: Kinds, lineage: tuple[str, ...]) -> list[type]:
        return named(kinds + self._known if Any in kinds or object in kinds else kinds, lineage)


def _plain(wire: Any, kinds: Kinds) -> Any:
    if type(wire) not in _PLAIN:
        raise ValueError("unknown value")
    if wire is None or type(wire) in kinds:
        return wire
    for kind in kinds:  # an enum that passed an open port, or that a version 1 recording holds
        if isinstance(kind, type) and issubclass(kind, Enum) and any(member.value == wire for member in kind):
            return kind(wire)
    if all(kind is types.NoneType or is_record(kind) for kind in kinds):
        raise ValueError(f"it is a {type(wire).__name__}")
    return wire


def _inside(kinds: Kinds, place: int, mapping: bool = False) -> Kinds:
    """The types that may stand at this position in any of the expected containers."""
    return _inside_at(kinds, min(place, _MAX_TYPED_TUPLE_LENGTH), mapping)


@lru_cache(4096)
def _inside_at(kinds: Kinds, place: int, mapping: bool) -> Kinds:
    found: list[Any] = []
    for origin, hints in ((get_origin(kind), get_args(kind)) for kind in kinds):
        if hints and isinstance(origin, type) and issubclass(origin, Mapping) == mapping:
            is_placed = mapping or (origin is tuple and ... not in hints)
            placed = hints[place : place + 1] if is_placed else hints[:1]
            found += [kind for hint in placed for kind in alternatives(hint)]
    return tuple(dict.fromkeys(found)) or _ANY


def _dtype(text: str) -> np.dtype:
    if not (len(text) < 16 and text[1:2] in tuple("biufcUSMm") and "," not in text):
        raise ValueError("unknown dtype")
    return np.dtype(text)


def _origin(kind: Any) -> Any:
    return get_origin(kind) or kind


def _field_count(kind: Any) -> int:
    return len(fields_of(kind)) if is_record(kind) else 0


_alternatives = lru_cache(1024)(alternatives)

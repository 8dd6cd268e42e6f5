"""Messages as plain data that msgpack can pack, and back.

A value is rebuilt from the annotation of the port that receives it. The wire names no class, so it can
make the receiver import or run nothing. A container is a list that starts with one of the tags below.
"""

import dataclasses
import keyword
import math
import types
from collections import namedtuple
from collections.abc import Sequence
from enum import Enum
from functools import cache, lru_cache
from pathlib import Path, PurePath
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np

from engine.frame import Frame
from engine.graph.types import alternatives, is_named_tuple, type_name
from engine.kit.errors import EngineError

LIST, TUPLE, DICT, RECORD, NAMED_TUPLE, ARRAY, SCALAR, FRAME, SET, PATH = range(10)
INLINE_BYTES = 16_384
"""Smaller arrays ride in the header; larger ones travel beside it, uncopied."""

_PLAIN = frozenset({types.NoneType, bool, int, float, str, bytes})
_CONTAINERS: dict[int, Any] = {LIST: list, TUPLE: tuple, SET: frozenset}


class WireError(EngineError):
    """A value cannot cross between processes, or what arrived is not what was expected."""


def encode(value: Any, buffers: list[np.ndarray]) -> Any:
    """The value as plain data. Its large arrays are added to `buffers`, and referred to by position."""
    kind = type(value)
    if kind in _PLAIN:
        if kind is int and not -(2**63) <= value < 2**64:
            raise WireError("a whole number of over 64 bits cannot cross between processes. Send it as text.")
        return value
    if kind is Frame:
        return [FRAME, encode(value.image, buffers), int(value.index), float(value.time), float(value.captured)]
    if isinstance(value, np.ndarray | np.generic):
        return _encode_array(value, buffers)
    if dataclasses.is_dataclass(kind):
        names = _field_names(kind)
        return [RECORD, names, [encode(getattr(value, name), buffers) for name in names]]
    if is_named_tuple(kind):
        return [NAMED_TUPLE, list(value._fields), [encode(item, buffers) for item in value]]
    if isinstance(value, list | tuple | set | frozenset):
        tag = LIST if isinstance(value, list) else TUPLE if isinstance(value, tuple) else SET
        return [tag, [encode(item, buffers) for item in value]]
    if isinstance(value, dict):
        return [DICT, [encode(key, buffers) for key in value], [encode(item, buffers) for item in value.values()]]
    if isinstance(value, Enum):
        return encode(value.value, buffers)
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


def flat(buffers: list[np.ndarray]) -> list[np.ndarray]:
    """Each buffer's bytes in row order; copied only if the array is cropped or in another order."""
    return [np.ascontiguousarray(array).reshape(-1).view(np.uint8) for array in buffers]


def decode(wire: Any, annotation: Any, buffers: Sequence[Any] = ()) -> Any:
    """The value of type `annotation` that `wire` holds. Where the type is open, a record becomes a stand-in."""
    try:
        return _decode(wire, annotation, buffers)
    except (ValueError, TypeError, LookupError, RecursionError, OverflowError, SyntaxError) as error:
        raise WireError(f"a message is no {type_name(annotation)}: {error}") from error


def _decode(wire: Any, annotation: Any, buffers: Sequence[Any]) -> Any:
    if type(wire) is not list:
        return _decode_plain(wire, annotation)
    tag, kinds = wire[0], _alternatives(annotation)
    if tag in (RECORD, NAMED_TUPLE):
        return _decode_record(wire, kinds, buffers)
    if tag in _CONTAINERS:
        return _decode_items(wire, kinds, buffers)
    if tag == DICT:
        key_type, item_type = next((get_args(kind) for kind in kinds if len(get_args(kind)) == 2), (Any, Any))
        pairs = zip(wire[1], wire[2], strict=True)
        return {_decode(key, key_type, buffers): _decode(item, item_type, buffers) for key, item in pairs}
    if tag == FRAME:
        return Frame(_decode(wire[1], Any, buffers), int(wire[2]), float(wire[3]), float(wire[4]))
    if tag == PATH:
        return Path(wire[1])
    if tag == SCALAR:
        return np.frombuffer(wire[2], _dtype(wire[1]), 1)[0]
    if tag == ARRAY:
        data = wire[3] if isinstance(wire[3], bytes) else buffers[wire[3]]
        array = np.frombuffer(data, _dtype(wire[1]), math.prod(map(int, wire[2]))).reshape(wire[2])
        array.flags.writeable = False
        return array
    raise ValueError("unknown tag")


def _decode_plain(wire: Any, annotation: Any) -> Any:
    if type(wire) not in _PLAIN:
        raise ValueError("unknown value")
    if wire is None or annotation is type(wire):
        return wire
    kinds = _alternatives(annotation)
    for kind in kinds:
        if isinstance(kind, type) and issubclass(kind, Enum) and any(member.value == wire for member in kind):
            return kind(wire)
    if all(kind is types.NoneType or _is_record(kind) for kind in kinds):
        raise ValueError(f"it is a {type(wire).__name__}")
    return wire


def _decode_items(wire: list[Any], kinds: tuple[Any, ...], buffers: Sequence[Any]) -> Any:
    generic = next((kind for kind in kinds if get_args(kind) and get_origin(kind) is not Literal), None)
    hints = get_args(generic) or (Any,)
    if len(hints) != len(wire[1]) or ... in hints:
        hints = hints[:1] * len(wire[1])
    container = set if get_origin(generic) is set else _CONTAINERS[wire[0]]
    return container(_decode(item, hint, buffers) for item, hint in zip(wire[1], hints, strict=True))


def _decode_record(wire: list[Any], kinds: tuple[Any, ...], buffers: Sequence[Any]) -> Any:
    given = dict(zip(wire[1], wire[2], strict=True))
    # A subclass has more fields than the port asks for, so the class that explains the most fields is taken.
    fitting = [kind for kind in kinds if _is_record(kind) and _hints(kind).keys() <= given.keys()]
    if not fitting and not any(kind in (Any, object, tuple) or get_origin(kind) is tuple for kind in kinds):
        raise ValueError(f"it has the fields {', '.join(map(str, given))[:200]}")
    kind = max(fitting, key=lambda kind: len(_hints(kind))) if fitting else _stand_in(wire[0], tuple(given))
    values = {name: _decode(given[name], hint, buffers) for name, hint in _hints(kind).items()}
    if is_named_tuple(kind):
        return kind(**values)
    record = object.__new__(kind)  # __post_init__ has already done its work, on the sending side
    for name, value in values.items():
        object.__setattr__(record, name, value)
    return record


def _dtype(text: str) -> np.dtype:
    if not (len(text) < 16 and text[1:2] in tuple("biufcUSMm") and "," not in text):
        raise ValueError("unknown dtype")
    return np.dtype(text)


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and (dataclasses.is_dataclass(kind) or is_named_tuple(kind))


_alternatives = lru_cache(1024)(alternatives)


@cache
def _field_names(kind: type) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


@lru_cache(1024)
def _hints(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    names = kind._fields if is_named_tuple(kind) else [field.name for field in dataclasses.fields(kind)]
    return {name: hints.get(name, Any) for name in names}


@lru_cache(256)
def _stand_in(tag: int, names: tuple[str, ...]) -> Any:
    if len(names) > 256 or not all(type(name) is str and name.isidentifier() for name in names):
        raise ValueError("bad field names")
    if any(keyword.iskeyword(name) or name.startswith("__") for name in names):
        raise ValueError("bad field names")
    if tag == NAMED_TUPLE:
        return namedtuple("Record", names)
    return dataclasses.make_dataclass("Record", [(name, Any) for name in names], frozen=True)

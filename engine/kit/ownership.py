"""Ownership of messages. A receiver may keep a value, so it must never change after it has been sent."""

import copy
import mmap
from collections import deque
from functools import lru_cache
from typing import Any

import numpy as np

SCALARS = frozenset({float, int, str, bool, bytes, type(None)})
_MUTABLE = list, dict, set, deque, bytearray


class LentMemory(mmap.mmap):
    """Shared memory that is lent to one node for its result. Nothing else writes to it."""


def read_only(array: np.ndarray) -> np.ndarray:
    """The array, made read-only; or a read-only copy, if it is a view of memory that can still be written."""
    root = array
    while isinstance(root.base, np.ndarray):
        root = root.base
    if root is not array or not isinstance(root.base, LentMemory | None):
        # A buffer behind the root may be anybody's, unless the root was handed over as read-only.
        through = getattr(root.base, "base", None)  # as with NumPy's stride tricks
        if root.flags.writeable or (isinstance(through, np.ndarray) and through.flags.writeable):
            array = array.copy()
    array.flags.writeable = False
    return array


def freeze(array: np.ndarray) -> np.ndarray:
    """Make a view and its bases read-only. The caller promises that nothing else writes to that memory."""
    view: Any = array
    while isinstance(view, np.ndarray):
        view.flags.writeable = False
        view = view.base
    return array


def is_mutable(value: Any) -> bool:
    settings = getattr(value, "__dataclass_params__", None)
    return not settings.frozen if settings else isinstance(value, _MUTABLE)


def snapshot(value: Any, arrays: list[np.ndarray]) -> Any:
    """An immutable view of the value. Its arrays are made read-only and added to `arrays`, and its mutable containers
    are copied.
    """
    if _is_immutable(value):
        return value
    if isinstance(value, np.ndarray):
        value = read_only(value)
        arrays.append(value)
        return value
    if isinstance(value, tuple):
        if changes := _changes(enumerate(value), arrays):
            return getattr(type(value), "_make", tuple)([changes.get(at, item) for at, item in enumerate(value)])
        return value
    if own := getattr(type(value), "__own_arrays__", None):
        # Its arrays are read-only already, and reading its fields could trigger a conversion.
        arrays += own(value)
    elif fields := getattr(value, "__dataclass_fields__", None):
        items = [(name, item) for name in fields if type(item := getattr(value, name, None)) not in SCALARS]
        changes = _changes(items, arrays) if items else {}
        value = copy.copy(value) if changes or is_mutable(value) else value
        for name, item in changes.items():
            object.__setattr__(value, name, item)
    elif isinstance(value, _MUTABLE):
        value = copy.copy(value)
        if isinstance(value, list | dict | deque):
            for key, item in _changes(value.items() if isinstance(value, dict) else enumerate(value), arrays).items():
                value[key] = item
    return value


def _changes(items: Any, arrays: list[np.ndarray]) -> dict[Any, Any]:
    changes = {}
    for key, item in items:
        if type(item) not in SCALARS and (kept := snapshot(item, arrays)) is not item:
            changes[key] = kept
    return changes


def _is_immutable(value: Any) -> bool:
    """A fast path for the commonest messages: numbers and text, in tuples and frozen dataclasses."""
    kind: type = type(value)
    parts = value if kind is tuple else vars(value).values() if _is_frozen(kind) else None
    if parts is None:
        return False
    for part in parts:  # noqa: SIM110  (twice as fast as `all`)
        if type(part) not in SCALARS and not _is_immutable(part):
            return False
    return True


@lru_cache(1024)
def _is_frozen(kind: Any) -> bool:
    is_frozen = getattr(getattr(kind, "__dataclass_params__", None), "frozen", False)
    return is_frozen and not any("__slots__" in vars(base) for base in kind.__mro__)

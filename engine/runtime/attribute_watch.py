"""Noticing which attributes of an object are read, by whatever code and on whatever thread.

The object's class has a `__getattribute__` only while one of its instances is watched, so reads cost nothing otherwise.
The object keeps its type and its `__dict__`, so it can be copied and pickled meanwhile.
"""

import threading
from collections.abc import Callable
from typing import Any

OnRead = Callable[[str], None]

_lock = threading.Lock()
_watchers: dict[type, dict[int, OnRead]] = {}
"""By class, and then by the instance's `id`."""
_replaced: dict[type, Any] = {}
"""The `__getattribute__` of each watched class that defines one itself."""


def watch(instance: object, on_read: OnRead) -> None:
    """Pass the name of each attribute that is read to `on_read`, until `unwatch`."""
    kind = type(instance)
    with _lock:
        if kind not in _watchers:
            _install(kind)
        _watchers[kind][id(instance)] = on_read


def unwatch(instance: object) -> None:
    """Does nothing if it is not watched."""
    kind = type(instance)
    with _lock:
        if _watchers.get(kind, {}).pop(id(instance), None) and not _watchers[kind]:
            _uninstall(kind)


def _install(kind: Any) -> None:
    watchers = _watchers[kind] = {}
    own = _replaced[kind] = vars(kind).get("__getattribute__")

    def get_attribute(instance: Any, name: str) -> Any:
        if on_read := watchers.get(id(instance)):
            on_read(name)
        return own(instance, name) if own else super(kind, instance).__getattribute__(name)

    kind.__getattribute__ = get_attribute


def _uninstall(kind: Any) -> None:
    del _watchers[kind]
    if own := _replaced.pop(kind):
        kind.__getattribute__ = own
    else:
        del kind.__getattribute__

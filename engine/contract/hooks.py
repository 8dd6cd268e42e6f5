"""Optional hooks and flags, which only a few nodes need and `Node` therefore does not define.

The module that uses a hook declares it as a `Protocol`, and declares flags as a `NamedTuple` of their defaults. A name
counts only where a node's class defines it as a method or an unannotated flag. A parameter may therefore have the same
name, and adding a hook breaks no existing node.
"""

import inspect
from typing import NamedTuple, TypeGuard, TypeVar

from engine.contract.params import parameter_hints

Hook = TypeVar("Hook")
Flags = TypeVar("Flags", bound=NamedTuple)


def implements(node: object, hook: type[Hook]) -> TypeGuard[Hook]:
    """Whether a node, or a node class, defines every method of the protocol `hook`."""
    kind = node if isinstance(node, type) else type(node)
    methods = [name for name in vars(hook) if not name.startswith("_")]
    return all(name not in parameter_hints(kind) and inspect.isroutine(getattr(kind, name, None)) for name in methods)


def flags_of(kind: type, flags: type[Flags]) -> Flags:
    """The values that a node class gives to the fields of `flags`, with the defaults for the rest."""
    values = {}
    for name in flags._fields:
        if hasattr(kind, name) and name not in parameter_hints(kind):
            value = getattr(kind, name)
            if not (inspect.isroutine(value) or inspect.isdatadescriptor(value)):
                values[name] = value
    return flags(**values)  # type: ignore[call-overload]

"""What a node class declares: its parameters and ports."""

import inspect
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from types import NoneType
from typing import Any, ClassVar, get_origin, get_type_hints

import pydantic

from engine.frame import Frame
from engine.graph.types import alternatives, is_named_tuple, is_record, present
from engine.kit.errors import Refused
from engine.node import Node, Source

ONLY_OUTPUT = "out"
_RESERVED = frozenset([*vars(Source), *vars(Node), "process"])
_PARAMS = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False, protected_namespaces=())


@dataclass(frozen=True)
class Port:
    type: Any
    optional: bool


@dataclass(frozen=True)
class Spec:
    kind: type[Node]
    params: type[pydantic.BaseModel]
    inputs: Mapping[str, Port]
    outputs: Mapping[str, Any]
    bundle: type | None
    """The `NamedTuple` that holds the outputs, if there are several."""
    control: Any
    """The type of the control messages that it takes; `None` if it takes none."""
    is_async: bool
    any_input: Port | None = None
    """If `process` takes `**inputs`: the port that every other name stands for."""

    def port(self, name: str) -> Port:
        port = self.inputs.get(name, self.any_input)
        assert port
        return port

    @cached_property
    def known(self) -> tuple[type, ...]:
        """The message classes that the node's modules can name, which a port of any type may therefore tell apart."""
        modules = [sys.modules.get(base.__module__) for base in self.kind.__mro__ if not issubclass(Source, base)]
        items = [item for module in modules if module for item in vars(module).values() if isinstance(item, type)]
        return tuple(item for item in items if is_record(item) or (issubclass(item, Enum) and len(item)))

    @property
    def is_source(self) -> bool:
        return issubclass(self.kind, Source)

    def create(self, values: Mapping[str, Any]) -> Node:
        """A node with these parameters, not yet open. Raises `ValueError` if they are wrong."""
        node = self.kind()
        for name, value in self.params.model_validate(values):
            setattr(node, name, value)
        node.check()
        return node


def spec_of(kind: type[Node]) -> Spec:
    try:
        return _read(kind)  # type: ignore[arg-type]
    except (NameError, TypeError, pydantic.PydanticUserError) as error:
        reason = str(error).partition("\n")[0].partition(". ")[0]
        raise Refused(f"the annotations of {kind.__name__} cannot be used: {reason}.") from error


@cache
def _read(kind: type[Node]) -> Spec:
    params = _parameters(kind)
    handles_control = kind.on_control is not Node.on_control
    control = next(iter(_arguments(kind.on_control).values()), Any) if handles_control else None
    if issubclass(kind, Source):
        if kind.produce is Source.produce:
            raise Refused(f"{kind.__name__} has no produce method. Add one that yields frames.")
        return Spec(kind, params, {}, {ONLY_OUTPUT: Frame}, None, control, inspect.isasyncgenfunction(kind.produce))
    process = getattr(kind, "process", None)
    if process is None or not (arguments := _arguments(process)):
        raise Refused(f"{kind.__name__} has no inputs. Give it a method such as process(self, frame: Frame).")
    defaults = inspect.signature(process).parameters
    inputs = {
        name: Port(hint, NoneType in alternatives(hint) or defaults[name].default is None)
        for name, hint in arguments.items()
    }
    rest = [inputs.pop(name).type for name in arguments if defaults[name].kind is inspect.Parameter.VAR_KEYWORD]
    returned = get_type_hints(process).get("return", Any)
    kinds = present(returned)
    bundle = kinds[0] if len(kinds) == 1 and is_named_tuple(kinds[0]) else None
    outputs = get_type_hints(bundle) if bundle else {ONLY_OUTPUT: returned} if kinds else {}
    return Spec(
        kind,
        params,
        inputs,
        outputs,
        bundle,
        control,
        inspect.iscoroutinefunction(process),
        Port(rest[0], True) if rest else None,
    )


def _arguments(method: Any) -> dict[str, Any]:
    hints = get_type_hints(method)
    return {name: hints.get(name, Any) for name in list(inspect.signature(method).parameters)[1:]}


def _parameters(kind: type[Node]) -> type[pydantic.BaseModel]:
    fields: dict[str, Any] = {}
    for name, hint in get_type_hints(kind, include_extras=True).items():
        if name.startswith("_") or name == "context" or ClassVar in (hint, get_origin(hint)):
            continue
        if name in _RESERVED:
            raise Refused(f"{kind.__name__} has a parameter '{name}', a name that Node uses. Rename it.")
        fields[name] = (hint, getattr(kind, name, ...))
    return pydantic.create_model(kind.__name__, __config__=_PARAMS, **fields)

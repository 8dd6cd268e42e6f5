"""What a node class declares: its parameters and ports."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from types import NoneType
from typing import Any, NamedTuple, get_type_hints

import pydantic

from engine.contract.hooks import flags_of
from engine.contract.params import BadParameter, coerced, explain, is_tunable, is_uri, needs_filling, parameter_hints
from engine.frame import Frame
from engine.kit.annotations import alternatives, fits, is_named_tuple, is_record, non_null, type_name
from engine.kit.errors import Refused, choose, describe
from engine.kit.variables import check_variables, fill, has_variables

ONLY_OUTPUT = "out"
_BASE_MODULE = "engine.node"
"""The module of `Node` and `Source`, which lies above this one and so cannot be imported here."""
_PARAMS = pydantic.ConfigDict(
    extra="forbid", allow_inf_nan=False, protected_namespaces=(), arbitrary_types_allowed=True
)


class Port(NamedTuple):
    type: Any
    optional: bool


class TuningFlags(NamedTuple):
    read_at_start: tuple[str, ...] = ()
    """The parameters that only `open` reads. A change to one during the run is refused."""


@dataclass(frozen=True)
class Spec:
    """What a node class declares, read once from its annotations. `kind` is the class."""

    kind: Any
    params: type[pydantic.BaseModel]
    control: Any
    """The type of the control messages that it takes; `None` if it takes none."""
    is_async: bool
    inputs: Mapping[str, Port]
    outputs: Mapping[str, Any]
    bundle: type | None = None
    """The `NamedTuple` that holds the outputs, if there are several."""
    any_input: Port | None = None
    """If `process` takes `**inputs`: the port that every other name stands for."""

    def port(self, name: str) -> Port:
        port = self.inputs.get(name, self.any_input)
        assert port
        return port

    def annotation(self, param: str) -> Any:
        return self.params.model_fields[param].rebuild_annotation()

    @property
    def is_source(self) -> bool:
        return not (self.inputs or self.any_input)

    @property
    def input_param(self) -> str | None:
        """The parameter of a source that `-i` sets."""
        names = [name for name in self.params.model_fields if name == "uri" or is_uri(self.annotation(name))]
        return min(names, key=lambda name: name != "uri", default=None) if self.is_source else None

    @cached_property
    def tunables(self) -> list[str]:
        """The parameters that may be changed while the node runs."""
        fixed = flags_of(self.kind, TuningFlags).read_at_start
        return [name for name in self.params.model_fields if name not in fixed and is_tunable(self.annotation(name))]

    @cached_property
    def known(self) -> tuple[type, ...]:
        """The message classes that the node's modules import. A port of an open type decodes messages into these."""
        modules = [sys.modules.get(base.__module__) for base in self.kind.__mro__ if base.__module__ != _BASE_MODULE]
        items = [item for module in modules if module for item in vars(module).values() if isinstance(item, type)]
        return tuple(item for item in items if is_record(item) or (issubclass(item, Enum) and len(item)))

    @cached_property
    def _defaults_with_variables(self) -> dict[str, Any]:
        fields = self.params.model_fields
        return {name: field.default for name, field in fields.items() if has_variables(field.default)}

    def create(self, values: Mapping[str, Any]) -> Any:
        """A node for the engine to run, not yet open."""
        node = self.kind.__new__(self.kind)
        # A user's own `__init__` takes no parameters, so they are set after it has run.
        node._is_run_by_engine = True
        node.__init__()
        self.configure(node, values)
        return node

    def configure(self, node: Any, values: Mapping[str, Any]) -> None:
        """Validate the values, set them on the node and call its `check`. Raises `Refused` if they are wrong.

        A `${NAME}` that is not set stays as it is, since the node may be meant for another machine. Call
        `require_variables` before opening the node.
        """
        title = self.kind.__name__
        given = {choose(name, self.params.model_fields, "parameter", title): value for name, value in values.items()}
        written = self.with_variables(given)
        try:
            for name, value in self.validated(given):
                setattr(node, name, value)
            node.check()
        except Exception as error:
            self.require_variables(given)  # An unset variable is the likelier cause.
            # The error may quote a secret, so it must not show in a traceback as this one's cause.
            if isinstance(error, pydantic.ValidationError):
                raise BadParameter(title, *explain(error, written)) from None
            reason = str(error) if isinstance(error, ValueError) else describe(error)
            raise BadParameter(title, "", reason) from None
        node._written = {name: (value, getattr(node, name)) for name, value in written.items()}

    def validated(self, values: Mapping[str, Any]) -> pydantic.BaseModel:
        """All parameters as the node gets them. Those that `with_variables` returns may hold secrets, so never show
        them.
        """
        filled = {**values, **fill(self.with_variables(values))}
        return self.params(**{name: coerced(value, self.annotation(name)) for name, value in filled.items()})

    def with_variables(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The given values and the defaults that hold a `${NAME}`."""
        candidates = {**self._defaults_with_variables, **values}
        return {name: value for name, value in candidates.items() if needs_filling(value, self.annotation(name))}

    def require_variables(self, values: Mapping[str, Any]) -> None:
        """Raises `Refused` unless this process's environment has every variable in the values."""
        for name, value in self.with_variables(values).items():
            try:
                check_variables(value)
            except ValueError as error:
                raise BadParameter(self.kind.__name__, name, str(error)) from None

    def written_in(self, node: Any) -> dict[str, Any]:
        """The original text of the node's parameters that hold a `${NAME}`, except those that were assigned
        to since.
        """
        pairs = vars(node).get("_written", {})
        return {name: written for name, (written, filled) in pairs.items() if getattr(node, name) is filled}

    def refill(self, node: Any) -> None:
        """Fill in the node's variables again from the current environment. Raises `Refused` if one is not set."""
        if written := self.written_in(node):
            values = {name: getattr(node, name) for name in self.params.model_fields} | written
            self.require_variables(values)
            self.configure(node, values)

    def tuned(self, values: Mapping[str, Any], changes: Mapping[str, Any]) -> Any:
        """As `create`, with changes applied. Raises `Refused` for a change that a running node cannot take."""
        if fixed := [name for name in changes if name not in self.tunables]:
            raise Refused(f"'{str(fixed[0])[:80]}' cannot be changed while the pipeline runs.")
        return self.create({**values, **changes})

    def accepts(self, kind: type) -> bool:
        """Whether it takes control messages of this class."""
        names = [getattr(each, "__name__", "") for each in non_null(self.control)]
        return self.control is not None and (fits(kind, self.control) or kind.__name__ in names)

    def check_control(self, message: object) -> None:
        if not self.accepts(type(message)):
            takes = "no control messages" if self.control is None else type_name(self.control)
            raise Refused(f"{self.kind.__name__} takes {takes}, and was sent a {type(message).__name__}.")

    def values_of(self, node: Any) -> dict[str, Any]:
        """The node's parameters that differ from their defaults, with their variables as they were written."""
        values = {name: getattr(node, name) for name in self.params.model_fields} | self.written_in(node)
        return self.params.model_construct(**values).model_dump(exclude_defaults=True, warnings=False)


def _spec_of(kind: Any) -> Spec:
    try:
        return _read(kind)
    except (NameError, TypeError, pydantic.PydanticUserError) as error:
        reason = str(error).partition("\n")[0].partition(". ")[0]
        raise Refused(f"the annotations of {kind.__name__} cannot be used: {reason}.") from error


spec_of: Callable[[Any], Spec] = cache(_spec_of)


def defines(kind: Any, method: str) -> bool:
    """Whether the class overrides this method of `Node` or `Source`."""
    return getattr(getattr(kind, method, None), "__module__", _BASE_MODULE) != _BASE_MODULE


def _read(kind: Any) -> Spec:
    params = _parameters(kind)
    control = next(iter(_arguments(kind.on_control).values()), Any) if defines(kind, "on_control") else None
    if kind._is_source:
        if not defines(kind, "produce"):
            raise Refused(f"{kind.__name__} has no produce method. Add one that yields frames.")
        return Spec(kind, params, control, inspect.isasyncgenfunction(kind.produce), {}, {ONLY_OUTPUT: Frame})
    process = kind.process
    arguments = _arguments(process) if defines(kind, "process") else {}
    if not arguments:
        raise Refused(f"{kind.__name__} has no inputs. Give it a method such as process(self, frame: Frame).")
    defaults = inspect.signature(process).parameters
    inputs = {
        name: Port(hint, NoneType in alternatives(hint) or defaults[name].default is None)
        for name, hint in arguments.items()
    }
    rest = [inputs.pop(name).type for name in arguments if defaults[name].kind is inspect.Parameter.VAR_KEYWORD]
    returned = get_type_hints(process).get("return", Any)
    kinds = non_null(returned)
    bundle = kinds[0] if len(kinds) == 1 and is_named_tuple(kinds[0]) else None
    outputs = get_type_hints(bundle) if bundle else {ONLY_OUTPUT: returned} if kinds else {}
    any_input = Port(rest[0], True) if rest else None
    return Spec(kind, params, control, inspect.iscoroutinefunction(process), inputs, outputs, bundle, any_input)


def _arguments(method: Any) -> dict[str, Any]:
    hints = get_type_hints(method)
    return {name: hints.get(name, Any) for name in list(inspect.signature(method).parameters)[1:]}


def _parameters(kind: Any) -> type[pydantic.BaseModel]:
    reserved = {name for base in kind.__mro__ if base.__module__ == _BASE_MODULE for name in vars(base)}
    fields: dict[str, Any] = {}
    for name, hint in parameter_hints(kind).items():
        if name in reserved:
            raise Refused(f"{kind.__name__} has a parameter '{name}', a name that Node uses. Rename it.")
        fields[name] = (hint, getattr(kind, name, ...))
    return pydantic.create_model(kind.__name__, __config__=_PARAMS, **fields)

"""Print the stub that shows the nodes to editors and type checkers: python -m tools.stubs > nodes/__init__.pyi

A node's annotations give the types that its parameters have once they are checked. A caller may pass more, such as a
list for a tuple or text for a path, so the stub declares those wider types. It also names each call's inputs.
"""

import inspect
from importlib.metadata import entry_points
from pathlib import Path
from types import NoneType
from typing import Any, Literal, get_args, get_origin, get_type_hints

import pydantic

from engine import Frame
from engine.contract.params import is_uri
from engine.contract.spec import Spec, spec_of
from engine.kit.annotations import alternatives

HEADER = """\
# For editors and type checkers. `make docs` writes this file from the nodes' annotations.
# fmt: off
# mypy: disable-error-code="override"
# pyright: reportIncompatibleMethodOverride=false
import pathlib
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

import engine
"""


class Stub:
    def __init__(self) -> None:
        self._modules: set[str] = set()

    def text(self) -> str:
        points = [point for point in entry_points(group="engine.nodes") if point.module.startswith("nodes.")]
        classes = [self._class(point.load()) for point in sorted(points, key=lambda point: point.attr)]
        return "\n".join([HEADER + "".join(sorted(map(_import_line, self._modules))), *classes])

    def _class(self, kind: type) -> str:
        spec = spec_of(kind)
        lines = [f"class {kind.__name__}({self._name(kind)}):", f'    """{inspect.getdoc(kind).splitlines()[0]}"""']
        parameters = [
            f"{name}: {self._parameter(spec.annotation(name))}{'' if field.is_required() else ' = ...'}"
            for name, field in spec.params.model_fields.items()
        ]
        lines += _method("__init__", ["*", *parameters] if parameters else [], "None")
        if not spec.is_source:
            lines += _method(
                "__call__", self._inputs(spec), self._type(get_type_hints(kind.process).get("return", Any))
            )
        return "\n".join(lines) + "\n"

    def _inputs(self, spec: Spec) -> list[str]:
        inputs = []
        ports = list(spec.inputs.items())
        for index, (name, port) in enumerate(ports):
            has_default = all(later.optional for _, later in ports[index:])
            inputs.append(f"{name}: {self._input(port.type)}{' = ...' if has_default else ''}")
        inputs += ["*", "time: float = ...", "size: tuple[int, int] = ..."]
        return [*inputs, f"**inputs: {self._input(spec.any_input.type)}"] if spec.any_input else inputs

    def _input(self, annotation: Any) -> str:
        """A required input may be `None` too, as another node's result may be. The node is then skipped."""
        words = []
        for kind in alternatives(annotation):
            if any(hasattr(item, "sequence_from") for part in get_args(kind) for item in alternatives(part)):
                return "Any"
            is_sequence = get_origin(kind) in (tuple, list)
            words.append(f"Sequence[{self._type(get_args(kind)[0])}]" if is_sequence else self._type(kind))
            words += ["np.ndarray"] if kind is Frame else []
        return _union([*words, "None"])

    def _parameter(self, annotation: Any) -> str:
        if is_uri(annotation):
            return "str | int | pathlib.Path"
        words = []
        for kind in alternatives(annotation):
            items = (self._parameter(item) for item in get_args(kind) if item is not ...)
            if get_origin(kind) in (tuple, list):
                words.append(f"Sequence[{_union(list(items))}]")
            elif get_origin(kind) is dict:
                words.append(f"Mapping[{', '.join(items)}]")
            elif kind is Path:
                words.append("str | pathlib.Path")
            elif isinstance(kind, type) and issubclass(kind, pydantic.BaseModel):
                words.append("Mapping[str, Any]")
            else:
                words.append(self._type(kind))
        return _union(words)

    def _type(self, annotation: Any) -> str:
        words = []
        for kind in alternatives(annotation):
            if get_origin(kind) is Literal:
                words.append(f"Literal[{', '.join(map(repr, get_args(kind)))}]".replace("'", '"'))
            elif get_origin(kind):
                items = ("..." if item is ... else self._type(item) for item in get_args(kind))
                words.append(f"{get_origin(kind).__name__}[{', '.join(items)}]")
            else:
                words.append(self._name(kind))
        return _union(words)

    def _name(self, kind: Any) -> str:
        if kind is NoneType:
            return "None"
        if kind.__module__.startswith("engine."):
            return f"engine.{kind.__name__}"
        if not kind.__module__.startswith("nodes."):
            return str(kind.__name__)
        self._modules.add(kind.__module__)
        return f"{_alias(kind.__module__)}.{kind.__name__}"


def _alias(module: str) -> str:
    """Such as `_track` for `nodes.track.node`."""
    return "_" + module.removesuffix(".node").rpartition(".")[2]


def _import_line(module: str) -> str:
    package, _, name = module.rpartition(".")
    return f"from {package} import {name} as {_alias(module)}\n"


def _union(words: list[str]) -> str:
    unique = dict.fromkeys(words)
    return " | ".join(sorted(unique, key=lambda word: word == "None"))


def _method(name: str, arguments: list[str], returned: str) -> list[str]:
    return [
        f"    def {name}(",
        *(f"        {argument}," for argument in ["self", *arguments]),
        f"    ) -> {returned}: ...",
    ]


if __name__ == "__main__":
    print(Stub().text(), end="")

"""The node reference, made from the node classes themselves."""

import ast
import inspect
import itertools
import json
import textwrap
from dataclasses import dataclass

import pydantic_core
from pydantic.fields import FieldInfo

from engine.graph.spec import Spec
from engine.graph.types import type_name
from engine.node import Node, Source

_BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    default: str
    help: str


def about(spec: Spec) -> str:
    return inspect.cleandoc(spec.kind.__doc__ or "")


def ports(spec: Spec) -> tuple[list[str], list[str]]:
    """`name: type` of each input, and of each output."""
    inputs = [f"{name}: {type_name(port.type)}" for name, port in spec.inputs.items()]
    inputs += [f"any name: {type_name(spec.any_input.type)}"] if spec.any_input else []
    return inputs, [
        f"{name}: {type_name(kind)}" if spec.bundle else type_name(kind) for name, kind in spec.outputs.items()
    ]


def parameters(spec: Spec) -> list[Parameter]:
    helps = _helps(spec.kind)
    return [
        Parameter(name, _type(info), _default(info), info.description or helps.get(name, ""))
        for name, info in spec.params.model_fields.items()
    ]


def markdown(specs: dict[str, Spec]) -> str:
    lines = ["# Node reference", "", "Generated from the node classes by `engine nodes --markdown`."]
    for name, spec in specs.items():
        lines += ["", f"## {name}", "", about(spec), ""]
        for title, group in zip(("Inputs", "Outputs"), ports(spec), strict=True):
            lines += [f"- {title}: {', '.join(f'`{port}`' for port in group)}"] if group else []
        if rows := parameters(spec):
            lines += ["", "| Parameter | Type | Default | Meaning |", "|---|---|---|---|"]
            cells = [(f"`{row.name}`", f"`{row.type}`", f"`{row.default}`", row.help) for row in rows]
            lines += [f"| {' | '.join(row)} |" for row in ([cell.replace("|", "\\|") for cell in row] for row in cells)]
    return "\n".join(lines)


def _type(info: FieldInfo) -> str:
    bounds = [
        f"{sign} {getattr(mark, key)}" for mark in info.metadata for key, sign in _BOUNDS.items() if hasattr(mark, key)
    ]
    return ", ".join([type_name(info.annotation), *bounds])


def _default(info: FieldInfo) -> str:
    if info.is_required():
        return "required"
    return json.dumps(pydantic_core.to_jsonable_python(info.get_default(call_default_factory=True)))


def _helps(kind: type[Node]) -> dict[str, str]:
    helps = {}
    for base in reversed(kind.__mro__):
        if issubclass(base, Node) and base not in (Node, Source):
            body = ast.parse(textwrap.dedent(inspect.getsource(base))).body[0].body  # type: ignore[attr-defined]
            for first, second in itertools.pairwise(body):
                match first, second:
                    case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                        helps[name] = " ".join(text.split())
    return helps

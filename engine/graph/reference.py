"""The node reference, made from the node classes themselves."""

import ast
import contextlib
import inspect
import itertools
import json
import textwrap
from collections.abc import Iterable
from typing import NamedTuple, get_args

import pydantic_core
from pydantic.fields import FieldInfo

from engine.contract.spec import Port, Spec
from engine.kit.annotations import is_record, non_null, type_name, written_fields
from engine.node import Node, Source

_BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


class Parameter(NamedTuple):
    name: str
    type: str
    default: str
    help: str


def about(spec: Spec) -> str:
    return inspect.cleandoc(spec.kind.__doc__ or "")


def ports(spec: Spec) -> dict[str, list[str]]:
    """The inputs, outputs and accepted controls, as `name: type` under each of those titles."""
    inputs = [f"{name}: {type_name(port.type)}" for name, port in spec.inputs.items()]
    inputs += [f"any name: {type_name(spec.any_input.type)}"] if spec.any_input else []
    outputs = [f"{name}: {type_name(kind)}" if spec.bundle else type_name(kind) for name, kind in spec.outputs.items()]
    return {"Inputs": inputs, "Outputs": outputs, "Controls": [type_name(spec.control)] if spec.control else []}


def parameters(spec: Spec) -> list[Parameter]:
    helps = {}
    with contextlib.suppress(OSError, TypeError):  # a class without its source text
        helps = _helps(spec.kind)
    return [
        Parameter(name, _type(info), _default(info), info.description or helps.get(name, ""))
        for name, info in spec.params.model_fields.items()
    ]


def messages(specs: Iterable[Spec]) -> dict[str, str]:
    """The fields of each record that these nodes take or give, and of the records inside those, by its name."""
    waiting = [kind for spec in specs for kind in (*spec.inputs.values(), *spec.outputs.values(), spec.control)]
    waiting = [kind.type if isinstance(kind, Port) else kind for kind in waiting]
    found = {}
    while waiting:
        for kind in non_null(waiting.pop()):
            if not is_record(kind):
                waiting += get_args(kind)
            elif kind.__name__ not in found:
                fields = written_fields(kind)
                found[kind.__name__] = ", ".join(f"{name}: {type_name(hint)}" for name, hint in fields.items())
                waiting += fields.values()
    return dict(sorted(found.items()))


def markdown(specs: dict[str, Spec]) -> str:
    lines = ["# Node reference", "", "Generated from the node classes by `engine nodes --markdown`."]
    for name, spec in specs.items():
        lines += ["", f"## {name}", "", about(spec), ""]
        for title, group in ports(spec).items():
            lines += [f"- {title}: {', '.join(f'`{port}`' for port in group)}"] if group else []
        if rows := [(f"`{row.name}`", f"`{row.type}`", f"`{row.default}`", row.help) for row in parameters(spec)]:
            lines += ["", *_table(("Parameter", "Type", "Default", "Meaning"), rows)]
    fields = [(f"`{name}`", f"`{listed}`") for name, listed in messages(specs.values()).items()]
    return "\n".join([*lines, "", "## Messages", "", *_table(("Message", "Fields"), fields)])


def _table(titles: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> list[str]:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (titles, *rows)]
    return [lines[0], "|---" * len(titles) + "|", *lines[1:]]


def _type(info: FieldInfo) -> str:
    marks = itertools.product(info.metadata, _BOUNDS.items())
    bounds = [f"{sign} {getattr(mark, key)}" for mark, (key, sign) in marks if hasattr(mark, key)]
    return ", ".join([type_name(info.annotation), *bounds])


def _default(info: FieldInfo) -> str:
    if info.is_required():
        return "required"
    return json.dumps(pydantic_core.to_jsonable_python(info.get_default(call_default_factory=True), fallback=repr))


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

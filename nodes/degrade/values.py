"""A setting's value in a recipe: a constant, a formula in the scale, a range or a choice."""

import ast
import math
import operator
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from typing import Any

from engine.kit.errors import Refused, choose, folded
from engine.kit.yaml import Document, KeyPath

_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


@dataclass(frozen=True)
class Item:
    """A value of a recipe, and where it stands."""

    value: Any
    key: KeyPath
    document: Document

    @property
    def place(self) -> str:
        return self.document.place(self.key).text

    def error(self, message: str) -> Refused:
        return self.document.error(self.key, message)

    def inside(self, key: str | int) -> "Item":
        return Item(self.value[key], (*self.key, key), self.document)


@dataclass(frozen=True)
class Setting:
    """What a setting accepts: one of `words`, or else a `kind` between `low` and `high`."""

    default: Any = None
    low: float = 0
    high: float = 1
    kind: type = float
    words: tuple[str, ...] = ()


@dataclass(frozen=True)
class Value:
    name: str
    setting: Setting
    place: str
    form: str  # constant, range, log or choice
    parts: tuple[Any, ...]
    weights: tuple[float, ...] = ()

    def draw(self, random: Random, s: float) -> Any:
        if self.form == "choice":
            return random.choices(self.parts, self.weights)[0].draw(random, s)
        if self.setting.words or self.setting.kind is bool:
            return self.parts[0]
        low, high = self.bounds(s)
        if self.form == "constant":
            return self.setting.kind(low)
        if self.form == "log":
            value = low * (high / low) ** random.random()
            return round(value) if self.setting.kind is int else value
        if self.setting.kind is int:
            stride = 2 if self.name == "size" else 1
            return int(low) + stride * int(random.random() * ((high - low) // stride + 1))
        return random.uniform(low, high)

    def bounds(self, s: float) -> tuple[float, float]:
        setting = self.setting
        ends = []
        for part in self.parts:
            try:
                end = _formula(part, s) if isinstance(part, str) else float(part)
            except (SyntaxError, ValueError, TypeError, ArithmeticError) as error:
                raise self._error(f"must be a number or a formula such as 0.2 * s, not {str(part)[:40]!r}") from error
            if not setting.low <= end <= setting.high:
                raise self._error(f"must be from {setting.low:g} to {setting.high:g}, not {end:g}")
            if setting.kind is int and (end % 1 or (self.name == "size" and end % 2 == 0)):
                raise self._error(f"must be {'an odd' if self.name == 'size' else 'a whole'} number, not {end:g}")
            ends.append(end)
        if ends[0] > ends[-1]:
            raise self._error(f"runs backwards, from {ends[0]:g} to {ends[-1]:g}")
        if self.form == "log" and ends[0] <= 0:
            raise self._error("needs a log range above 0")
        return ends[0], ends[-1]

    def _error(self, message: str) -> ValueError:
        return ValueError(f"{self.place}: '{self.name}' {message}.")


def word(item: Item, text: object, valid: Collection[str], what: str) -> str:
    return choose({"gray": "grey", "color": "colour"}.get(folded(text), text), valid, what, item.place)


def mapping(item: Item, valid: Collection[str], what: str) -> dict[str, Item]:
    if item.value is None:
        return {}
    if not isinstance(item.value, dict):
        raise item.error(f"expected 'name: value' pairs, not {str(item.value)[:40]!r}.")
    result: dict[str, Item] = {}
    for key in item.value:
        inner = item.inside(key)
        name = word(inner, key, valid, what)
        if name in result:
            raise inner.error(f"'{name}' is given twice. Remove one.")
        result[name] = inner
    return result


def parse_value(item: Item, name: str, setting: Setting) -> Value:
    form = "range"
    if isinstance(item.value, dict):
        keys = mapping(item, ("choice", "weights", "log"), "key")
        if set(keys) - {"weights"} == {"choice"}:
            options = tuple(parse_value(option, name, setting) for option in sequence(keys["choice"], "choice"))
            weights = [1.0] * len(options)
            if "weights" in keys:
                weights = [constant(one, "weights", Setting(high=1e6)) for one in sequence(keys["weights"], "weights")]
            if len(weights) != len(options) or not any(weights):
                raise item.error(f"'{name}' needs {len(options)} weights, not all 0.")
            return Value(name, setting, item.place, "choice", options, tuple(weights))
        if set(keys) != {"log"}:
            raise item.error(f"'{name}' takes either {{choice: [...], weights: [...]}} or {{log: [low, high]}}.")
        form = "log"
        item = keys["log"]
    if setting.words or setting.kind is bool:
        if isinstance(item.value, list):
            raise item.error(f"'{name}' has no range. To pick one of several, write {{choice: [...]}}.")
        if setting.words:
            return Value(name, setting, item.place, "constant", (word(item, item.value, setting.words, name),))
        truth = word(item, item.value, ("true", "false", "yes", "no", "on", "off"), f"value of {name}")
        return Value(name, setting, item.place, "constant", (truth in ("true", "yes", "on"),))
    parts = item.value
    if form == "range" and not isinstance(parts, list):
        form = "constant"
        parts = [parts]
    elif not isinstance(parts, list) or len(parts) != 2:
        raise item.error(f"a range for '{name}' is [low, high]. To pick one of several, write {{choice: [...]}}.")
    if any(part is None or isinstance(part, bool) for part in parts):
        raise item.error(f"'{name}' needs a number.")
    value = Value(name, setting, item.place, form, tuple(parts))
    value.bounds(4)  # Finds mistakes now; formulas are checked again at the scale in use.
    return value


def constant(item: Item, name: str, setting: Setting) -> Any:
    value = parse_value(item, name, setting)
    if value.form != "constant" or (setting.kind is not bool and value.bounds(2) != value.bounds(4)):
        raise item.error(f"'{name}' takes one fixed value.")
    return value.draw(Random(0), 4)


def sequence(item: Item, name: str) -> list[Item]:
    if not isinstance(item.value, list) or not item.value:
        raise item.error(f"'{name}' must be a list with at least one entry.")
    return [item.inside(place) for place in range(len(item.value))]


@lru_cache(1024)
def _formula(text: str, s: float) -> float:
    def evaluate(node: ast.expr) -> float:
        match node:
            case ast.Constant(value=int() | float() as number):
                return float(number)
            case ast.Name(id="s" | "pi" as name):
                return s if name == "s" else math.pi
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -evaluate(operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](evaluate(left), evaluate(right))
        raise ValueError(text)

    if len(text) > 100:
        raise ValueError(text)
    return evaluate(ast.parse(text.strip().lower(), mode="eval").body)

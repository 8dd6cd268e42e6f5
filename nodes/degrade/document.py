"""Reading a recipe's YAML within limits, and remembering the line of each value."""

import warnings
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scalarbool import ScalarBoolean

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 20_000
_NO_BREAK = "\xa0".encode()


@dataclass(frozen=True)
class Item:
    """A scalar, or a list or dict of items, with the file and line to name in a message."""

    value: Any
    place: str

    def error(self, message: str) -> ValueError:
        return ValueError(f"{self.place}: {message}")

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: item.plain() for key, item in self.value.items()}
        return [item.plain() for item in self.value] if isinstance(self.value, list) else self.value


def parse(content: bytes, name: str) -> Item:
    if len(content) > MAX_BYTES:
        raise ValueError(f"{name}: over 1 MB, too large for a recipe.")
    for number, line in enumerate(content.splitlines(), 1):
        if line.lstrip(b" -").startswith(_NO_BREAK) or b":" + _NO_BREAK in line.partition(b"#")[0]:
            raise ValueError(f"{name}:{number}: a no-break space, as pasted from a web page. Retype it as a space.")
    try:
        with warnings.catch_warnings(action="ignore"):
            _check_limits(content, name)
            return _item(YAML().load(content), name, 1)
    except ReaderError as error:
        raise ValueError(f"{name}: not UTF-8 text, at byte {error.position}. Save it as UTF-8.") from error
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        problem = str(error.problem).partition(" with value")[0].replace("character '\\t'", "a tab")
        raise ValueError(f"{name}:{mark.line + 1}: not valid YAML: {problem}.") from error
    except (YAMLError, ValueError, TypeError, KeyError) as error:
        if str(error).startswith(f"{name}:"):
            raise
        raise ValueError(f"{name}: not valid YAML: {error}") from error


def _check_limits(content: bytes, name: str) -> None:
    """Measures the file as if its aliases were written out, before any is."""
    named: dict[str, tuple[int, int]] = {}
    stack: list[list[Any]] = []  # anchor, count at its start, levels below it
    count = 0
    for event in YAML().parse(content):
        place, levels = f"{name}:{event.start_mark.line + 1}", 0
        if isinstance(event, events.CollectionStartEvent):
            named.pop(event.anchor, None)
            stack.append([event.anchor, count, 0])
            count += 1
        elif isinstance(event, events.CollectionEndEvent):
            anchor, start, below = stack.pop()
            levels = below + 1
            named[anchor] = count - start, levels
        elif isinstance(event, events.ScalarEvent):
            named[event.anchor] = 1 + len(event.value) // 100, 0
            count += named[event.anchor][0]
        elif isinstance(event, events.AliasEvent):
            if event.anchor not in named:
                raise ValueError(f"{place}: no earlier value is named &{event.anchor}.")
            size, levels = named[event.anchor]
            count += size
        if stack:
            stack[-1][2] = max(stack[-1][2], levels)
        if count > MAX_VALUES or len(stack) + levels > MAX_DEPTH:
            excess = f"holds over {MAX_VALUES:,} values" if count > MAX_VALUES else f"nests over {MAX_DEPTH} deep"
            raise ValueError(f"{place}: the recipe {excess}, aliases included. Simplify it.")


def _item(value: Any, name: str, line: int) -> Item:
    place = f"{name}:{line}"
    if isinstance(value, dict | list):
        lines = getattr(getattr(value, "lc", None), "data", None) or {}
        items = {
            str(key): _item(inner, name, lines[key][0] + 1 if key in lines else line)
            for key, inner in (value.items() if isinstance(value, dict) else enumerate(value))
        }
        return Item(items if isinstance(value, dict) else list(items.values()), place)
    if isinstance(value, bool | ScalarBoolean):
        return Item(bool(value), place)
    for kind in (int, float, str):
        if isinstance(value, kind):
            return Item(kind(value), place)
    if hasattr(value, "tag"):
        raise ValueError(f"{place}: the YAML tag {value.tag} is not supported. Write a plain value.")
    return Item(None if value is None else str(value), place)

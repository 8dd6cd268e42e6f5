"""Any message as plain data: dicts, lists, numbers, text and None.

Only structure counts, never a class, because a message from another process arrives as a look-alike.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import Any

import numpy as np

from engine.kit.annotations import is_record, written_fields

PlainRecord = dict[str, Any]


@dataclass(frozen=True)
class Simplifier:
    """Converts messages to plain data, rounding to `decimals` and summarising arrays of more than `largest_array`
    elements.
    """

    decimals: int
    largest_array: int

    def records(self, message: object) -> list[PlainRecord]:
        """The message's rows: one for each of a sequence of records, or else one."""
        value = self.plain(message)
        if isinstance(value, dict):
            return [value]
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            return value
        return [{"value": value}]

    def plain(self, value: Any) -> Any:
        kind: type = type(value)
        if kind is float:
            return self._rounded(value)
        if value is None or kind in (int, str, bool):
            return value
        if isinstance(value, Enum):
            return self.plain(value.value)
        names = _field_names(kind)
        if names is not None:
            return {name: self.plain(getattr(value, name)) for name in names}
        if isinstance(value, tuple | list):
            return [self.plain(item) for item in value]
        if isinstance(value, Mapping):
            return {str(key.value if isinstance(key, Enum) else key): self.plain(item) for key, item in value.items()}
        if isinstance(value, float | np.floating):
            return self._rounded(float(value))
        if isinstance(value, np.ndarray | np.generic):
            if value.ndim and value.size > self.largest_array:
                return f"{value.dtype}[{'x'.join(map(str, value.shape))}]"
            return self.plain(value.tolist())
        if isinstance(value, set | frozenset):
            return sorted(map(self.plain, value), key=repr)
        if isinstance(value, bytes | bytearray):
            return f"bytes[{len(value)}]"
        return str(value)

    def _rounded(self, number: float) -> float | None:
        if not math.isfinite(number):
            return None
        # Small numbers keep their significant digits instead of turning into 0.
        return round(number, self.decimals) if abs(number) >= 0.1 else float(f"{number + 0.0:.{self.decimals}g}")


class Exact(Simplifier):
    """Keeps every digit, and bytes and large arrays whole."""

    def plain(self, value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.size > self.largest_array:
            if value.dtype.hasobject:
                return self.plain(value.tolist())
            return {"dtype": value.dtype.str, "shape": value.shape, "data": value.tobytes()}
        return value if type(value) in (float, bytes) else super().plain(value)


@lru_cache(256)
def _field_names(kind: Any) -> tuple[str, ...] | None:
    return tuple(written_fields(kind)) if is_record(kind) else None

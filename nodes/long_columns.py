"""The columns of a long table of plain numbers. NumPy parses them, and their cells become text only when asked for."""

import functools
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

_PLAIN = re.compile(r"[0-9.eE+\-\t;,| \r\n]+")


class LongColumn(Sequence[str]):
    """The cells of `head`, followed by one column of the lines of `rest`, whose numbers are `values`."""

    def __init__(self, head: Sequence[str], rest: str, separator: str | None, column: int, values: np.ndarray) -> None:
        self.head = tuple(head)
        self.values = values
        self._rest = rest
        self._separator = separator
        self._column = column

    def __len__(self) -> int:
        return len(self.head) + len(self.values)

    def __getitem__(self, index: Any) -> Any:
        end = index.stop if isinstance(index, slice) else index
        is_in_head = end is not None and 0 <= end < len(self.head)
        return self.head[index] if is_in_head else (self.head + self._rest_cells)[index]

    def __iter__(self) -> Iterator[str]:
        yield from self.head
        yield from self._rest_cells

    @functools.cached_property
    def _rest_cells(self) -> tuple[str, ...]:
        return tuple(line.split(self._separator)[self._column].strip() for line in self._rest.splitlines())


def continued(heads: Sequence[Sequence[str]], rest: str, separator: str) -> list[LongColumn] | None:
    """The columns with the lines of `rest` added, or `None` unless each is a full row of finite, plain numbers."""
    rest = rest.rstrip()
    if not _PLAIN.fullmatch(rest) or any("," in cell for cells in heads for cell in cells):
        return None
    delimiter = None if separator == " " else separator
    try:
        values = np.loadtxt(io.StringIO(rest), delimiter=delimiter, ndmin=2)
    except ValueError:
        return None
    if values.shape != (rest.count("\n") + 1, len(heads)) or not np.isfinite(values).all():
        return None
    return [LongColumn(head, rest, delimiter, column, values[:, column]) for column, head in enumerate(heads)]

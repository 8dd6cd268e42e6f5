"""Figures as Markdown."""

from collections.abc import Iterable, Sequence
from statistics import median


def number(value: float) -> str:
    """About three significant digits, and never an exponent."""
    return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"


def spread(samples: Sequence[float]) -> str:
    middle = number(median(samples))
    return f"{middle} ({number(min(samples))} to {number(max(samples))})" if len(samples) > 1 else middle


def table(head: Sequence[str], rows: Iterable[Sequence[str | Sequence[float]]]) -> str:
    """A cell is text, or the samples of one figure."""
    cells = [[cell if isinstance(cell, str) else spread(cell) for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in [head, ["---"] * len(head), *cells])

"""A degradation for video: one draw, whose strengths may wander slowly so that nothing flickers."""

from collections import Counter
from functools import lru_cache
from typing import Any

import numpy as np

from nodes.degrade.draw import Step, draw
from nodes.degrade.recipe import Recipe

_STRENGTHS = ("sigma", "gain", "quality", "cutoff")


class Drift:
    """The steps, their order and their methods are the first draw's. Later draws lend only their strengths."""

    def __init__(self, recipe: Recipe, scale: int, seed: int) -> None:
        self._draw = lru_cache(2)(lambda number: _by_role(draw(recipe, scale, seed + number)))
        self._first = self._draw(0)

    def record(self, phase: float) -> list[Step]:
        """At a whole `phase` the strengths are that draw's, and between two they ease from one to the other."""
        number = int(phase)
        share = phase % 1
        before = self._draw(number)
        after = self._draw(number + 1)
        eased = share**2 * (3 - 2 * share)
        return [
            step
            | {
                name: _between(step[name], before.get(role, step).get(name), after.get(role, step).get(name), eased)
                for name in _STRENGTHS
                if step.get(name) is not None
            }
            for role, step in self._first.items()
        ]


def _by_role(record: list[Step]) -> dict[tuple[Any, ...], Step]:
    """Each step under its kind and its rank among those of that kind."""
    seen: Counter[tuple[Any, ...]] = Counter()
    roles = {}
    for step in record:
        kind = step["step"], step.get("kind"), step.get("stride")
        seen[kind] += 1
        roles[*kind, seen[kind]] = step
    return roles


def _between(first: Any, before: Any, after: Any, share: float) -> Any:
    start, end = (np.asarray(first if value is None else value, float) for value in (before, after))
    value = (start + share * (end - start)).tolist()
    return round(value) if type(first) is int else value

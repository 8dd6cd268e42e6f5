"""What may be given as a seed."""

import operator
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, SupportsIndex

import numpy as np

Seed = SupportsIndex | Sequence[int] | np.random.Generator | np.random.SeedSequence | None
"""An integer of any library, or whatever NumPy's `default_rng` takes."""


def as_integer(seed: Seed) -> int:
    """An integer stands for itself, and a generator advances. `None` is new at each call, in forked processes too."""
    given: Any = seed
    with suppress(TypeError):
        return operator.index(given) % 2**128
    try:
        return int(np.random.default_rng(given).integers(2**63))
    except (TypeError, ValueError):
        raise ValueError(
            f"a seed is an integer, a list of them from 0 up, a NumPy Generator or None, not {repr(seed)[:80]}."
        ) from None

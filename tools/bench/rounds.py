"""Taking measurements in turn, so that a change in the machine's load falls on every side."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

Key = TypeVar("Key")
Result = TypeVar("Result")


def interleave(trials: Mapping[Key, Callable[[], Result]], rounds: int) -> dict[Key, list[Result]]:
    """Each trial's results by round. Every other round runs backwards, so that no trial is always first."""
    results: dict[Key, list[Result]] = {key: [] for key in trials}
    for number in range(rounds):
        for key in list(trials)[:: -1 if number % 2 else 1]:
            results[key].append(trials[key]())
    return results


def ratios(these: Sequence[float], those: Sequence[float]) -> list[float]:
    """Round by round, since measurements of one round met the same load."""
    return [this / that for this, that in zip(these, those, strict=True)]

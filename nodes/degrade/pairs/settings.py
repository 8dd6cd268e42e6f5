"""The choices that decide a data set's bytes."""

import hashlib
from dataclasses import dataclass


@dataclass(frozen=True)
class PairSettings:
    recipe: str
    scale: int = 4
    variants: int = 1
    val: float = 0.0
    seed: int = 0
    kernels: str | None = None
    noise: str | None = None
    every: int = 1
    sharpen: bool = False
    patch: int | None = None
    stride: int | None = None
    classes: bool = False
    cleanup: int | None = None
    """The factor by which each photo is reduced to become HR. `None` is the recipe's, which a run fills in."""

    def __post_init__(self) -> None:
        if not 0 <= self.val < 1:
            raise ValueError(f"--val is a fraction from 0 to below 1, such as 0.1, not {self.val:g}.")
        if self.stride and not self.patch:
            raise ValueError("--stride is the step between patches. Add --patch.")
        for option, size in (("--patch", self.patch), ("--stride", self.stride)):
            if size and size % self.scale:
                raise ValueError(f"{option} {size} is no whole number of LR pixels. Give a multiple of {self.scale}.")

    def seed_for(self, purpose: str, name: str) -> int:
        """By name, so that neither order nor other photos matter. 48 bits survive any JSON reader."""
        return int.from_bytes(hashlib.sha256(f"{self.seed}/{purpose}/{name}".encode()).digest()[:6])

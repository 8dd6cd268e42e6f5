"""Resolving a recipe's random choices into a record, which depends on no image."""

import math
from collections.abc import Iterator
from numbers import Integral
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from nodes.degrade.recipe import Recipe, RecipeEntry, load_recipe
from nodes.degrade.seeds import Seed, as_integer
from nodes.degrade.steps import MAX_SCALE, NOISE_SETTINGS, STEPS

Step = dict[str, Any]


def check_scale(scale: int) -> int:
    if not isinstance(scale, Integral) or not 1 <= scale <= MAX_SCALE:
        raise ValueError(f"the scale must be a whole number from 1 to {MAX_SCALE}, not {scale!r}.")
    return int(scale)


def draw(recipe: Recipe | str | Path, scale: int, seed: Seed) -> list[Step]:
    if not isinstance(recipe, Recipe):
        recipe = load_recipe(recipe)
    scale = check_scale(scale)
    return list(_resolve(recipe.root, recipe, Random(as_integer(seed)), scale, scale))


def _resolve(entry: RecipeEntry, recipe: Recipe, random: Random, scale: int, s: int) -> Iterator[Step]:
    if entry.probability < 1 and random.random() >= entry.probability:
        return
    s = entry.s or s
    if entry.kind in STEPS:
        if step := _step(entry, recipe, random, s):
            yield step
        return
    members = [member for member in entry.members if member.only_at_scale in (None, scale)]
    if entry.kind == "one_of":
        weights = [member.weight for member in members]
        members = random.choices(members, weights) if any(weights) else []
    elif entry.kind == "shuffle":
        ordered = iter([member for member in members if member.ordered])
        members = [next(ordered) if one.ordered else one for one in sorted(members, key=lambda _: random.random())]
    for member in members:
        yield from _resolve(member, recipe, random, scale, s)


def _step(entry: RecipeEntry, recipe: Recipe, random: Random, s: int) -> Step | None:
    step: Step = {"step": entry.kind} | {name: setting.default for name, setting in STEPS[entry.kind].items()}
    step |= {name: value.draw(random, s) for name, value in entry.settings.items()}
    if entry.kind == "blur":
        name = "sigma" if "sigma" in entry.settings else "variance"
        anisotropic = step.pop("anisotropic")
        pair = [step[name], entry.settings[name].draw(random, s) if anisotropic else step[name]]
        step["sigma"] = pair if name == "sigma" else [math.sqrt(variance) for variance in pair]
        del step["variance"]
        if step["angle"] is None:
            step["angle"] = random.uniform(0, math.pi) if anisotropic else 0.0
    elif entry.kind == "kernel":
        kernels = [kernel for kernel in recipe.kernels if kernel.scale in (None, s)]
        if not kernels:
            others = ", ".join(sorted({f"x{kernel.scale}" for kernel in recipe.kernels}))
            raise ValueError(f"{entry.place}: no kernel is for scale {s}; by their names they are for {others}.")
        kernel = random.choices(kernels)[0]
        step |= {"name": kernel.name, "weights": [row[:] for row in kernel.weights]}
    elif entry.kind == "varying_blur":
        step["seed"] = int(random.random() * 2**31)
    elif entry.kind == "resize":
        divisor = step.pop("divisor")
        step["of"] = step["of"] or ("current" if divisor or step["factor"] else "lr")
        step["factor"] = 1 / divisor if divisor else step["factor"] or 1.0
    elif entry.kind == "noise":
        step = {name: step[name] for name in ("step", "kind", *NOISE_SETTINGS[step["kind"]])}
        if step["kind"] == "collected":
            return step | {"patch": random.choices(recipe.patches)[0]} if recipe.patches else None
        if step.get("colour") == "correlated" and "sigma" in step:
            step["mix"] = _colour_mix(random)
    return step


def _colour_mix(random: Random) -> list[list[float]]:
    """The square root of BSRGAN's random covariance between the channels."""
    basis = np.linalg.svd(np.array([[random.random() for _ in range(3)] for _ in range(3)]))[0]
    values, vectors = np.linalg.eigh(np.abs(basis.T @ np.diag([random.random() for _ in range(3)]) @ basis))
    return np.round((vectors * np.sqrt(np.abs(values))) @ vectors.T, 6).tolist()

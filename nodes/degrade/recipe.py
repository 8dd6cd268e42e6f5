"""Loading and checking a recipe."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from engine.kit.yaml import parse_document, read_limited
from nodes.degrade.assets import Kernel, find_patches, load_kernels
from nodes.degrade.steps import MAX_SCALE, NOISE_SETTINGS, STEPS
from nodes.degrade.values import Item, Setting, Value, constant, mapping, parse_value, sequence, word

_FOLDER = Path(__file__).parent / "recipes"
_GROUPS = ("steps", "one_of", "shuffle")
_SCALE = Setting(None, 1, MAX_SCALE, int)
_MODIFIERS = {
    "probability": Setting(),
    "weight": Setting(high=1e6),
    "ordered": Setting(kind=bool),
    "only_at_scale": _SCALE,
    "s": _SCALE,
}


@dataclass(frozen=True)
class RecipeEntry:
    """A step with its settings, or a group with its members."""

    kind: str
    place: str
    settings: dict[str, Value] = field(default_factory=dict)
    members: tuple["RecipeEntry", ...] = ()
    probability: float = 1
    weight: float = 1
    ordered: bool = False
    only_at_scale: int | None = None
    s: int | None = None

    def walk(self) -> Iterator["RecipeEntry"]:
        yield self
        for member in self.members:
            yield from member.walk()


@dataclass(frozen=True)
class Recipe:
    source: Any
    root: RecipeEntry
    kernels: tuple[Kernel, ...] = ()
    patches: tuple[str, ...] = ()
    cleanup: int = 1
    """The factor by which a photo is reduced to become HR, before the steps."""


def shipped_recipes() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


def load_recipe(name_or_path: str | Path, *, kernels: Path | None = None, noise: Path | None = None) -> Recipe:
    """A shipped recipe or a YAML file. `kernels` feeds its kernel steps and `noise` its collected noise."""
    path = Path(name_or_path)
    text = str(name_or_path)
    name = text.strip().lower().replace("-", "_")
    if name in shipped_recipes():
        path = _FOLDER / f"{name}.yaml"
        text = name
    elif not path.suffix and len(path.parts) <= 1 and not path.is_file():
        raise ValueError(f"unknown recipe '{text}'. Give a YAML file or one of: {', '.join(shipped_recipes())}.")
    recipe = _parse(read_limited(path), text)
    root = recipe.root
    user = next((entry for entry in root.walk() if entry.kind == "kernel"), None)
    if user and kernels is None:
        raise ValueError(
            f"{user.place}: this recipe needs kernels. Give a .mat or .npy file, or a folder of them, "
            "as --kernels (kernels= in Python); 'engine degrade kernel' estimates them."
        )
    if kernels is not None:
        if not user:
            raise ValueError(f"{text}: has no 'kernel' step, so the kernels would be ignored. Use realsr, or add one.")
        recipe = replace(recipe, kernels=load_kernels(Path(kernels)))
    if noise is not None:
        if not any("collected" in _kinds(entry.settings.get("kind")) for entry in root.walk()):
            raise ValueError(f"{text}: has no collected noise, so the patches would be ignored. Use realsr, or add it.")
        recipe = replace(recipe, patches=find_patches(Path(noise)))
    return recipe


@lru_cache(32)
def _parse(content: bytes, name: str) -> Recipe:
    parsed = parse_document(content, name)
    document = steps = Item(parsed.data, (), parsed)
    source = parsed.data
    cleanup = 1
    if not isinstance(document.value, list):
        keys = mapping(document, ("description", "cleanup", "steps"), "key")
        if "steps" not in keys:
            raise document.error("a recipe is a list of steps, or has one under 'steps'.")
        steps = keys["steps"]
        if "cleanup" in keys:
            cleanup = constant(keys["cleanup"], "cleanup", _SCALE)
            # A manifest holds the factor among its settings, since an option may replace it.
            source = {key: value for key, value in source.items() if key != "cleanup"}
    root = RecipeEntry("steps", steps.place, members=tuple(map(_entry, sequence(steps, "steps"))))
    return Recipe(source, root, cleanup=cleanup)


def _entry(item: Item, group: str = "steps") -> RecipeEntry:
    if isinstance(item.value, str):
        item = replace(item, value={item.value: None})
    keys = mapping(item, (*STEPS, *_GROUPS, *_MODIFIERS), "step")
    kinds = [key for key in keys if key not in _MODIFIERS]
    if len(kinds) != 1:
        raise item.error(f"each list entry holds one step, not {' and '.join(kinds) or 'none'}. Start each with '- '.")
    kind = kinds[0]
    body = keys[kinds[0]]
    modifiers = {name: constant(keys[name], name, _MODIFIERS[name]) for name in keys if name != kind}
    for name, home in (("weight", "one_of"), ("ordered", "shuffle")):
        if name in modifiers and group != home:
            raise keys[name].error(f"'{name}' has a meaning only in the entries of a '{home}'.")
    if kind in _GROUPS:
        members = tuple(_entry(member, kind) for member in sequence(body, kind))
        if kind == "one_of" and not any(member.weight for member in members):
            raise body.error("the weights of 'one_of' are all 0.")
        return RecipeEntry(kind, item.place, members=members, **modifiers)
    given = mapping(body, STEPS[kind], f"{kind} setting")
    settings = {name: parse_value(value, name, STEPS[kind][name]) for name, value in given.items()}
    if kind == "blur" and ("sigma" in given) == ("variance" in given):
        raise body.error("a blur needs either 'sigma' or 'variance'.")
    if "factor" in given and "divisor" in given:
        raise body.error("a resize takes 'factor' or 'divisor', not both.")
    if kind == "noise":
        noises = _kinds(settings.get("kind")) or ["gaussian"]
        valid = dict.fromkeys(["kind", *(name for noise in noises for name in NOISE_SETTINGS[noise])])
        for name, value in given.items():
            word(value, name, list(valid), f"{noises[0]} noise setting")
    return RecipeEntry(kind, item.place, settings, **modifiers)


def _kinds(value: Value | None) -> list[str]:
    if value is None:
        return []
    return [kind for part in value.parts for kind in _kinds(part)] if value.form == "choice" else [value.parts[0]]

"""Loading a class that a user names as `package.module:Class` or `folder/file.py:Class`."""

import hashlib
import importlib
import importlib.util
import sys
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from engine.kit.errors import Refused, describe, suggest

Base = TypeVar("Base")

is_importing = ContextVar("is_importing", default=False)
"""True while a user's module is imported to find its class. It must not start a run then."""


def file_of(target: str) -> Path | None:
    """The file that a target names, unless it names a module."""
    place = target.rpartition(":")[0]
    return Path(place) if place.lower().endswith(".py") else None


def load_class(target: str, folder: Path, base: type[Base]) -> type[Base]:
    """Import the subclass of `base` that `target` names. Relative files start at `folder`, and a module may lie there
    too.
    """
    place, _, name = target.rpartition(":")
    if not place:
        raise Refused(f"'{target}' names no class. Write ./file.py:Class or package.module:Class.")
    file = file_of(target)
    if file and not (file := folder / file).is_file():
        raise Refused(f"there is no file {file}. Paths start at the pipeline file.")
    # Last, so that a user's module can import its neighbours but never hides an installed one.
    beside = str((file.parent if file else folder).resolve())
    if beside not in sys.path:
        sys.path.append(beside)
    before = is_importing.set(True)
    try:
        module = _load_file(file.resolve()) if file else importlib.import_module(place)
    except Exception as error:
        raise Refused(f"cannot import {place}: {describe(error)}") from error
    finally:
        is_importing.reset(before)
    found = getattr(module, name, None)
    if isinstance(found, type) and issubclass(found, base):
        return found
    own = [key for key, item in vars(module).items() if isinstance(item, type) and base in item.__mro__[1:]]
    hint = f"Derive it from {base.__module__}.{base.__name__}." if found else suggest(name, own)
    raise Refused(f"{place} has no {base.__name__.lower()} '{name}'. {hint}")


@cache
def _load_file(path: Path) -> ModuleType:
    # One module per file, however it is imported, so that its message classes are the same everywhere.
    found = importlib.util.find_spec(path.stem) if path.stem.isidentifier() and path.stem != "__main__" else None
    if found and found.origin and Path(found.origin).resolve() == path:
        return importlib.import_module(path.stem)
    spec = importlib.util.spec_from_file_location(f"user_code_{hashlib.sha256(bytes(path)).hexdigest()[:12]}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module

"""Find a user's own cue class by name."""

import hashlib
import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from nodes.track.cues.cue import Cue


class CueError(ValueError):
    """The name does not lead to a cue."""


def load_cue(name: Path) -> type[Cue]:
    """The class that `folder/file.py:Class` or `package.module:Class` names. A module may also lie in a `folder/`."""
    place, _, wanted = name.name.rpartition(":")
    if not place:
        raise CueError(f"'{name.name}' names no class. Write ./file.py:Class or package.module:Class.")
    folder = name.parent.resolve()
    is_file = place.endswith(".py")
    if is_file and not (folder / place).is_file():
        raise CueError(f"there is no file {folder / place}.")
    # Last, so that a user's module can import its neighbours but never hides an installed one.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        module = _run_file(folder / place) if is_file else importlib.import_module(place)
    except Exception as error:
        raise CueError(f"cannot import {place}: {type(error).__name__}: {error}") from error
    found = getattr(module, wanted, None)
    if not (isinstance(found, type) and issubclass(found, Cue)):
        raise CueError(f"{place} has no cue '{wanted}'. Derive it from nodes.track.cues.cue.Cue.")
    return found


def _run_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"user_cues_{hashlib.sha256(bytes(path)).hexdigest()[:12]}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module

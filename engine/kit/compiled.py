"""Numba, set up the one way that every hot loop here uses it.

Two things in a kernel slow every start. Assigning one array to another compiles for over a second, and array methods
such as `sum` import SciPy even from the cache. A loop, and the built-in `sum`, `min` and `max`, do neither.
"""

import contextlib
import hashlib
import logging
import os
import weakref
from collections.abc import Callable, Iterator
from enum import Enum, EnumType
from numbers import Number
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import is_jitted

from engine.kit import precompile

Function = TypeVar("Function", bound=Callable[..., Any])

_ONCE = "this happens once"
_EVERY_TIME = "set NUMBA_CACHE_DIR to a folder of your own, or this happens at every start"
_MAX_WAIT_SECONDS = 30.0
"""How long to wait for another process that compiles the same kernel. It may have been suspended."""
_kernels: "weakref.WeakSet[Any]" = weakref.WeakSet()


def kernel(function: Function) -> Function:
    """Compile on first call, cached on disk and without the GIL, with exact floating-point arithmetic."""
    return _compiled(function)


def fast_kernel(function: Function) -> Function:
    """As `kernel`, but sums may be reordered so that they vectorise. Repeatable on like machines."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def as_input(array: np.ndarray) -> np.ndarray:
    """A contiguous, read-only view or copy. A kernel is compiled anew for each other kind of array that it meets."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _compiled(function: Function, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(**options)(function)
    # Numba raises if neither the install nor the home is writable. A cache is code, so no shared folder
    # stands in: not the temporary one, nor the working one, where Numba puts `~` for a user with no home.
    with contextlib.suppress(RuntimeError):
        cache = _Cache(function, dispatcher)
        if os.environ.get("NUMBA_CACHE_DIR") or Path(cache.cache_path).is_absolute():
            dispatcher._cache = cache
    _kernels.add(dispatcher)
    return cast(Function, dispatcher)


class _Cache(FunctionCache):
    """Numba's cache, with three changes.

    - Its key covers the constants and kernels that are compiled in from other files. Numba watches only a kernel's own.
    - A miss takes a lock until the kernel is saved, so that another process waits for it instead of compiling it too.
    - A hit does not load the compiler's registries, which takes as long as loading all kernels.
    """

    def __init__(self, function: Callable[..., Any], dispatcher: object) -> None:
        super().__init__(function)
        self._dispatcher = dispatcher
        self._compiling = contextlib.ExitStack()

    def _index_key(self, sig: Any, codegen: Any) -> tuple:
        contents = repr(_compiled_in(self._dispatcher, [], set()))
        return super()._index_key(sig, codegen), hashlib.sha256(contents.encode()).digest()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if found := self._load(sig, target_context):
            return found
        import filelock

        precompile.start_helpers()
        with contextlib.suppress(OSError, NotImplementedError):  # A timeout, or a file system without locks.
            lock = filelock.FileLock(Path(self.cache_path, f"{self._impl.filename_base}.lock"), _MAX_WAIT_SECONDS)
            self._compiling.enter_context(lock)
        if found := self._load(sig, target_context):
            self.release()
        return found

    def save_overload(self, sig: Any, data: Any) -> None:
        # A full disk costs only the next start's time.
        with self._compiling, precompile.saving, contextlib.suppress(OSError):
            super().save_overload(sig, data)

    def release(self) -> None:
        self._compiling.close()

    def _load(self, sig: Any, target_context: Any) -> Any:
        try:
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:  # The cache is cut short, or an earlier version's names a class that no longer exists.
            with contextlib.suppress(OSError):
                self.flush()
            return None


def _compiled_in(value: Any, names: list[str], seen: set[object]) -> object:
    """What Numba freezes of a value, in a form whose `repr` is the same in every process.

    `names` are the globals and attributes that the kernel which uses the value mentions.
    """
    match value:
        case _ if is_jitted(value) and value not in seen:
            seen.add(value)
            function = value.py_func
            codes = list(_nested(function.__code__))
            names = [name for code in codes for name in code.co_names]
            used = (
                [(code.co_code, code.co_consts) for code in codes],
                [function.__globals__.get(name) for name in names],
                function.__defaults__,
                sorted(value.targetoptions.items()),
            )
            return names, _compiled_in(used, names, seen)
        case ModuleType() if value.__name__.partition(".")[0] not in ("numpy", "numba"):
            # Each name is used up, so that modules which import each other end the walk.
            return [_compiled_in(vars(value).get(name), [n for n in names if n != name], seen) for name in names]
        case tuple() | list():
            return getattr(value, "_fields", None), [_compiled_in(part, names, seen) for part in value]
        case set() | frozenset():
            return sorted(map(repr, value))
        case np.ndarray():
            return value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
        case EnumType():
            return repr(value.__members__)
        case type():
            return value.__name__, getattr(value, "_fields", None)
        case Number() | np.generic() | np.dtype() | Enum() | str() | bytes():
            return value
    return None


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _subject_of(function: Any) -> str:
    """A word for the user: the subpackage that holds the function, such as `track`, or else its file's name."""
    parts = function.__module__.removeprefix("engine.").split(".")
    return parts[1] if len(parts) > 1 else Path(function.__code__.co_filename).stem


class _CompileNotice(event.Listener):
    """Tells the user why this start is slow. Loading from the cache raises no event."""

    def __init__(self) -> None:
        self._told: set[str] = set()

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if dispatcher not in _kernels:
            return
        subject = _subject_of(dispatcher.py_func)
        if subject not in self._told:
            self._told.add(subject)
            outlook = _ONCE if isinstance(dispatcher._cache, _Cache) else _EVERY_TIME
            logging.getLogger(__name__).info("Compiling the %s loops for this machine; %s.", subject, outlook)

    def on_end(self, ended: Any) -> None:
        dispatcher = ended.data["dispatcher"]
        # Numba's own `is_failed` gives the opposite of what it says.
        has_failed = tuple(ended.data["args"]) not in dispatcher.overloads
        if has_failed and isinstance(dispatcher._cache, _Cache):
            dispatcher._cache.release()


class _HelpersByArithmetic(event.Listener):
    """Keeps Numba's helpers, such as `**`, apart for exact and for fast kernels.

    Numba reuses a helper with the arithmetic of the first kernel that needed it. Results would then depend on which
    pipeline happened to fill the cache.
    """

    def __init__(self) -> None:
        self._helpers: dict[bool, dict] = {False: {}, True: {}}
        self._outer: list[dict] = []

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if dispatcher in _kernels:
            self._outer.append(dispatcher.targetctx.cached_internal_func)
            dispatcher.targetctx.cached_internal_func = self._helpers["fastmath" in dispatcher.targetoptions]

    def on_end(self, ended: Any) -> None:
        dispatcher = ended.data["dispatcher"]
        if dispatcher in _kernels:
            dispatcher.targetctx.cached_internal_func = self._outer.pop()


event.register("numba:compile", _CompileNotice())
event.register("numba:compile", _HelpersByArithmetic())

"""Numba, set up the one way that every hot loop here uses it."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


class _CompileNotice(event.Listener):
    """Tells the user why this start is slow. Loading from the cache raises no event."""

    def __init__(self) -> None:
        self._told: set[str] = set()

    def on_start(self, started: Any) -> None:
        package = started.data["dispatcher"].py_func.__module__.split(".")[:2]
        if package[0] == "nodes" and package[-1] not in self._told:
            self._told.add(package[-1])
            logging.getLogger(__name__).info("Compiling the %s loops for this machine; this happens once.", package[-1])

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel(function: Function) -> Function:
    """Compile on first call, cached on disk and without the GIL, with exact floating-point arithmetic."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def fast_kernel(function: Function) -> Function:
    """As `kernel`, but sums may be reordered so that they vectorise. Repeatable on like machines."""
    flags = {"reassoc", "contract", "nsz", "arcp"}
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=flags)(function))

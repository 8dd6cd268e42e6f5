"""Compiling kernels on the other cores, while a first run opens its nodes.

Numba compiles on one thread, and nodes open one at a time. So at the first kernel that is not in the cache, helper
processes call `warm_up()` of the modules that the nodes will need, starting from the last. They only fill the cache: a
helper that fails or ends early costs nothing but time. Run as a program, this module is such a helper.
"""

import contextlib
import importlib
import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence

from engine.kit.loading import begin_loading
from engine.kit.machine import cores

MAX_HELPERS = 6
"""Each takes about 300 MB, and the longest chain of kernels sets the pace beyond this."""

saving = threading.Lock()
"""Held while a kernel is written to the cache. Its index and its code are separate files, which must agree."""

_lock = threading.Lock()
_expected: list[Sequence[str]] = []
_helpers: "list[subprocess.Popen[bytes]]" = []


@contextlib.contextmanager
def expecting(modules: Sequence[str]) -> Iterator[None]:
    """Say which modules' kernels the block will load, in order. No helper outlives the last such block."""
    with _lock:
        _expected.append(modules)
    try:
        yield
    finally:
        with _lock:
            _expected.remove(modules)
            while _helpers and not _expected:
                _helpers.pop().communicate()


def start_helpers() -> None:
    """Call it when a kernel is missing from the cache."""
    with _lock:
        modules = list(dict.fromkeys(module for each in _expected for module in each))[::-1]
        count = 0 if _helpers else min(cores() - 1, len(modules), MAX_HELPERS)
        for number in range(count):
            first = number * len(modules) // count
            command = [sys.executable, "-P", "-m", __name__, json.dumps(sys.path), *modules[first:], *modules[:first]]
            quiet = subprocess.DEVNULL
            with contextlib.suppress(OSError):
                _helpers.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet))


def help_compile(import_path: str, *modules: str) -> None:
    """The helper's program. It ends when its standard input closes."""

    def end_with_input() -> None:
        os.read(0, 1)
        with saving:
            os._exit(0)

    threading.Thread(target=end_with_input, daemon=True).start()
    begin_loading()
    sys.path += [entry for entry in json.loads(import_path) if entry not in sys.path]
    for module in modules:
        importlib.import_module(module).warm_up()


if __name__ == "__main__":
    # Under its own name, the module has the lock that the cache uses.
    importlib.import_module("engine.kit.precompile").help_compile(*sys.argv[1:])

"""Loading the libraries in a process that belongs to the engine. A program that calls `engine.stream` is left alone."""

import gc

LIBRARY_DEFAULTS = {"OPENBLAS_NUM_THREADS": "1"}
"""Environment variables. The matrices here are small, and OpenBLAS's idle threads spin on the other cores."""

_LOADING_THRESHOLD = 1_000_000
"""New objects between collections. Imports and Numba make millions, of which few are garbage."""
_usual_thresholds = gc.get_threshold()


def begin_loading() -> None:
    """Collect garbage only rarely, until `finish_loading`."""
    gc.set_threshold(_LOADING_THRESHOLD)


def finish_loading() -> None:
    """Keep what is loaded now out of garbage collection. A full collection of Numba's objects takes 50 ms."""
    gc.freeze()
    gc.set_threshold(*_usual_thresholds)

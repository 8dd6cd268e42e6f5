"""Checking what a node returns. It must have the declared type, and must not change afterwards."""

import numbers
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, get_args, get_origin, is_typeddict

import numpy as np

from engine.contract.spec import ONLY_OUTPUT, Spec
from engine.frame import Frame
from engine.kit.annotations import is_named_tuple, non_null, type_name
from engine.kit.errors import EngineError
from engine.kit.ownership import snapshot

REUSE_ADVICE = "Arrays that a node takes or gives are read-only: draw on a copy, and do not reuse a buffer."
_SAMPLES = 1024
"""The elements that are compared to detect a change to an array."""

Test = Callable[[Any], bool]


class Outputs:
    """Checks one node's results, and makes them read-only."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._tests = {port: type_test(annotation) for port, annotation in spec.outputs.items()}
        self._given: dict[int, tuple[weakref.ref[np.ndarray], bytes | None]] = {}

    def split(self, result: Any) -> dict[str, Any]:
        """The value of each output port. Raises `EngineError` if the result does not fit the return type."""
        spec = self._spec
        if result is None or not spec.outputs:
            return {}
        if spec.bundle and not (isinstance(result, tuple) and len(result) == len(spec.outputs)):
            raise EngineError(f"process returned {kind_of(result)}, but is annotated {spec.bundle.__name__}.")
        arrays: list[np.ndarray] = []
        result = snapshot(result, arrays)
        values = dict(zip(spec.outputs, result, strict=True)) if spec.bundle else {ONLY_OUTPUT: result}
        for port, value in values.items():
            if not self._tests[port](value):
                subject = f"its output '{port}' is" if spec.bundle else "process returned"
                raise EngineError(f"{subject} {kind_of(value)}, but is annotated {type_name(spec.outputs[port])}.")
        for array in arrays:
            self._watch(array)
        return values

    def frame(self, yielded: Any) -> Frame:
        """As `split`, for what a source yields."""
        if not isinstance(yielded, Frame):
            raise EngineError(f"produce yielded {type(yielded).__name__}. Yield Frame(image=, index=, time=).")
        for array in yielded.__own_arrays__():
            self._watch(array)
        return yielded

    def _watch(self, array: np.ndarray) -> None:
        """Detect a reused buffer. An older view can still write to a read-only array, which shows when it is returned
        again.
        """
        given = self._given
        key = id(array)
        if key not in given:
            given[key] = weakref.ref(array, lambda _: given.pop(key, None)), None
            return
        sample = array.flat[:: array.size // _SAMPLES | 1].tobytes()
        if given[key][1] not in (None, sample):
            raise EngineError(f"it changed an array that it had given away. {REUSE_ADVICE}")
        given[key] = given[key][0], sample


def type_test(annotation: Any) -> Test:
    """A function that tells whether a value is `None` or has this type."""
    tests = [_test_for_one(kind) for kind in non_null(annotation)]
    if len(tests) == 1:
        return lambda value: value is None or tests[0](value)
    return lambda value: value is None or any(test(value) for test in tests)


def _test_for_one(kind: Any) -> Test:
    """The test is lenient: any number passes for any number type, and a list passes for a tuple."""
    origin = get_origin(kind) or kind
    items = get_args(kind)
    if origin is Literal:
        return lambda value: any(isinstance(value, type(item)) for item in items)
    if origin in (int, float, bool):
        return lambda value: isinstance(value, float | int | np.bool_ | numbers.Real)
    if is_typeddict(origin):
        origin = dict
    if origin is Any or not isinstance(origin, type) or getattr(origin, "_is_protocol", False):
        return lambda _: True
    if origin in (list, tuple, Sequence, Iterable):
        each = [type_test(item) for item in items if item is not ...] or [lambda _: True]
        is_fixed = len(each) > 1
        return lambda value: (
            isinstance(value, np.ndarray | range)
            or (origin in (Sequence, Iterable) and not isinstance(value, list | tuple) and isinstance(value, origin))
            or (isinstance(value, list | tuple) and _all_pass(each if is_fixed else each * len(value), value))
        )
    if origin in (dict, Mapping):
        each = [type_test(items[1] if items else Any)]
        return lambda value: isinstance(value, Mapping) and all(map(each[0], value.values()))
    return lambda value: isinstance(value, origin) or (origin is np.ndarray and isinstance(value, np.generic))


def _all_pass(tests: list[Test], values: Sequence[Any]) -> bool:
    return len(tests) == len(values) and all(test(value) for test, value in zip(tests, values, strict=True))


def kind_of(value: Any) -> str:
    """The value's type in words, for an error message."""
    name = type(value).__name__
    if isinstance(value, list | tuple | dict) and value and not is_named_tuple(type(value)):
        items = value.values() if isinstance(value, dict) else value
        return f"a {name} of {' and '.join(dict.fromkeys(type(item).__name__ for item in items))}"
    return name

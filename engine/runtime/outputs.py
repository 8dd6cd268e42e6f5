"""Taking over what a node returned."""

from typing import Any

import numpy as np

from engine.graph.spec import ONLY_OUTPUT, Spec
from engine.kit.errors import EngineError

_SCALARS = frozenset({float, int, str, bool, type(None)})


def split_outputs(spec: Spec, result: Any) -> dict[str, Any]:
    """The result by port, with its arrays made read-only so that no two nodes race on one."""
    if result is None or not spec.outputs:
        return {}
    if spec.bundle and not (isinstance(result, tuple) and len(result) == len(spec.outputs)):
        raise EngineError(f"process returned {type(result).__name__}, but is annotated {spec.bundle.__name__}.")
    _freeze(result)
    return dict(zip(spec.outputs, result, strict=True)) if spec.bundle else {ONLY_OUTPUT: result}


def _freeze(value: Any) -> None:
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif isinstance(value, tuple | list):
        for item in value:
            if type(item) not in _SCALARS:
                _freeze(item)
    elif fields := getattr(value, "__dataclass_fields__", None):
        _freeze([getattr(value, name, None) for name in fields])

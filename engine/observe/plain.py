"""Any message as data that JSON can hold."""

import dataclasses
import math
from enum import Enum
from typing import Any

import numpy as np

_MOST_ITEMS = 4096


def plain(value: Any) -> Any:
    """Records become objects, and an image-sized array its shape."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist()) if value.size <= _MOST_ITEMS else {"shape": list(value.shape)}
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if hasattr(value, "_asdict") or isinstance(value, dict):
        return {str(key): plain(item) for key, item in (value if isinstance(value, dict) else value._asdict()).items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Enum):
        return plain(value.value)
    return value if value is None or isinstance(value, int | str) else str(value)

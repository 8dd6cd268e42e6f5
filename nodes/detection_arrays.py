"""Reading detections in the forms that other libraries give: an array of corners, or supervision's `Detections`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

Names = Sequence[str] | Mapping[int, str]
_LAYOUT = "detections are Detection messages, supervision's Detections, or rows of x1, y1, x2, y2, score and class"


class ClassLabel(str):
    """A label that remembers its class's number, so that a track converts back to the number that it came with."""

    class_id: int


def read_rows(found: Any, names: Names | None) -> Iterator[tuple[list[float], float, str | None]]:
    """Each detection's [x, y, w, h], score and label. Raises `ValueError` for anything of another form."""
    labels = None
    if hasattr(found, "xyxy") and hasattr(found, "class_id"):
        corners = np.array(found.xyxy, float)
        scores = found.confidence
        classes = found.class_id
        labels = found.data.get("class_name") if names is None else None
    else:
        rows = _as_rows(found)
        corners = rows[:, :4]
        scores = rows[:, 4] if rows.shape[1] > 4 else None
        classes = rows[:, 5] if rows.shape[1] > 5 else None
    corners[:, 2:] -= corners[:, :2]
    if (corners[:, 2:] < 0).any():
        raise ValueError("a box ends before it begins. Give its corners x1, y1, x2, y2, not its width and height.")
    if scores is not None and ((scores < 0) | (scores > 1.001)).any():
        raise ValueError(f"a score is not between 0 and 1, so the columns may be in another order: {_LAYOUT}.")
    for index, box in enumerate(corners.tolist()):
        score = 1.0 if scores is None else float(scores[index])
        name = None if labels is None else str(labels[index])
        yield box, score, name if classes is None else _label(classes[index], name, names)


def _as_rows(found: Any) -> np.ndarray:
    try:
        # Ultralytics' `Boxes` would read as an array of objects, and keeps its rows in `data`.
        rows = np.asarray(found.data if hasattr(found, "xyxy") else found).astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{_LAYOUT}, not a {type(found).__name__} ({error}).") from None
    if not rows.size:
        return np.empty((0, 4))
    if rows.ndim != 2 or not 4 <= rows.shape[1] <= 6:
        raise ValueError(f"{_LAYOUT}, not an array of shape {rows.shape}.")
    return rows


def _label(number: float, name: str | None, names: Names | None) -> ClassLabel:
    if not float(number).is_integer():
        raise ValueError(f"the class {number:g} is no whole number, so the columns may be in another order: {_LAYOUT}.")
    class_id = int(number)
    if names is not None:
        if class_id not in (names if isinstance(names, Mapping) else range(len(names))):
            raise ValueError(f"the class {class_id} is not among the {len(names)} names.")
        name = names[class_id]
    label = ClassLabel(class_id if name is None else name)
    label.class_id = class_id
    return label

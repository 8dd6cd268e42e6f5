"""Tracks in the forms that other libraries take. `Detection.sequence_from` converts the other way."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from engine.kit.errors import Refused
from nodes.detect.labels import COCO
from nodes.detection_arrays import ClassLabel, Names
from nodes.messages import Track

if TYPE_CHECKING:
    import supervision


def to_array(tracks: Iterable[Track], names: Names = COCO) -> np.ndarray:
    """Rows of x1, y1, x2, y2, id, confidence and class, as Ultralytics' and BoxMOT's trackers give them.

    Args:
        tracks: Those that are lost have no box, and are left out.
        names: Each class's name, by its number. A label that came with a number keeps it, and no label is class 0.
    """
    rows = []
    for track in tracks:
        if box := track.box:
            corners = box.x, box.y, box.x + box.w, box.y + box.h
            rows.append((*corners, track.id or 0, track.confidence, _class_id(track.label, names)))
    return np.array(rows, float).reshape(-1, 7)


def to_supervision(tracks: Iterable[Track], names: Names = COCO) -> "supervision.Detections":
    """The tracks as supervision's `Detections`, with `tracker_id` and `class_name`. The arguments are `to_array`'s."""
    import supervision

    found = [track for track in tracks if track.box]
    rows = to_array(found, names)
    return supervision.Detections(
        xyxy=rows[:, :4].astype(np.float32),
        confidence=rows[:, 5].astype(np.float32),
        class_id=rows[:, 6].astype(int),
        tracker_id=rows[:, 4].astype(int),
        data={"class_name": np.array([str(track.label or "") for track in found], str)},
    )


def _class_id(label: str | None, names: Names) -> int:
    if label is None:
        return 0
    if isinstance(label, ClassLabel):
        return label.class_id
    for number, name in names.items() if isinstance(names, Mapping) else enumerate(names):
        if name == label:
            return number
    if label.isdecimal():
        return int(label)
    raise Refused(f"the label '{label}' has no class number. Give your model's class names as `names`.")

"""Boxes that the picture's edge cuts. A detection's side that lies on the edge says only that the object goes on there.

An object that comes in therefore seems to grow, and one that goes out to shrink, faster than any real object does.
"""

import numpy as np

from engine.kit.compiled import fast_kernel
from nodes.track.multi.table import CUT_SIDES, W, X

EDGE_TOLERANCE = 0.01
"""A side within this share of the picture's width or height from its edge lies on it."""


@fast_kernel
def _is_on_edge(position: float, side: int, length: float) -> bool:
    """`side` is 0 for the left or top, and 1 for the right or bottom. A `length` of 0 is unknown."""
    return length > 0 and abs(position - side * length) <= EDGE_TOLERANCE * length


@fast_kernel
def _side_of(box: np.ndarray, axis: int, side: int) -> float:
    return box[X + axis] + (side - 0.5) * box[W + axis]


@fast_kernel
def _move_side(box: np.ndarray, axis: int, side: int, position: float) -> None:
    """Leaves a box alone that would have no length left."""
    opposite = _side_of(box, axis, 1 - side)
    length = (position - opposite) * (2 * side - 1)
    if length > 0:
        box[X + axis] = (position + opposite) / 2
        box[W + axis] = length


@fast_kernel
def visible_part(row: np.ndarray, detection: np.ndarray, size: np.ndarray, box: np.ndarray) -> None:
    """Fill `box` with the object's X, Y, W and H as this detection would show them, in a picture of this `size`."""
    for column in range(4):
        box[column] = row[column]
    for axis in range(2):
        for side in range(2):
            position = _side_of(detection, axis, side)
            is_further_out = (position - _side_of(box, axis, side)) * (2 * side - 1) > 0
            was_cut = row[CUT_SIDES + 2 * axis + side] > 0
            if was_cut if is_further_out else _is_on_edge(position, side, size[axis]):
                _move_side(box, axis, side, position)


@fast_kernel
def reconcile(row: np.ndarray, detection: np.ndarray, size: np.ndarray) -> None:
    """Before a Kalman correction, remove the difference between track and detection that the picture's edge explains.

    A track that was cut off gains the part that has come into view. A detection gains the part that has left the view.
    """
    for axis in range(2):
        for side in range(2):
            position = _side_of(detection, axis, side)
            predicted = _side_of(row, axis, side)
            is_cut = _is_on_edge(position, side, size[axis])
            if (position - predicted) * (2 * side - 1) > 0:
                if row[CUT_SIDES + 2 * axis + side]:
                    _move_side(row, axis, side, position)
            elif is_cut:
                _move_side(detection, axis, side, predicted)
            row[CUT_SIDES + 2 * axis + side] = is_cut

"""Tracks as positions on the floor."""

import math
from collections.abc import Sequence

import numpy as np

from nodes.messages import Position, Track
from nodes.vision.boxes import Size
from nodes.world.floor import Floor
from nodes.world.odometer import Odometer

_PIXEL_STEPS = np.array([[0.0, 0.0], [0.1, 0.0], [0.0, 0.1]])
"""A point, and two beside it that give the mapping's Jacobian by finite differences."""


def positions_of(
    tracks: Sequence[Track], floor: Floor, size: Size, height: float, odometer: Odometer
) -> tuple[Position, ...]:
    """One for each track that has a box on this side of the horizon.

    Args:
        size: The picture's width and height.
        height: How far down its box an object touches the floor, from 0 to 1.
    """
    boxed = [(track, box) for track in tracks if (box := track.box)]
    if not boxed:
        return ()
    anchors = np.array([(box.x + box.w / 2, box.y + height * box.h) for _, box in boxed])
    metres = floor.locate((anchors[:, None] + _PIXEL_STEPS).reshape(-1, 2) / size).reshape(-1, 3, 2)
    jacobians = (metres[:, 1:] - metres[:, :1]) / _PIXEL_STEPS.max()
    positions = []
    for (track, box), (x, y), (across, down) in zip(boxed, metres[:, 0].tolist(), jacobians.tolist(), strict=True):
        vx = across[0] * (track.vx or 0.0) + down[0] * (track.vy or 0.0)
        vy = across[1] * (track.vx or 0.0) + down[1] * (track.vy or 0.0)
        if math.isfinite(x + y + vx + vy):
            extent = math.sqrt(abs((across[0] * down[1] - across[1] * down[0]) * box.w * box.h))
            # Where an object is only predicted, it has not been seen to go.
            distance = odometer.advance(track.id, x, y, extent if track.state == "tracking" else math.inf)
            speed = math.hypot(vx, vy)
            positions.append(Position(track.frame, track.time, track.id, track.label, x, y, vx, vy, speed, distance))
    return tuple(positions)

"""The blobs of an upstream mask, for the trackers that see nothing else."""

import math

from engine.kit.picture import Picture
from nodes.colour.blobs import find_blobs
from nodes.colour.ranges import BASKETBALL
from nodes.colour.threshold import threshold
from nodes.messages import Blob, Box, Mask
from nodes.track.view import lay_over

MARKED_SHARE = 0.1
"""The share of a box that a mask must cover to agree with it."""


def blobs_of(picture: Picture, mask: Mask | None, size: int, limit: int) -> tuple[Blob, ...]:
    """The largest blobs, largest first. Without a mask, those of a basketball's colours at the analysis `size`."""
    if mask is None:
        mask = Mask(threshold(picture.reduced(size), [BASKETBALL]), Box(0, 0, *picture.size))
    return mask.blobs[:limit] or find_blobs(mask.pixels, mask.box, limit=limit)


def marks(mask: Mask, box: Box) -> bool:
    """Whether the mask marks much of a box."""
    x, y, w, h = mask.box
    shifted = Mask(mask.pixels, Box(x - box.x, y - box.y, w, h))
    return bool(lay_over(shifted, (math.ceil(box.h), math.ceil(box.w)), (16, 16)).mean() > 255 * MARKED_SHARE)

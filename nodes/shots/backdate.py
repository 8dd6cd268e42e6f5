"""Finding a hoop that was marked in a later frame in the first one, so that the mark holds for the whole clip."""

import cv2

from engine.kit.picture import Picture
from nodes.messages import Box

SURROUNDINGS = 2.0
"""Ring widths on each side of the mark. They take in the backboard, which is easier to recognise than the ring."""
MIN_CORRELATION = 0.7
"""Below this, the first frame is taken not to show the hoop."""
_WORKING_SIDE = 640


def backdated(hoop: Box, marked_in: Picture, first: Picture) -> Box | None:
    """The hoop's box in the first frame. It allows for a camera that has panned, but not for one that has zoomed."""
    if marked_in.size != first.size:
        return None
    later, earlier = (picture.reduced(_WORKING_SIDE) for picture in (marked_in, first))
    scale = later.shape[1] / first.size[0]
    margin = SURROUNDINGS * hoop.w
    left, top = (max(round((edge - margin) * scale), 0) for edge in (hoop.x, hoop.y))
    right, bottom = (round((edge + margin) * scale) for edge in (hoop.x + hoop.w, hoop.y + hoop.h))
    template = later[top:bottom, left:right]
    if not template.size:
        return None
    # The first frame may lack some of the surroundings, since hoops are often near the top.
    border = round(margin * scale / 2)
    earlier = cv2.copyMakeBorder(earlier, border, border, border, border, cv2.BORDER_REPLICATE)
    _, correlation, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(earlier, template, cv2.TM_CCOEFF_NORMED))
    if correlation < MIN_CORRELATION:
        return None
    return Box(hoop.x + (x - border - left) / scale, hoop.y + (y - border - top) / scale, hoop.w, hoop.h)

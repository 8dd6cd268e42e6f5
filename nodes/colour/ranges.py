"""Ranges of colour, in OpenCV's units."""

from typing import NamedTuple


class HsvRange(NamedTuple):
    """Lowest and highest hue (0 to 179), saturation and value (0 to 255). A hue with low > high wraps through red."""

    hue: tuple[int, int]
    saturation: tuple[int, int]
    value: tuple[int, int]


BASKETBALL = HsvRange(hue=(155, 17), saturation=(30, 255), value=(15, 255))
"""Broad on purpose: real balls run from purplish red in shade to orange in sun."""

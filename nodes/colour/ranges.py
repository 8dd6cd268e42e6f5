"""Ranges of colour, in OpenCV's units."""

import colorsys
from typing import Literal, NamedTuple

ColourName = Literal["red", "orange", "yellow", "green", "cyan", "blue", "purple", "pink", "white", "black"]


class HsvRange(NamedTuple):
    """Lowest and highest hue (0 to 179), saturation and value (0 to 255). A hue with low > high wraps through red."""

    hue: tuple[int, int]
    saturation: tuple[int, int]
    value: tuple[int, int]


BASKETBALL = HsvRange(hue=(155, 17), saturation=(30, 255), value=(15, 255))
"""Broad on purpose: real balls run from purplish red in shade to orange in sun."""

NAMED = {
    "red": HsvRange((168, 6), (110, 255), (50, 255)),
    # Skin and wood have this hue too, but are paler.
    "orange": HsvRange((7, 20), (140, 255), (90, 255)),
    "yellow": HsvRange((21, 37), (80, 255), (90, 255)),
    "green": HsvRange((38, 85), (100, 255), (50, 255)),
    "cyan": HsvRange((86, 99), (70, 255), (60, 255)),
    "blue": HsvRange((100, 127), (90, 255), (40, 255)),
    "purple": HsvRange((128, 152), (60, 255), (40, 255)),
    "pink": HsvRange((153, 167), (50, 255), (110, 255)),
    "white": HsvRange((0, 179), (0, 40), (190, 255)),
    "black": HsvRange((0, 179), (0, 255), (0, 45)),
}
_PALE_RED = HsvRange((168, 179), (40, 109), (170, 255))
_HUE_TOLERANCE = 8
"""On each side of a picked hue. Most named colours span about twice this."""
_GREY_TOLERANCE = 30
"""Levels on each side of a picked grey."""
_MIN_SATURATION_SHARE = 0.65
"""Of the picked saturation, for the object's highlights."""
_MIN_VALUE_SHARE = 0.4
"""Of the picked brightness, for the object's shaded side."""


def ranges_of(name: str) -> list[HsvRange]:
    """The ranges of a colour in `NAMED`."""
    return [NAMED[name], _PALE_RED] if name == "pink" else [NAMED[name]]


def range_around(red: float, green: float, blue: float) -> HsvRange:
    """The range for an object that has this colour in one place. Shading hardly changes its hue."""
    turns, purity, brightness = colorsys.rgb_to_hsv(*(min(max(level / 255, 0), 1) for level in (red, green, blue)))
    hue = round(180 * turns)
    saturation = round(255 * purity)
    value = round(255 * brightness)
    if value <= NAMED["black"].value[1]:
        return NAMED["black"]._replace(value=(0, value + _GREY_TOLERANCE))
    if saturation <= NAMED["white"].saturation[1]:  # Grey has no hue to speak of.
        values = max(value - _GREY_TOLERANCE, 0), min(value + _GREY_TOLERANCE, 255)
        return HsvRange((0, 179), (0, saturation + _GREY_TOLERANCE), values)
    hues = (hue - _HUE_TOLERANCE) % 180, (hue + _HUE_TOLERANCE) % 180
    return HsvRange(hues, (round(_MIN_SATURATION_SHARE * saturation), 255), (round(_MIN_VALUE_SHARE * value), 255))

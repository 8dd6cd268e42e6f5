"""Ranges of colour, in OpenCV's units."""

from typing import NamedTuple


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


def ranges_of(name: str) -> list[HsvRange]:
    """The ranges of a colour in `NAMED`."""
    return [NAMED[name], _PALE_RED] if name == "pink" else [NAMED[name]]

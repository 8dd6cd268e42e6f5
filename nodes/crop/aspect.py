"""Aspect ratios as people write them."""

import re

MAX_ASPECT = 20
"""The largest ratio of the longer side to the shorter."""


def parse_aspect(value: str | float) -> float:
    """Width over height, from `9:16`, `9x16`, `9/16` or `0.5625`."""
    try:
        parts = re.split("[:x/\N{MULTIPLICATION SIGN}]", str(value).lower().replace(",", "."))
        width, height, *rest = *map(float, parts), 1.0
        if len(rest) < 2 and height > 0 and 1 / MAX_ASPECT <= width / height <= MAX_ASPECT:
            return width / height
    except ValueError:
        pass
    raise ValueError(
        f"an aspect is width:height, such as 9:16, between 1:{MAX_ASPECT} and {MAX_ASPECT}:1, not '{value}'"
    )

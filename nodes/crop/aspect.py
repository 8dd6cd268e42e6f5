"""Aspect ratios as people write them."""

import re

MAX_EXTREME = 20


def parse_aspect(value: str | float) -> float:
    """Width over height, from `9:16`, `9x16`, `9/16` or `0.5625`."""
    try:
        parts = re.split("[:x/\N{MULTIPLICATION SIGN}]", str(value).lower().replace(",", "."))
        width, height, *rest = *map(float, parts), 1.0
        if len(rest) < 2 and height > 0 and 1 / MAX_EXTREME <= width / height <= MAX_EXTREME:
            return width / height
    except ValueError:
        pass
    raise ValueError(
        f"an aspect is width:height, such as 9:16, between 1:{MAX_EXTREME} and {MAX_EXTREME}:1, not '{value}'"
    )

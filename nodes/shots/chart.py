"""All arcs over each other, seen from the side and starting at one point, as SVG."""

import math
from collections.abc import Sequence

WIDTH = 360
MARGIN = 28


def arcs_chart(arcs: Sequence[tuple[str, Sequence[Sequence[float]]]]) -> str:
    """Each arc has the name of its style, and points in metres: along the floor, and up."""
    points = [point for _, arc in arcs for point in arc]
    right = max(math.ceil(max(x for x, _ in points)), 2)
    top = max(math.ceil(max(y for _, y in points)), 1)
    bottom = min(math.floor(min(y for _, y in points) + 0.1), 0)
    scale = min((WIDTH - 1.5 * MARGIN) / right, 300 / (top - bottom))
    step = math.ceil(24 / scale)
    height = (top - bottom) * scale + 1.5 * MARGIN

    def at(x: float, y: float) -> tuple[float, float]:
        return round(MARGIN + x * scale, 1), round(MARGIN / 2 + (top - y) * scale, 1)

    left, high = at(0, top)
    far, low = at(right, bottom)
    parts = []
    for metre in range(0, right + 1, step):
        x = at(metre, 0)[0]
        parts.append(f'<path class="grid" d="M{x} {high}V{low}"/><text x="{x}" y="{low + 15}">{metre} m</text>')
    for metre in range(bottom, top + 1, step):
        y = at(0, metre)[1]
        parts.append(f'<path class="grid" d="M{left} {y}H{far}"/><text x="{left - 15}" y="{y + 3}">{metre} m</text>')
    for style, arc in arcs:
        parts.append(f'<path class="arc {style}" d="M{"L".join("{} {}".format(*at(*point)) for point in arc)}"/>')
    label = "Each shot's flight from its release, seen from the side"
    return f'<svg viewBox="0 0 {WIDTH} {height:.0f}" role="img" aria-label="{label}">{"".join(parts)}</svg>'

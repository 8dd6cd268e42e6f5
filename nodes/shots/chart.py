"""The report's charts, as SVG. A mark's style is the name of its outcome."""

import math
from collections.abc import Sequence

import numpy as np

from nodes.cluster import gap_clusters
from nodes.shots.anchor import RING_RADIUS

WIDTH = 360
MARGIN = 28
SPOT_GAP = 0.8
"""Metres. Shots that are linked by shorter steps were taken from one spot."""
MAX_OFFSET = 0.9
"""Metres from the ring's centre. A ball that came down further away is drawn at this distance."""


def arcs_chart(arcs: Sequence[tuple[str, Sequence[Sequence[float]]]]) -> str:
    """All arcs from the side, starting at one point. Each has its outcome, and points in metres: along the floor, and
    up.
    """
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
    return _svg(parts, height, "Each shot's flight from its release, seen from the side")


def spots_chart(shots: Sequence[tuple[str, Sequence[float]]]) -> str:
    """The floor from above, with the camera at the bottom. Each shot has its outcome, and its spot as in `Measures`."""
    spots = np.array([spot for _, spot in shots])
    low = np.minimum(spots.min(axis=0), -1.5) - 0.9
    high = np.maximum(spots.max(axis=0), 1.5) + 0.9
    scale = min(WIDTH / (high - low)[0], 300 / (high - low)[1])
    ring = np.array([WIDTH / 2 - scale * (low + high)[0] / 2, -scale * low[1]])
    height = scale * (high - low)[1]
    centre = f'cx="{ring[0]:.1f}" cy="{ring[1]:.1f}"'
    # The distances are written beside the shots, not among them.
    bearing = math.atan2(spots[:, 1].mean(), spots[:, 0].mean()) + 0.5
    parts = [f'<circle class="ring" {centre} r="{max(scale * RING_RADIUS, 3):.1f}"/>']
    for metres in range(2, min(math.ceil(np.hypot(*spots.T).max()) + 2, 30), 2):
        parts.append(f'<circle class="grid" {centre} r="{scale * metres:.1f}"/>')
        x, y = ring + scale * metres * np.array([math.cos(bearing), math.sin(bearing)])
        parts.append(_text(x, y, f"{metres} m"))
    pixels = ring + scale * spots
    outcomes = np.array([outcome for outcome, _ in shots])
    parts += [_mark(outcome, *pixel) for outcome, pixel in zip(outcomes, pixels, strict=True)]
    labels = gap_clusters(spots, SPOT_GAP)
    for label in range(1, labels.max() + 1):
        made, missed = (int((outcomes[labels == label] == outcome).sum()) for outcome in ("made", "missed"))
        if made + missed > 1:
            own = pixels[labels == label]
            score = f"{made}/{made + missed} &middot; {made / (made + missed):.0%}"
            parts.append(_text(min(max(own[:, 0].mean(), 36), WIDTH - 36), own[:, 1].min() - 9, score, "spot"))
    return _svg(parts, height, "Where each shot was taken, seen from above")


def offsets_chart(shots: Sequence[tuple[str, float]], negative: str, positive: str) -> str:
    """How far each shot came down from the ring's centre along one direction, whose ends have these names."""
    scale = (WIDTH / 2 - 8) / MAX_OFFSET
    half = scale * RING_RADIUS
    parts = [f'<rect class="ring" x="{WIDTH / 2 - half:.1f}" y="2" width="{2 * half:.1f}" height="44" rx="6"/>']
    for outcome, offset in shots:
        row = {"made": 12, "unknown": 24, "missed": 36}[outcome]
        parts.append(_mark(outcome, WIDTH / 2 + scale * min(max(offset, -MAX_OFFSET), MAX_OFFSET), row))
    parts += [_text(MARGIN, 60, negative), _text(WIDTH / 2, 60, "ring"), _text(WIDTH - MARGIN, 60, positive)]
    return _svg(parts, 66, f"Each shot at the ring, from {negative} to {positive}")


def trend_chart(shares: Sequence[float | None]) -> str:
    """The share of makes in each session, in order. A session with no outcome has `None`."""
    height = 110
    step = (WIDTH - 3 * MARGIN) / max(len(shares) - 1, 1)
    points = [
        (2 * MARGIN + step * index, 8 + (1 - share) * (height - 30))
        for index, share in enumerate(shares)
        if share is not None
    ]
    parts = []
    for share in 0, 0.5, 1:
        y = 8 + (1 - share) * (height - 30)
        parts += [f'<path class="grid" d="M{1.5 * MARGIN} {y}H{WIDTH}"/>', _text(MARGIN / 2 + 4, y + 3, f"{share:.0%}")]
    parts.append(f'<path class="arc made" d="M{"L".join(f"{x:.1f} {y:.1f}" for x, y in points)}"/>')
    parts += [_mark("made", x, y) for x, y in points]
    numbered = range(0, len(shares), math.ceil(20 / step))
    parts += [_text(2 * MARGIN + step * index, height - 4, str(index + 1)) for index in numbered]
    return _svg(parts, height, "The share of makes in each session")


def _mark(outcome: str, x: float, y: float) -> str:
    return f'<circle class="mark {outcome}" cx="{x:.1f}" cy="{y:.1f}" r="4"/>'


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text class="{style}" x="{x:.1f}" y="{y:.1f}">{text}</text>'


def _svg(parts: list[str], height: float, label: str) -> str:
    return f'<svg viewBox="0 0 {WIDTH} {height:.0f}" role="img" aria-label="{label}">{"".join(parts)}</svg>'

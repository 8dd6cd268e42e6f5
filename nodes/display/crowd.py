"""The overlay's layers for many objects: detections, a colour for each id, and places with their counts."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from nodes.display import style
from nodes.display.canvas import Canvas
from nodes.display.layers import sides_of
from nodes.messages import DIRECTIONS, Detection, Place, Track

MAX_TAGS = 60
"""More would hide the picture."""


def draw_detections(canvas: Canvas, detections: Sequence[Detection]) -> None:
    canvas.lines([sides_of(found.box) for found in detections], style.WHITE, 1.0, 0.8)
    for found in reversed(detections[:MAX_TAGS]):  # The best come first, and go on top.
        canvas.tag(f"{found.label or ''} {found.score:.0%}".strip(), style.GREY, found.box.x, found.box.y + found.box.h)


def draw_tracks(canvas: Canvas, tracks: Sequence[Track]) -> None:
    """A box that is only predicted is thin and faint."""
    for state, width, opacity in ("coasting", 1.0, 0.4), ("tracking", 2.0, 1.0):
        if boxes := [(track.id or 0, box) for track in tracks if track.state == state and (box := track.box)]:
            colours = np.repeat([_colour(number) for number, _ in boxes], 4, axis=0)
            canvas.lines([sides_of(box) for _, box in boxes], colours, width, opacity)


def draw_tags(canvas: Canvas, tracks: Sequence[Track]) -> None:
    """The id and label of each object that is seen, the largest on top. A small one has room for its id alone."""
    seen = [(box.h, track, box) for track in tracks if track.state == "tracking" and (box := track.box)]
    for _, track, box in sorted(seen, key=lambda item: item[0])[-MAX_TAGS:]:
        label = track.label if track.label and box.w > 30 * canvas.unit else ""
        canvas.tag(f"{'' if track.id is None else track.id} {label}".strip(), _colour(track.id or 0), box.x, box.y)


def draw_places(canvas: Canvas, places: Sequence[Place]) -> None:
    for place in places:
        corners = place.points + place.points[: place.is_zone]
        if not place.is_whole((canvas.width, canvas.height)):
            canvas.edged_lines(list(itertools.pairwise(corners)), style.PLACE, 2.0)


def draw_counts(canvas: Canvas, places: Sequence[Place]) -> None:
    """Each place's name and counts, at its top."""
    for place in places:
        counts = Counter[str]()
        for total in place.totals:
            counts[total.event] += total.count
        if place.is_zone:
            parts = [f"{sum(each.count for each in place.occupancy)} now", f"{counts['enter']} in all"]
        else:
            parts = [f"{count} {DIRECTIONS.get(kind, kind)}" for kind, count in sorted(counts.items())] or ["0"]
        x, y = min(place.points, key=lambda point: point[::-1])
        canvas.badge(f"{place.name}:  {',  '.join(parts)}", style.PLACE, x + 8 * canvas.unit, y + 8 * canvas.unit)


def _colour(number: int) -> np.ndarray:
    return style.IDS[number % len(style.IDS)]

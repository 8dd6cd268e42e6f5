"""The overlay's layers, one function each."""

from collections.abc import Sequence

import numpy as np

from engine.kit.picture import Coding, Planes
from nodes.display import style
from nodes.display.canvas import Canvas
from nodes.display.steps import RecentSteps
from nodes.messages import Box, Cloud, Mask, Segment, Track, Tree
from nodes.vision.boxes import box_around

MAX_PARTICLES = 1000
"""More dots or edges than this show nothing new, so an even sample is drawn."""
MIN_BOX = 18
"""A smaller box would hide what is in it."""


def warm_up() -> None:
    """Load the compiled loops and the font."""
    for pixels in np.zeros((8, 8, 3), np.uint8), Planes.in_array(np.zeros((12, 8), np.uint8), Coding()):
        draw_mask(Canvas(pixels), Mask(np.zeros((2, 2), np.uint8), Box(0, 0, 8, 8)))
        draw_states(Canvas(pixels), [Track(0, 0.0, "lost")])


def draw_mask(canvas: Canvas, mask: Mask) -> None:
    canvas.tint(mask, style.MASK)


def draw_outlines(canvas: Canvas, segments: Sequence[Segment]) -> None:
    for segment in segments:
        for polygon in segment.outline:
            following = np.concatenate([polygon[1:], polygon[:1]])
            canvas.edged_lines(np.concatenate([polygon, following], axis=1), style.WHITE, 1.6)


def draw_tree(canvas: Canvas, tree: Tree, opacity: float) -> None:
    """The edges that were not cut."""
    edges = _sample(tree.edges)
    edges = edges[tree.labels[edges[:, 0]] == tree.labels[edges[:, 1]]]
    canvas.lines(tree.points.take(edges, axis=0), _cluster_colours(tree.labels[edges[:, 0]]), 0.8, 0.5 * opacity)


def draw_particles(canvas: Canvas, points: np.ndarray, labels: np.ndarray | None, opacity: float) -> None:
    colours = style.CLOUD if labels is None else _cluster_colours(_sample(labels))
    canvas.dots(_sample(points), colours, 2.4, 0.8 * opacity)


def draw_trail(canvas: Canvas, trail: RecentSteps, now: float, seconds: float, by_id: bool) -> None:
    ends, freshness, coasting, ids = trail.recent(now, seconds)
    by_state = np.where(coasting[:, None], style.STATES["coasting"], style.STATES["tracking"])
    colours = style.IDS.take(ids, axis=0, mode="wrap") if by_id else by_state
    pixels = ends * ((canvas.width, canvas.height) * 2)
    canvas.lines(pixels, colours, 1.5 + (1 if by_id else 3) * freshness, 0.95 * np.sqrt(freshness), chained=True)


def draw_tracks(canvas: Canvas, tracks: Sequence[Track]) -> None:
    """A thin box with bold corners; a box that is only predicted has the corners alone."""
    for track in tracks:
        box = track.box
        if box is None:
            continue
        box = box_around(*box.centre, max(box.w, MIN_BOX * canvas.unit), max(box.h, MIN_BOX * canvas.unit))
        colour = style.STATES[track.state]
        arm = min(box.w, box.h) / 4
        if track.state == "tracking":
            canvas.lines(sides_of(box), colour, 1.2, 0.7, chained=True)
        corners = [
            segment
            for x, across in ((box.x, arm), (box.x + box.w, -arm))
            for y, down in ((box.y, arm), (box.y + box.h, -arm))
            for segment in ((x + across, y, x, y), (x, y, x, y + down))
        ]
        canvas.edged_lines(corners, colour, 2.6)


def draw_cloud_boxes(canvas: Canvas, cloud: Cloud) -> None:
    """The extent of the particles, and the box that was measured."""
    if len(cloud.points):
        low = cloud.points.min(axis=0)
        high = cloud.points.max(axis=0)
        canvas.edged_lines(sides_of(Box(*low, *(high - low))), style.CLOUD, 1.5)
    if cloud.measured:
        canvas.edged_lines(sides_of(cloud.measured), style.WHITE, 1.5)


def draw_centres(canvas: Canvas, cloud: Cloud) -> None:
    """An upright cross at the weighted mean of the particles, and a slanted one at the measured centre."""
    arm = 7 * canvas.unit
    total = cloud.weights.sum()
    if total > 0:
        x, y = cloud.weights @ cloud.points / total
        canvas.edged_lines([(x - arm, y, x + arm, y), (x, y - arm, x, y + arm)], style.CLOUD, 2)
    if cloud.measured:
        x, y = cloud.measured.centre
        arm = 0.7 * arm
        canvas.edged_lines([(x - arm, y - arm, x + arm, y + arm), (x - arm, y + arm, x + arm, y - arm)], style.WHITE, 2)


def draw_states(canvas: Canvas, tracks: Sequence[Track]) -> None:
    """A badge for each target, down from the top left corner."""
    margin = 14 * canvas.unit
    for row, track in enumerate(tracks):
        text = track.state.capitalize()
        if track.state != "lost":
            text += f"  {track.confidence:.0%}"
        if len(tracks) > 1 and track.id is not None and (box := track.box):
            text = f"#{track.id}  {text}"
            if 0 < box.y + box.h < canvas.height + box.h and 0 < box.x + box.w < canvas.width + box.w:
                above = max(box.y - canvas.badge_pitch, 0)
                canvas.badge(f"#{track.id}", style.STATES[track.state], max(box.x, 0), above)
        canvas.badge(text, style.STATES[track.state], margin, margin + row * canvas.badge_pitch)


def _sample(rows: np.ndarray) -> np.ndarray:
    return rows[:: 1 + max(len(rows) - 1, 0) // MAX_PARTICLES]


def _cluster_colours(labels: np.ndarray) -> np.ndarray:
    return style.CLUSTERS.take(labels - 1, axis=0, mode="clip")


def sides_of(box: Box) -> list[tuple[float, float, float, float]]:
    left = box.x
    top = box.y
    right = box.x + box.w
    bottom = box.y + box.h
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    return [(*start, *end) for start, end in zip(corners, corners[1:] + corners[:1], strict=True)]

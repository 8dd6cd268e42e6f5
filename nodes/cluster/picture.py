"""A picture of a spanning tree and its clusters."""

from collections.abc import Sequence

import cv2
import numpy as np

from nodes.cluster.forest import prim
from nodes.text import draw_text

_WIDTH = 1200
_HEIGHT = 900
_MARGIN = 60
_MAX_NAMES = 60
_INK = (60, 60, 60)
_CUT = (170, 170, 170)


def flattened(points: np.ndarray) -> np.ndarray:
    """The points in a plane with y upwards; beyond two dimensions, along their two principal axes."""
    points = (points - points.mean(axis=0)) / (np.ptp(points, axis=0).max() or 1)
    if points.shape[1] > 2:
        points = points @ np.linalg.eigh(points.T @ points)[1][:, :-3:-1]
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1]))) * (1, -1)


def laid_out(count: int, tree: np.ndarray) -> np.ndarray:
    """Places for vertices that have none: each tree hangs from its root, every branch as wide as its leaves."""
    outwards = prim(count, tree, 0)[1].tolist()
    leaves = [0] * count
    for parent, child in reversed(outwards):
        leaves[parent] += leaves[child] or 1
    widths = np.maximum(leaves, 1)
    depths = np.zeros(count)
    lefts = np.zeros(count)
    roots = np.setdiff1d(np.arange(count), [child for _, child in outwards])
    lefts[roots] = np.cumsum(widths[roots]) - widths[roots]
    free = lefts.copy()
    for parent, child in outwards:
        lefts[child] = free[child] = free[parent]
        free[parent] += widths[child]
        depths[child] = depths[parent] + 1
    places = np.column_stack([lefts + widths / 2, depths])
    return places / np.maximum(np.ptp(places, axis=0), 1) * (_WIDTH, _HEIGHT)


def draw(places: np.ndarray, tree: np.ndarray, labels: np.ndarray, names: Sequence[str], title: str) -> np.ndarray:
    """Clusters in colours of their own, and noise and cut edges in grey."""
    size = np.array([_WIDTH, _HEIGHT])
    scale = ((size - 2 * _MARGIN) / np.maximum(np.ptp(places, axis=0), 1e-300)).min()
    pixels = np.rint((places - (places.min(axis=0) + places.max(axis=0)) / 2) * scale + size / 2).astype(np.int32)
    hsv = np.column_stack([(105 + 68.75 * np.arange(64)) % 180, np.full(64, 210), np.resize([200, 170, 140], 64)])
    palette = cv2.cvtColor(hsv.astype(np.uint8)[None], cv2.COLOR_HSV2BGR)[0].tolist()
    image = np.full((_HEIGHT, _WIDTH, 3), 255, np.uint8)
    shades = np.where(labels, (labels - 1) % len(palette), -1)
    palette.append(_CUT)
    kept = labels[tree[:, 0]] == labels[tree[:, 1]]
    cv2.polylines(image, list(pixels[tree[~kept]]), False, _CUT, 1, cv2.LINE_AA)
    dot = 12 if len(labels) <= _MAX_NAMES else 5 if len(labels) <= 5000 else 1
    for shade in np.unique(shades):
        cv2.polylines(
            image, list(pixels[tree[kept & (shades[tree[:, 0]] == shade)]]), False, palette[shade], 1, cv2.LINE_AA
        )
        cv2.polylines(
            image, list(pixels[shades == shade, None].repeat(2, axis=1)), False, palette[shade], dot, cv2.LINE_AA
        )
    for name, (x, y) in zip(names, pixels.tolist(), strict=True) if len(labels) <= _MAX_NAMES else ():
        draw_text(image, name[:20], (x + 9, y - 7), 0.55, _INK)
    draw_text(image, title, (16, 28), 0.65, _INK)
    return image

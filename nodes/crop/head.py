"""The ranking head, from feature maps and windows to scores, after Chen et al., "Learning to compose with professional
photographs on the web" (2017). Windows are pooled from one shared feature map.

`xp` is NumPy or PyTorch, so training and scoring run the same code.
"""

from typing import Any

import numpy as np

GRID = 16
"""The feature map's cells along each side."""
BINS = 6
"""A window's pooling bins along each side."""
FINE_CHANNELS = 82
"""The channels of the fine feature map."""
COARSE_CHANNELS = 576
"""The channels of the coarse one."""
MAPS = 4
"""The learned maps that each head pools from."""
HIDDEN_UNITS = 32
"""The width of each head's hidden layer."""
GEOMETRY_FEATURES = 14
"""The features that describe a window's size, shape and position."""
POOLED = {"none": BINS**2, "max": 14, "average": 14}
"""For each kind of spatial pyramid pooling, the values that it takes from each map."""
_CONTEXT_FEATURES = 10
"""The values from each map that describe the window's edges and what it leaves out."""
# Bilinear enlargement of the coarse map, as a matrix.
_LINE = np.stack([np.interp(np.arange(GRID) / 2 - 0.25, np.arange(GRID // 2), row) for row in np.eye(GRID // 2)], 1)
_ENLARGE = np.kron(_LINE, _LINE).astype(np.float32)


def shapes(pooling: str, heads: int) -> dict[str, tuple[int, ...]]:
    """The weights of several heads, whose scores are averaged."""
    return {
        "fine": (FINE_CHANNELS, heads * MAPS),
        "coarse": (COARSE_CHANNELS, heads * MAPS),
        "map_bias": (heads * MAPS,),
        "fc1": (heads, (POOLED[pooling] + _CONTEXT_FEATURES) * MAPS + GEOMETRY_FEATURES, HIDDEN_UNITS),
        "fc1_bias": (heads, 1, HIDDEN_UNITS),
        "fc2": (heads, HIDDEN_UNITS, 1),
    }


def project(weights: dict[str, Any], fine: Any, coarse: Any, xp: Any = np) -> Any:
    """A few positive maps for each head, as (pictures, GRID, GRID, maps), each with a mean of 1."""
    logits = fine @ weights["fine"] + xp.asarray(_ENLARGE) @ (coarse @ weights["coarse"]) + weights["map_bias"]
    maps = xp.logaddexp(logits, xp.zeros_like(logits)) + 0.01
    return (maps / maps.mean(axis=1, keepdims=True)).reshape(len(fine), GRID, GRID, -1)


def score(
    weights: dict[str, Any], maps: Any, boxes: Any, aspect: Any, pooling: str, context: bool, xp: Any = np
) -> Any:
    """(heads, pictures, windows), for boxes as (pictures, windows, 4) corners from 0 to 1.

    Without `context` a head sees only what is inside the window, as in the paper.
    """
    pictures, windows = boxes.shape[:2]
    heads = len(weights["fc1"])
    x0, y0, x1, y1 = (boxes[..., side] for side in range(4))
    rows = _bins(y0, y1, xp).reshape(pictures, -1, GRID) @ maps.reshape(pictures, GRID, -1)
    cells = _bins(x0, x1, xp)[:, :, None] @ rows.reshape(pictures, windows, BINS + 2, GRID, -1)
    cells = cells.reshape(pictures * windows, (BINS + 2) ** 2, -1)
    fixed = xp.asarray(_REGIONS) @ cells
    if pooling == "average":
        pooled = fixed[:, 8:] - 1
    else:
        inside = cells.reshape(len(cells), BINS + 2, BINS + 2, -1)[:, 1:-1, 1:-1] - 1
        levels = [BINS] if pooling == "none" else [1, 2, 3]
        blocks = [inside.reshape(len(cells), n, BINS // n, n, BINS // n, -1) for n in levels]
        pooled = xp.concatenate([xp.amax(b, axis=(2, 4)).reshape(len(cells), -1, heads * MAPS) for b in blocks], axis=1)
    w = x1 - x0
    h = y1 - y0
    area = (w * h).reshape(-1, 1, 1)
    kept = fixed[:, 8:9]
    around = xp.concatenate([fixed[:, :8] - 1, 4 * (kept * area - 0.7), 8 * (kept - 1) * area], axis=1)
    seen = xp.concatenate([pooled, around * float(context)], axis=1).reshape(len(cells), -1, heads, MAPS)
    seen = xp.moveaxis(seen, 2, 0).reshape(heads, len(cells), -1)
    dx = x0 + x1 - 1
    dy = y0 + y1 - 1
    wide = xp.log(aspect).clip(-0.7, 0.7)[:, None] + 0 * w
    shape = (xp.log(w / h) + xp.log(aspect)[:, None]).clip(-1, 1)
    place = [w - 0.8, h - 0.75, w * h - 0.6, abs(dx), abs(dy), dy, dx * dx, dy * dy, (w - 0.8) ** 2, (h - 0.75) ** 2]
    geometry = xp.stack([*(4 * value for value in place), wide, shape, abs(shape), shape * wide], axis=-1)
    hidden = seen @ weights["fc1"][:, :-GEOMETRY_FEATURES] + weights["fc1_bias"]
    hidden = (
        hidden + (geometry.reshape(-1, GEOMETRY_FEATURES) * float(context)) @ weights["fc1"][:, -GEOMETRY_FEATURES:]
    )
    return (hidden.clip(0) @ weights["fc2"]).reshape(heads, pictures, windows)


def _bins(low: Any, high: Any, xp: Any) -> Any:
    """Each cell's share in the window's bins along one axis, and in one more bin beyond either edge."""
    steps = xp.asarray(np.arange(-1, BINS + 2, dtype=np.float32) / BINS)
    edges = GRID * (low[..., None] + (high - low)[..., None] * steps)
    covered = (edges[..., None] - xp.asarray(np.arange(GRID, dtype=np.float32))).clip(0, 1)
    return (covered[..., 1:, :] - covered[..., :-1, :]) * (BINS / GRID / (high - low))[..., None, None]


def _regions() -> np.ndarray:
    """Means over bins: the strips on both sides of each edge, then a pyramid of 1, 2 and 3 parts a side."""
    span = np.s_[1:-1]
    areas: list[Any] = [area for line in (0, 1, -2, -1) for area in ((line, span), (span, line))]
    for parts in (1, 2, 3):
        cuts = [slice(start, start + BINS // parts) for start in range(1, BINS + 1, BINS // parts)]
        areas += [(down, across) for down in cuts for across in cuts]
    masks = np.zeros((len(areas), BINS + 2, BINS + 2), np.float32)
    for mask, area in zip(masks, areas, strict=True):
        mask[area] = 1 / mask[area].size
    return masks.reshape(len(areas), -1)


_REGIONS = _regions()

"""Border matting, as in the GrabCut paper (Rother et al., 2004): a soft edge for a hard mask, with the object's own
colours along it.

Across the outline, alpha is a ramp. Dynamic programming along the outline chooses the ramp's offset and width at each
point, so that the pixels there are best explained as mixtures of the nearest object and background colours.
"""

import math

import cv2
import numpy as np

from engine.kit.compiled import fast_kernel

BAND = 6.0
"""Pixels. The ramp lies within this distance of the outline."""
REFERENCE_PIXELS = 2e6
"""In a picture with more pixels, the band is widened in proportion to its side."""
MAX_BAND = 18.0
"""Pixels."""
_OFFSETS = np.arange(-3.0, 3.5, 0.5)
"""The offsets from the outline at which alpha may be one half, in sixths of the band."""
_WIDTHS = np.array([0.7, 1.2, 2.0, 3.0, 4.5])
"""The distances from there to where alpha is 0 or 1, in the same unit."""
_OFFSET_CHANGE_WEIGHT = 6.0
"""The weight of the squared change of offset between neighbouring points."""
_WIDTH_CHANGE_WEIGHT = 3.0
"""The same for the width."""
_OFFSET_WEIGHT = 0.1
"""The weight of the squared offset itself, which keeps the ramp near the outline."""
_WIDTH_WEIGHT = 0.04
"""The weight of the squared width, which prefers a sharp edge."""
_MIN_NOISE_STD = 5.0
"""Levels. The noise that is assumed even in flat colour."""
_MAX_RESIDUAL = 3.0
"""Standard deviations. A pixel's cost is truncated here, which makes the fit robust."""
_SHADE = 0.65
"""The share of the brightness that is set aside. Leaves and hair vary far more in that than in colour."""
_SPILL = 5.0
"""In sixths of the band: how deep the background's colour may reach into what is solid."""
_ALONG = 4
"""Points to either side whose colours are pooled."""


def matte(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """BGRA from BGR of 8 or 16 bits and a bool mask. What is wholly transparent is black."""
    result = np.zeros((*mask.shape, 4), pixels.dtype)
    white = np.iinfo(pixels.dtype).max
    band = min(BAND * max(math.sqrt(mask.size / REFERENCE_PIXELS), 1), MAX_BAND)
    x, y, w, h = cv2.boundingRect(mask.view(np.uint8))
    reach = math.ceil(band) + 2
    window = slice(max(y - reach, 0), y + h + reach), slice(max(x - reach, 0), x + w + reach)
    inside = mask[window].astype(np.uint8)
    colours = pixels[window]
    cut = result[window]
    np.multiply(colours, inside[..., None], out=cut[..., :3])
    np.multiply(inside, pixels.dtype.type(white), out=cut[..., 3])
    # Erosion leaves the picture's own border alone, so an object that is cut off there stays solid.
    outline = inside - cv2.erode(inside, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    if outline.any():
        depth, owners = cv2.distanceTransformWithLabels(1 - outline, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
        _sign(depth, inside)
        # This takes the pixels' staircase out of the outline.
        cv2.GaussianBlur(depth, (3, 3), 0, dst=depth)
        loops = [
            each.reshape(-1, 2).T.astype(int)
            for each in cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        ]
        order = [owners[ys, xs][outline[ys, xs] > 0] for xs, ys in loops]
        near = np.nonzero((depth >= -band) & (depth <= band))
        levels = colours[near].astype(np.float32) * np.float32(255 / white)
        starts = np.cumsum([0, *map(len, order)])
        levels -= np.float32(_SHADE) * levels.mean(axis=1, keepdims=True)
        soft = _soften(levels, depth[near] * np.float32(6 / band), owners[near], np.concatenate(order), starts)
        soft[:, :3] += _SHADE / (1 - _SHADE) * soft[:, :3].mean(axis=1, keepdims=True)
        soft = (soft.clip(0, 255) * (white / 255) + 0.5).astype(pixels.dtype)
        cut[near] = soft * (soft[:, 3:] > 0)
    return result


@fast_kernel
def _sign(distances: np.ndarray, inside: np.ndarray) -> None:
    """Convert distances from the outline's pixels to signed depths, in place."""
    for y in range(len(inside)):
        for x in range(inside.shape[1]):
            distances[y, x] = 0.5 + (distances[y, x] if inside[y, x] else -distances[y, x])


@fast_kernel
def _soften(
    levels: np.ndarray, depths: np.ndarray, owners: np.ndarray, order: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """The band's pixels as BGRA. Each belongs to a point of the outline, and `order` lists those loop by loop."""
    count = max(owners.max(), order.max()) + 1
    means, variances = _sides(levels, depths, owners, order, starts, count)
    costs = np.zeros((count, len(_OFFSETS), len(_WIDTHS)), np.float32)
    for at, owner in enumerate(owners):
        span = 0.0
        along = 0.0
        square = 0.0
        for channel in range(3):
            towards = means[owner, 1, channel] - means[owner, 0, channel]
            off = levels[at, channel] - means[owner, 0, channel]
            span += towards**2
            along += towards * off
            square += off**2
        noise = 3 * _MIN_NOISE_STD**2 + (variances[owner, 0] + variances[owner, 1]) / 2
        for offset in range(len(_OFFSETS)):
            for width in range(len(_WIDTHS)):
                alpha = _ramp(depths[at], offset, width)
                costs[owner, offset, width] += min(
                    (square - 2 * alpha * along + alpha**2 * span) / noise, _MAX_RESIDUAL**2
                )
    ramps = np.zeros((count, 2), np.int64)
    ramps[:, 0] = len(_OFFSETS) // 2
    for loop in range(len(starts) - 1):
        _choose(costs, order[starts[loop] : starts[loop + 1]], ramps)
    soft = np.empty((len(owners), 4), np.float32)
    for at, owner in enumerate(owners):
        alpha = _ramp(depths[at], ramps[owner, 0], ramps[owner, 1])
        behind = means[owner, 0]
        own = means[owner, 1]
        span = 3 * _MIN_NOISE_STD**2
        along = 0.0
        for channel in range(3):
            towards = behind[channel] - own[channel]
            span += towards**2
            along += towards * (levels[at, channel] - own[channel])
        nearness = min(max(1 - (depths[at] - _OFFSETS[ramps[owner, 0]]) / _SPILL, 0.0) * 1.5, 1.0)
        spill = nearness * min(max(along / span, 0.0), 1.0)
        soft[at, 3] = 255 * alpha
        for channel in range(3):
            # The more of a pixel is background, the less it says of the object's colour.
            cleaned = levels[at, channel] - spill * (behind[channel] - own[channel])
            soft[at, channel] = own[channel] + min(1 - spill, alpha) ** 2 * (cleaned - own[channel])
    return soft


@fast_kernel
def _sides(
    levels: np.ndarray, depths: np.ndarray, owners: np.ndarray, order: np.ndarray, starts: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the mean colours and the variances of background and object, from their deepest pixels."""
    own = np.zeros((count, 2, 5))
    for at, owner in enumerate(owners):
        sums = own[owner, int(depths[at] > 0)]
        weight = float(depths[at]) ** 4 + 1e-6
        sums[4] += weight
        for channel in range(3):
            sums[channel] += weight * levels[at, channel]
            sums[3] += weight * levels[at, channel] ** 2
    pooled = own.copy()
    for loop in range(len(starts) - 1):
        points = order[starts[loop] : starts[loop + 1]]
        for at, point in enumerate(points):
            for other in range(at - _ALONG, at + _ALONG + 1):
                for side in range(2):
                    for column in range(5):
                        pooled[point, side, column] += own[points[other % len(points)], side, column]
    means = np.empty((count, 2, 3))
    variances = np.empty((count, 2))
    for point in range(count):
        for side in range(2):
            # A side with no pixels, as of a hair, is taken to look like the other.
            sums = pooled[point, side if pooled[point, side, 4] else 1 - side]
            variances[point, side] = sums[3] / (sums[4] + 1e-12)
            for channel in range(3):
                means[point, side, channel] = sums[channel] / (sums[4] + 1e-12)
                variances[point, side] -= means[point, side, channel] ** 2
    return means, variances


@fast_kernel
def _choose(costs: np.ndarray, points: np.ndarray, ramps: np.ndarray) -> None:
    """Fill in the cheapest ramps along one loop. Neighbouring ramps differ by at most one offset and one width."""
    offsets = len(_OFFSETS)
    widths = len(_WIDTHS)
    totals = np.zeros((2, offsets, widths))
    moves = np.zeros((len(points), offsets, widths, 2), np.int8)
    for at, point in enumerate(points):
        before = totals[at & 1]
        after = totals[1 - (at & 1)]
        for offset in range(offsets):
            for width in range(widths):
                best = math.inf
                for old_offset in range(max(offset - 1, 0), min(offset + 2, offsets)):
                    for old_width in range(max(width - 1, 0), min(width + 2, widths)):
                        total = (
                            before[old_offset, old_width]
                            + _OFFSET_CHANGE_WEIGHT * (_OFFSETS[offset] - _OFFSETS[old_offset]) ** 2
                        )
                        total += _WIDTH_CHANGE_WEIGHT * (_WIDTHS[width] - _WIDTHS[old_width]) ** 2
                        if total < best:
                            best = total
                            moves[at, offset, width, 0] = old_offset
                            moves[at, offset, width, 1] = old_width
                own = _OFFSET_WEIGHT * _OFFSETS[offset] ** 2 + _WIDTH_WEIGHT * _WIDTHS[width] ** 2
                after[offset, width] = best + own + costs[point, offset, width]
    offset, width = divmod(totals[len(points) & 1].argmin(), widths)
    for at in range(len(points) - 1, -1, -1):
        ramps[points[at], 0] = offset
        ramps[points[at], 1] = width
        offset, width = moves[at, offset, width, 0], moves[at, offset, width, 1]


@fast_kernel
def _ramp(depth: float, offset: int, width: int) -> float:
    """Alpha at this depth. The ramp ends within the band, so that the rest stays wholly opaque or transparent."""
    reach = min(_WIDTHS[width], 6 - abs(_OFFSETS[offset]))
    return float(min(max(0.5 + (depth - _OFFSETS[offset]) / (2 * reach), 0.0), 1.0))

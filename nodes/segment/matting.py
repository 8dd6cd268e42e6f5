"""Border matting, after the GrabCut paper: a soft edge for a hard mask, and the object's own colours along it.

Across the outline, alpha is a soft step. Its place and width are chosen for each point of the outline, by dynamic
programming along it, to best explain the pixels there as mixtures of the nearest object and background.
"""

import math

import cv2
import numpy as np

from engine.kit.compiled import fast_kernel

# Pixels to each side of the outline, in a picture of up to so many.
BAND = 6.0
DEFAULT_PIXELS = 2e6
WIDEST_BAND = 18.0
# The steps to choose from, in sixths of the band: where alpha is a half, and from there to where it is 0 or 1.
_PLACES = np.arange(-3.0, 3.5, 0.5)
_WIDTHS = np.array([0.7, 1.2, 2.0, 3.0, 4.5])
# What a step costs by the square of its change from the last point's, and of being away from the outline or wide.
_PLACE_CHANGE = 6.0
_WIDTH_CHANGE = 3.0
_OFF_OUTLINE = 0.1
_WIDE = 0.04
# In levels of 255: the least noise, and the misfit in units of it beyond which a pixel says no more.
_NOISE = 5.0
_MAX_MISFIT = 3.0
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
    band = min(BAND * max(math.sqrt(mask.size / DEFAULT_PIXELS), 1), WIDEST_BAND)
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
    """From distances to the outline's pixels, to depths below its edge."""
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
    costs = np.zeros((count, len(_PLACES), len(_WIDTHS)), np.float32)
    for at, owner in enumerate(owners):
        span = 0.0
        along = 0.0
        square = 0.0
        for channel in range(3):
            towards = means[owner, 1, channel] - means[owner, 0, channel]
            off = levels[at, channel] - means[owner, 0, channel]
            span = span + towards**2
            along = along + towards * off
            square = square + off**2
        noise = 3 * _NOISE**2 + (variances[owner, 0] + variances[owner, 1]) / 2
        for place in range(len(_PLACES)):
            for width in range(len(_WIDTHS)):
                alpha = _step(depths[at], place, width)
                costs[owner, place, width] += min(
                    (square - 2 * alpha * along + alpha**2 * span) / noise, _MAX_MISFIT**2
                )
    steps = np.zeros((count, 2), np.int64)
    steps[:, 0] = len(_PLACES) // 2
    for loop in range(len(starts) - 1):
        _choose(costs, order[starts[loop] : starts[loop + 1]], steps)
    soft = np.empty((len(owners), 4), np.float32)
    for at, owner in enumerate(owners):
        alpha = _step(depths[at], steps[owner, 0], steps[owner, 1])
        behind = means[owner, 0]
        own = means[owner, 1]
        span = 3 * _NOISE**2
        along = 0.0
        for channel in range(3):
            towards = behind[channel] - own[channel]
            span = span + towards**2
            along = along + towards * (levels[at, channel] - own[channel])
        nearness = min(max(1 - (depths[at] - _PLACES[steps[owner, 0]]) / _SPILL, 0.0) * 1.5, 1.0)
        spilt = nearness * min(max(along / span, 0.0), 1.0)
        soft[at, 3] = 255 * alpha
        for channel in range(3):
            # The more of a pixel is background, the less it says of the object's colour.
            cleaned = levels[at, channel] - spilt * (behind[channel] - own[channel])
            soft[at, channel] = own[channel] + min(1 - spilt, alpha) ** 2 * (cleaned - own[channel])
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
def _choose(costs: np.ndarray, points: np.ndarray, steps: np.ndarray) -> None:
    """Fill in the cheapest run of steps along one loop. Each changes by one place and one width at most."""
    places = len(_PLACES)
    widths = len(_WIDTHS)
    totals = np.zeros((2, places, widths))
    moves = np.zeros((len(points), places, widths, 2), np.int8)
    for at, point in enumerate(points):
        before = totals[at & 1]
        after = totals[1 - (at & 1)]
        for place in range(places):
            for width in range(widths):
                best = math.inf
                for old_place in range(max(place - 1, 0), min(place + 2, places)):
                    for old_width in range(max(width - 1, 0), min(width + 2, widths)):
                        total = (
                            before[old_place, old_width] + _PLACE_CHANGE * (_PLACES[place] - _PLACES[old_place]) ** 2
                        )
                        total += _WIDTH_CHANGE * (_WIDTHS[width] - _WIDTHS[old_width]) ** 2
                        if total < best:
                            best = total
                            moves[at, place, width, 0] = old_place
                            moves[at, place, width, 1] = old_width
                own = _OFF_OUTLINE * _PLACES[place] ** 2 + _WIDE * _WIDTHS[width] ** 2
                after[place, width] = best + own + costs[point, place, width]
    place, width = divmod(totals[len(points) & 1].argmin(), widths)
    for at in range(len(points) - 1, -1, -1):
        steps[points[at], 0] = place
        steps[points[at], 1] = width
        place, width = moves[at, place, width, 0], moves[at, place, width, 1]


@fast_kernel
def _step(depth: float, place: int, width: int) -> float:
    """It ends within the band, so that the rest stays wholly solid or wholly clear."""
    reach = min(_WIDTHS[width], 6 - abs(_PLACES[place]))
    return float(min(max(0.5 + (depth - _PLACES[place]) / (2 * reach), 0.0), 1.0))

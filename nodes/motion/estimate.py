"""Estimating the empty scene, and the threshold, from a few sample frames.

Each pixel's background is the median of its samples. That fails under an animal that mostly rests, so the model also
finds whether the objects are darker or lighter than the floor. If they are darker, the floor is the bright end of the
samples. A dark spot in the median that has been seen to leave a part of its place is an animal, and all of it is
painted over with its surround. Lighter objects are handled in the negative.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import find_objects

from nodes.motion.kernels import order_statistics
from nodes.motion.light import surround
from nodes.motion.objects import object_statistics
from nodes.motion.settings import BackgroundSettings

_THIN = np.ones((7, 7), np.uint8)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class EmptyScene(NamedTuple):
    image: np.ndarray
    """The empty scene, in BGR."""
    low: np.ndarray
    high: np.ndarray
    """The range of colours that count as background at each pixel. It reaches to the surround's on the side that no
    object has, so that the place which an object has just left is no foreground.
    """
    threshold: float
    """Levels beyond that range from which a pixel is foreground."""


def estimate_background(
    samples: list[np.ndarray], earlier: np.ndarray | None, region: np.ndarray, settings: BackgroundSettings
) -> EmptyScene:
    """The background of BGR samples that are in the same light.

    Args:
        earlier: The last estimate's image, in that light. It holds the floor under what has rested since.
        region: 255 for the pixels that matter, and 0 for the others.
    """
    skipped = round(settings.envelope_share * (len(samples) - 1))
    dark_end, median, bright_end = order_statistics(samples, [skipped, len(samples) // 2, -1 - skipped])
    floor = surround(median)
    objects = object_statistics(samples, median if earlier is None else earlier, floor, region, settings)
    is_one_sided = max(objects.dark_share, 1 - objects.dark_share) >= settings.one_sided_share
    share = settings.threshold_share if is_one_sided else settings.two_sided_threshold_share
    threshold = max(share * objects.contrast, settings.min_threshold, settings.noise_factor * objects.noise)
    if not is_one_sided:
        return _with_range(median, median, median, threshold)
    if objects.dark_share > 0.5:
        image = _bright_floor(median, bright_end, earlier, floor, threshold, settings)
        return _with_range(image, image, cv2.max(image, floor), threshold)
    negative = None if earlier is None else ~earlier
    image = ~_bright_floor(~median, ~dark_end, negative, ~floor, threshold, settings)
    return _with_range(image, cv2.min(image, floor), image, threshold)


def _with_range(image: np.ndarray, low: np.ndarray, high: np.ndarray, threshold: float) -> EmptyScene:
    """A neighbour's colour is background too, so that edges may tremble by a pixel."""
    return EmptyScene(image, cv2.erode(low, _NEIGHBOURS), cv2.dilate(high, _NEIGHBOURS), threshold)


def _bright_floor(
    median: np.ndarray,
    envelope: np.ndarray,
    earlier: np.ndarray | None,
    floor: np.ndarray,
    threshold: float,
    settings: BackgroundSettings,
) -> np.ndarray:
    """The background of a scene whose objects are darker. `envelope` is the bright end of the samples."""
    image = median.copy()
    grey = _grey(median)
    depth = cv2.subtract(_grey(floor), grey)
    rise = cv2.subtract(_grey(envelope), grey)
    is_spot = depth > threshold / 2
    is_uncovered = rise > threshold / 2
    # Something thin and bright that flutters is no floor. A wide patch may be, as in a corner between dark walls.
    is_brighter = (cv2.subtract(rise, depth) > threshold / 2).view(np.uint8)
    is_uncovered &= cv2.morphologyEx(is_brighter, cv2.MORPH_TOPHAT, _THIN) == 0
    cv2.copyTo(envelope, is_uncovered.view(np.uint8), image)
    if earlier is not None:
        is_remembered = is_spot & (cv2.subtract(_grey(earlier), _grey(image)) > threshold / 2)
        cv2.copyTo(earlier, is_remembered.view(np.uint8), image)
    recovery = np.minimum(cv2.subtract(_grey(image), grey), depth)
    animals = _resting_animals(cv2.absdiff(_grey(floor), grey), depth, recovery, threshold, settings)
    if animals.any():
        cv2.copyTo(cv2.max(image, floor), animals, image)
    return image


def _resting_animals(
    deviation: np.ndarray, depth: np.ndarray, recovery: np.ndarray, threshold: float, settings: BackgroundSettings
) -> np.ndarray:
    """A mask of the dark spots that have been partly uncovered, and lie on a plain floor.

    Args:
        deviation: How far each pixel of the median is from its surround, either way.
        depth: How much darker than its surround it is.
        recovery: How much of that it has been seen to make up.
    """
    animals = np.zeros_like(depth)
    uncovered = np.flatnonzero((recovery > threshold / 2) & (recovery > depth // 4))
    if not len(uncovered):
        return animals
    # While the animals have only twitched, the threshold is still far below their contrast.
    level = max(threshold, settings.threshold_share * int(depth.take(uncovered).max())) / 2
    _, spots = cv2.connectedComponents((depth > level).view(np.uint8))
    within = np.flatnonzero(spots)
    depths = np.bincount(spots.take(within), depth.take(within))
    recovered = np.bincount(spots.take(uncovered), recovery.take(uncovered), len(depths))
    # What runs out of the picture is a wall or a cable. Label 0 is no spot.
    recovered[np.concatenate([[0], spots[0], spots[-1], spots[:, 0], spots[:, -1]])] = 0
    places = find_objects(spots)
    for number in np.flatnonzero(recovered > settings.uncovered_share * depths):
        place = tuple(slice(max(side.start - len(_THIN), 0), side.stop + len(_THIN)) for side in places[number - 1])
        spot = (spots[place] == number).view(np.uint8)
        with_edge = cv2.dilate(spot, _NEIGHBOURS)
        ring = cv2.dilate(with_edge, _THIN) - with_edge
        if cv2.mean(deviation[place], ring)[0] < settings.max_clutter * cv2.mean(depth[place], spot)[0]:
            animals[place] |= with_edge
    return animals


def _grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)

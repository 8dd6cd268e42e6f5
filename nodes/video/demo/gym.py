"""The empty gym: a block wall with windows and padding, over a varnished maple floor."""

import cv2
import numpy as np

_HORIZON = 0.58
_NAVY = (104, 62, 30)
_PLANK_WIDTH = 9
_PLANK_LENGTH = 190


def gym(width: int, height: int, random: np.random.Generator) -> np.ndarray:
    """The backdrop, as BGR `uint8`."""
    wall = _wall(width, round(height * _HORIZON), random)
    floor = _floor(width, height - len(wall), random)
    return _vignette(np.vstack([wall, _varnish(floor, wall)]))


def _wall(width: int, height: int, random: np.random.Generator) -> np.ndarray:
    wall = np.empty((height, width, 3), np.uint8)
    course = max(height // 19, 2)
    wall[:] = (190, 192, 190)
    for row, top in enumerate(range(0, height, course)):
        for left in range(-course * (row % 2), width, 2 * course):
            shade = int(random.integers(-3, 4))
            corner = (left + 2 * course - 2, top + course - 2)
            cv2.rectangle(wall, (left, top), corner, (206 + shade, 209 + shade, 208 + shade), cv2.FILLED)

    def band(top: float, bottom: float, colour: tuple[int, int, int], left: float = 0, right: float = width) -> None:
        wall[round(top * height) : round(bottom * height), max(round(left), 0) : max(round(right), 0)] = colour

    for left in np.arange(0.2 * height, width, 0.98 * height):
        band(0.07, 0.33, (120, 116, 110), left, left + 0.7 * height)
        band(0.33, 0.345, (160, 160, 158), left - 0.015 * height, left + 0.715 * height)
        for pane in left + height * (0.012 + 0.172 * np.arange(4)):
            band(0.082, 0.195, (250, 232, 208), pane, pane + 0.16 * height)
            band(0.205, 0.318, (252, 243, 230), pane, pane + 0.16 * height)
    band(0.52, 0.555, _NAVY)
    band(0.565, 0.577, (170, 130, 70))
    band(0.66, 0.97, (70, 42, 22))
    for left in np.arange(-0.05 * height, width, 0.2 * height):
        band(0.665, 0.96, (122, 76, 40), left, left + 0.193 * height)
        band(0.665, 0.675, (150, 104, 64), left, left + 0.193 * height)
    band(0.97, 1, (44, 40, 38))
    return _lit(cv2.GaussianBlur(wall, (0, 0), 0.9), np.linspace(1.02, 0.88, 8)[:, None])


def _floor(width: int, height: int, random: np.random.Generator) -> np.ndarray:
    """Planks and court lines, drawn from above and then put in perspective."""
    across = round(560 * width / height)
    deep = 720
    planks = np.empty((deep, across, 3), np.uint8)
    for top in range(0, deep, _PLANK_WIDTH):
        for left in range(-int(random.integers(_PLANK_LENGTH)), across, _PLANK_LENGTH):
            tone = random.normal(1, 0.035)
            colour = (128 * tone**1.7, 178 * tone**1.2, 218 * tone**0.8)
            cv2.rectangle(planks, (left, top), (left + _PLANK_LENGTH, top + _PLANK_WIDTH), colour, cv2.FILLED)
            cv2.line(planks, (left, top), (left, top + _PLANK_WIDTH), (104, 148, 188))
        planks[top] = (112, 158, 198)
    planks = _lit(planks, random.normal(1, 0.018, (deep // 2, across // 40 + 1)))
    middle = across // 2
    cv2.line(planks, (0, 110), (across, 110), _NAVY, 14)
    cv2.line(planks, (middle - 60, 110), (middle - 60, deep), _NAVY, 9)
    cv2.ellipse(planks, (middle - 60, 480), (300, 190), 0, 0, 360, _NAVY, 9, cv2.LINE_AA)
    near = 0.29 * across
    plan = np.array([(0, 0), (across, 0), (middle + near, deep), (middle - near, deep)], np.float32)
    # Twice the height, so that the far planks are averaged and do not shimmer.
    view = np.array([(0, 0), (width, 0), (width, 2 * height), (0, 2 * height)], np.float32)
    transform = cv2.getPerspectiveTransform(plan, view)
    tall = cv2.warpPerspective(planks, transform, (width, 2 * height), borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(tall, (width, height), interpolation=cv2.INTER_AREA)


def _varnish(floor: np.ndarray, wall: np.ndarray) -> np.ndarray:
    height, width = floor.shape[:2]
    small = cv2.resize(wall[::-1], (max(width // 8, 1), 40), interpolation=cv2.INTER_AREA)
    mirrored = cv2.resize(cv2.GaussianBlur(small, (0, 0), 1.4), (width, height))
    return _lit(cv2.addWeighted(floor, 0.86, mirrored, 0.14, 0), np.array([[0.86], [0.98], [1], [1], [1], [1]]))


def _vignette(image: np.ndarray) -> np.ndarray:
    x, y = np.meshgrid(np.linspace(-1, 1, 32), np.linspace(-1, 1, 18))
    return _lit(image, 1.02 - 0.11 * x**2 - 0.05 * y**2)


def _lit(image: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """The image times a coarse map that is stretched over it."""
    levels = np.clip(gain * 200, 0, 255).astype(np.uint8)
    stretched = cv2.resize(cv2.merge([levels] * 3), image.shape[1::-1])
    return cv2.multiply(image, stretched, scale=1 / 200)

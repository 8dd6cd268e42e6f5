"""Random balls, and things that are not balls or hoops but may be taken for them."""

import math

import cv2
import numpy as np

from tools.hoops.sprites import Sprite, any_colour, of_hsv

SIDE = 48
"""Pixels. Balls are drawn this wide, and then resized."""
_DOWN, _ACROSS = (np.mgrid[:SIDE, :SIDE] + 0.5) / (SIDE / 2) - 1
_NORMALS = np.dstack([_ACROSS, _DOWN, np.sqrt((1 - _ACROSS**2 - _DOWN**2).clip(0))])
_DISC = ((1 - np.hypot(_ACROSS, _DOWN)) * SIDE / 2 + 0.5).clip(0, 1)[..., None]


def render_ball(random: np.random.Generator) -> np.ndarray:
    """A shaded basketball that fills a BGRA square. Most are orange or brown, and some have panels of any colours."""
    colour = of_hsv(random.normal(6, 6), random.uniform(90, 240), random.uniform(70, 255))
    panels = [colour] * 3
    if random.random() < 0.35:
        panels = [colour if random.random() < 0.4 else any_colour(random), any_colour(random), any_colour(random)]
        panels = [panels[index % random.integers(1, 4)] for index in range(3)]
    x, y, z = np.moveaxis(_NORMALS @ cv2.Rodrigues(random.normal(0, 2, 3))[0], 2, 0)
    curved = np.abs(x) - 0.62 + 0.35 * z**2
    surface = np.array(panels)[((x > 0) * 1 + (y > 0) + (curved > 0)) % 3]
    seams = np.minimum(np.minimum(np.abs(x), np.abs(y)), np.abs(curved)) < random.uniform(0.02, 0.05)
    surface[seams] *= random.uniform(0.15, 1)
    lamp = random.normal((0, -0.7, 0.4), 0.5)
    ambient = random.uniform(0.3, 0.9)
    shading = ambient + (1.15 - ambient) * (_NORMALS @ lamp / np.linalg.norm(lamp)).clip(0)
    return _as_ball(surface * shading[..., None] * (random.uniform(0.2, 0.6) if random.random() < 0.2 else 1))


def cut_ball(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """A photograph's ball as a BGRA square. Its rim is left out, since boxes are loose."""
    x, y, w, h = box
    part = cv2.getRectSubPix(image, (max(round(0.85 * w), 2), max(round(0.85 * h), 2)), (x + w / 2, y + h / 2))
    return _as_ball(cv2.resize(part, (SIDE, SIDE)))


def _as_ball(colours: np.ndarray) -> np.ndarray:
    return np.dstack([colours.clip(0, 255) * _DISC, 255 * _DISC]).astype(np.uint8)


def moving_ball(ball: np.ndarray, width: float, streak: np.ndarray) -> Sprite:
    """The ball at this width, smeared over a `streak` in pixels."""
    side = max(round(width), 3)
    margin = math.ceil(np.abs(streak).max() / 2) + 1
    pixels = cv2.resize(ball, (side, side), interpolation=cv2.INTER_AREA)
    pixels = cv2.copyMakeBorder(pixels, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    blur = np.zeros((2 * margin + 1,) * 2, np.float32)
    offset = np.rint(streak / 2).astype(int)
    cv2.line(blur, (margin - offset).tolist(), (margin + offset).tolist(), 1.0)
    return Sprite(cv2.filter2D(pixels, -1, blur / blur.sum()), margin + side / 2, margin + side / 2)


def render_person(random: np.random.Generator, head: float) -> Sprite:
    """A head of this width in pixels, on shoulders, with arms at any angle. It is anchored at the head."""
    half = math.ceil(4 * head)
    pixels = np.zeros((2 * half, 2 * half, 4), np.uint8)
    skin = [*of_hsv(random.normal(9, 3), random.uniform(60, 160), random.uniform(50, 235)), 255]
    shirt = [*any_colour(random), 255]

    def at(point: np.ndarray | tuple[float, float]) -> list[int]:
        return np.rint(half + head * np.asarray(point)).astype(int).tolist()

    def limb(start: np.ndarray | tuple, end: np.ndarray | tuple, colour: list, width: float) -> None:
        cv2.line(pixels, at(start), at(end), colour, max(round(width * head), 1), cv2.LINE_AA)

    limb((0, 0), (0, 1), skin, 0.55)
    limb((0, 1.8), (random.normal(0, 0.4), 4), shirt, random.uniform(1.4, 2.1))
    limb((0, -0.2), (0, 0.1), [*np.full(3, random.uniform(10, 70)), 255], 1.0)
    limb((random.normal(0, 0.1), 0.05), (random.normal(0, 0.1), 0.25), skin, random.uniform(0.3, 0.85))
    for side in -1, 1:
        joint = np.array([0.8 * side, 1.2])
        for width in 0.5, 0.38:
            angle = random.normal(-math.pi / 2 + 0.6 * side, 0.9)
            end = joint + 1.6 * np.array([math.cos(angle), math.sin(angle)])
            limb(joint, end, skin, width)
            joint = end
        limb(joint, joint + random.normal(0, 0.25, 2), skin, 0.55)
    return Sprite(pixels, half, half)


def draw_clutter(image: np.ndarray, random: np.random.Generator) -> None:
    """Lines, boxes and lettering, often in a ring's colour."""
    side = len(image)
    for _ in range(random.integers(1, 7)):
        colour = (
            of_hsv(random.normal(5, 6), 200, random.uniform(90, 255)) if random.random() < 0.4 else any_colour(random)
        )
        start = random.integers(0, side, 2)
        end = (start + random.normal(0, side / 5, 2) * random.choice([0.1, 1, 1], 2)).astype(int)
        thickness = int(random.integers(1, 4))
        kind = random.integers(4)
        if kind == 0:
            cv2.line(image, start.tolist(), end.tolist(), colour.tolist(), thickness, cv2.LINE_AA)
        elif kind == 3:
            text = "".join(random.choice(list("ABCDEGOQSUVWaeos03689"), 5))
            cv2.putText(
                image, text, start.tolist(), 0, random.uniform(0.3, 1.2), colour.tolist(), thickness, cv2.LINE_AA
            )
        else:
            cv2.rectangle(image, start.tolist(), end.tolist(), colour.tolist(), thickness if kind == 1 else cv2.FILLED)


def render_backdrop(random: np.random.Generator, side: int) -> np.ndarray:
    """A sky or a wall, which is often partly hidden by foliage."""
    sky = of_hsv(random.normal(106, 5), random.uniform(0, 170), random.uniform(130, 255))
    colour = sky if random.random() < 0.6 else any_colour(random)
    image = cv2.resize((colour + random.normal(0, 14, (3, 3, 1))).clip(0, 255).astype(np.uint8), (side, side))
    for _ in range(random.choice([0, 0, 2, 3, 4])):
        cells = random.integers(4, 14), random.integers(20, 64)
        noise = sum(cv2.resize(random.standard_normal((count, count), np.float32), (side, side)) for count in cells)
        leaves = of_hsv(random.uniform(12, 60), random.uniform(30, 170), random.uniform(15, 170))
        cv2.copyTo(np.full_like(image, leaves), (noise > random.uniform(-0.8, 0.9)).view(np.uint8), image)
    return image

"""Reduced pictures and parts of pictures straight from planes, with no BGR picture between.

These loops round as FFmpeg does on x86, so a frame gives the same results from its planes as from its `image`,
which is all that a recording or a user's array has. Where FFmpeg rounds otherwise, each function gives `None`.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from engine.kit.compiled import kernel
from engine.kit.picture.conversion import to_bgr
from engine.kit.picture.planes import Coding, Planes

Gains = tuple[np.int16, ...]
_ONE = 1 << 13
_FACTORS = (2, 3, 4, 6)
"""From 720p, 1080p, 1440p and 4K to the usual size for analysis. Each is a loop of its own."""


def reduce(planes: Planes, factor: int) -> np.ndarray | None:
    """The picture shrunk by a whole factor that divides both sides, as bilinear sampling would."""
    if factor not in _FACTORS or (gains := _gains(planes.coding)) is None:
        return None
    reduced = np.empty((len(planes.y) // factor, planes.width // factor, 3), np.uint8)
    _loop(factor)(planes.y, planes.u, planes.v, gains, 0, 0, reduced)
    return reduced


def part(planes: Planes, left: int, top: int, right: int, bottom: int) -> np.ndarray | None:
    right = min(right, planes.width)
    bottom = min(bottom, len(planes.y))
    if right <= left or bottom <= top or (gains := _gains(planes.coding)) is None:
        return None
    first = left - left % 2
    pairs = np.empty((bottom - top, right + right % 2 - first, 3), np.uint8)
    _loop(1)(planes.y, planes.u, planes.v, gains, first, top, pairs)
    return pairs[:, left - first : right - first]


def at(planes: Planes, columns: np.ndarray, rows: np.ndarray) -> np.ndarray | None:
    gains = _gains(planes.coding)
    if gains is None:
        return None
    found = np.empty((len(rows), len(columns), 3), np.uint8)
    _gather(planes.y, planes.u, planes.v, gains, columns, rows, found)
    return found


def warm_up() -> None:
    planes = _noise(Coding())
    for factor in _FACTORS[:2]:  # The others are rare, and each is compiled in a third of a second.
        reduce(planes, factor)
    at(planes, np.arange(2), np.arange(2))


@cache
def _gains(coding: Coding) -> Gains | None:
    """The black level, and the fixed-point gains of Y, U to blue, U and V to green, and V to red.

    Returns `None` if these do not reproduce FFmpeg's conversion on this machine.
    """
    blue, green, red = coding.luma_weights
    black, span, colour_span = coding.levels
    to_blue = 2 * (1 - blue) * 255 / colour_span
    to_red = 2 * (1 - red) * 255 / colour_span
    exact = 255 / span, to_blue, -to_blue * blue / green, -to_red * red / green, to_red
    gains = np.int16(black), *(np.int16(round(_ONE * gain)) for gain in exact)
    planes = _noise(coding)
    ours = np.empty((*planes.y.shape, 3), np.uint8)
    _loop(1)(planes.y, planes.u, planes.v, gains, 0, 0, ours)
    return gains if np.array_equal(ours, to_bgr(planes)) else None


def _noise(coding: Coding) -> Planes:
    i420 = np.random.default_rng(0).integers(0, 256, (72, 96), np.uint8)
    i420.flags.writeable = False
    return Planes.in_array(i420, coding)


@kernel
def _scaled(level: int, zero: int, gain: np.int16) -> np.int16:
    # In this form it compiles to one instruction on 16-bit lanes.
    return np.int16((np.int32(np.int16((level - zero) << 3)) * np.int32(gain)) >> 16)


@kernel
def _level(luma: np.int16, colour: np.int16) -> np.int16:
    return np.int16(min(max(np.int16(luma + colour), np.int16(0)), np.int16(255)))


@kernel
def _pixel(y: int, u: int, v: int, gains: Gains) -> tuple[np.int16, np.int16, np.int16]:
    luma = _scaled(y, int(gains[0]), gains[1])
    blue = _scaled(u, 128, gains[2])
    red = _scaled(v, 128, gains[5])
    green = np.int16(_scaled(u, 128, gains[3]) + _scaled(v, 128, gains[4]))
    return _level(luma, blue), _level(luma, green), _level(luma, red)


@kernel
def _gather(
    y: np.ndarray, u: np.ndarray, v: np.ndarray, gains: Gains, columns: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    """A row's samples are collected first, so that their conversion vectorises."""
    samples = np.empty((3, len(columns)), np.uint8)
    for down in range(len(rows)):
        row = np.uint32(rows[down])
        half_row = np.uint32(row >> 1)
        for across in range(len(columns)):
            column = np.uint32(columns[across])
            half_column = np.uint32(column >> 1)
            samples[0, across] = y[row, column]
            samples[1, across] = u[half_row, half_column]
            samples[2, across] = v[half_row, half_column]
        line = out[down].reshape(-1)
        for across in range(len(columns)):
            pixel = _pixel(samples[0, across], samples[1, across], samples[2, across], gains)
            line[3 * across], line[3 * across + 1], line[3 * across + 2] = pixel


@cache
def _loop(factor: int) -> Callable[..., None]:
    """Fills `out` from the even column `left` and the row `top` on. Only constant strides vectorise."""
    first = (factor - 1) // 2
    second = factor // 2
    half = factor // 2

    def pick(y: np.ndarray, u: np.ndarray, v: np.ndarray, gains: Gains, left: int, top: int, out: np.ndarray) -> None:
        """An odd factor's samples each fall on one pixel. Their colour planes' pattern repeats with every pair."""
        for row in range(len(out)):
            at = top + factor * row + first
            ys = y[at, left:]
            us = u[at >> 1, left >> 1 :]
            vs = v[at >> 1, left >> 1 :]
            line = out[row].reshape(-1)
            for pair in range(out.shape[1] // 2):
                one = factor * pair + first // 2
                other = factor * pair + (factor + first) // 2
                line[6 * pair], line[6 * pair + 1], line[6 * pair + 2] = _pixel(
                    ys[2 * factor * pair + first], us[one], vs[one], gains
                )
                line[6 * pair + 3], line[6 * pair + 4], line[6 * pair + 5] = _pixel(
                    ys[2 * factor * pair + factor + first], us[other], vs[other], gains
                )

    def blend(y: np.ndarray, u: np.ndarray, v: np.ndarray, gains: Gains, left: int, top: int, out: np.ndarray) -> None:
        """An even factor's samples fall between four pixels."""
        for row in range(len(out)):
            above = top + factor * row + first
            below = top + factor * row + second
            y0 = y[above, left:]
            u0 = u[above >> 1, left >> 1 :]
            v0 = v[above >> 1, left >> 1 :]
            # Saying that the rows share their colours lets the compiler work those out once.
            y1 = y[below, left:]
            shared = first // 2 == second // 2
            u1, v1 = (u0, v0) if shared else (u[below >> 1, left >> 1 :], v[below >> 1, left >> 1 :])
            line = out[row].reshape(-1)
            for x in range(out.shape[1]):
                x0 = factor * x + first
                x1 = factor * x + second
                c0 = half * x + first // 2
                c1 = half * x + second // 2
                a = _pixel(y0[x0], u0[c0], v0[c0], gains)
                b = _pixel(y0[x1], u0[c1], v0[c1], gains)
                c = _pixel(y1[x0], u1[c0], v1[c0], gains)
                d = _pixel(y1[x1], u1[c1], v1[c1], gains)
                line[3 * x] = (a[0] + b[0] + c[0] + d[0] + 2) >> 2
                line[3 * x + 1] = (a[1] + b[1] + c[1] + d[1] + 2) >> 2
                line[3 * x + 2] = (a[2] + b[2] + c[2] + d[2] + 2) >> 2

    return kernel(pick if factor % 2 else blend)

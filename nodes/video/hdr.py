"""Tone mapping of HLG and PQ pictures for an ordinary screen.

FFmpeg's own mapping spends seconds on a three-dimensional table. A curve for each channel and one matrix need none.
"""

from functools import cache

import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc

TRANSFERS = frozenset({ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67})

_WHITE = 203
"""Diffuse white in cd/m², after ITU-R BT.2408."""
_PEAK = 1000
"""The brightest highlight in cd/m²."""
# Light up to this share of white is kept as it is, and the rest is squeezed in above it.
_KNEE = 0.5
_LEVELS = 65_535
_GAMMA = 2.4
# Rows and columns are in BGR order.
_BT2020_TO_BT709 = np.array([[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]])
_TO_SIGNAL = np.rint(255 * np.linspace(0, 1, _LEVELS + 1) ** (1 / _GAMMA)).astype(np.uint8)


def tone_mapped(image: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    """A BGR `uint8` HDR signal as BT.709."""
    light: np.ndarray = cv2.LUT(image, _to_light(transfer))
    if primaries != ColorPrimaries.BT709:
        light = cv2.transform(light, _BT2020_TO_BT709)
    mapped = np.empty(image.shape, np.uint8)
    # `take` widens its indices to 64 bits, which stay in the cache only a strip at a time.
    for top in range(0, len(image), 16):
        _TO_SIGNAL.take(light[top : top + 16], out=mapped[top : top + 16], mode="wrap")
    return mapped


@cache
def _to_light(transfer: int) -> np.ndarray:
    signal = np.linspace(0, 1, 256)
    light = (_pq(signal) if transfer == ColorTrc.SMPTE2084 else _hlg(signal)) / _WHITE
    # Reinhard's curve, stretched so that the peak lands on white.
    over = (light - _KNEE).clip(0) / (1 - _KNEE)
    peak = (_PEAK / _WHITE - _KNEE) / (1 - _KNEE)
    light = light.clip(max=_KNEE) + (1 - _KNEE) * over * (1 + over / peak**2) / (1 + over)
    return np.rint(_LEVELS * light.clip(0, 1)).astype(np.uint16)


def _hlg(signal: np.ndarray) -> np.ndarray:
    """Display light in cd/m², after ITU-R BT.2100, with the system gamma applied to each channel."""
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return _PEAK * scene**1.2


def _pq(signal: np.ndarray) -> np.ndarray:
    """Display light in cd/m², after ITU-R BT.2100."""
    power = signal ** (1 / 78.84375)
    return 10_000 * ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)

"""A contact sheet: each pair's whole LR, then the same detail of HR and LR."""

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from nodes.degrade.pairs import manifest
from nodes.text import draw_text
from nodes.video.images import read_image
from nodes.vision.boxes import scaled_size

_PAIRS = 12
_COLUMNS = 2
_SIDE = 224
_GAP = 6
_CAPTION = 22
_GROUND = 32


def contact_sheet(root: Path, scale: int) -> bytes:
    """A PNG of pairs from all through the data set."""
    files = [manifest.files(entry)[:2] for entry in manifest.pairs(root)]
    chosen = [files[round(place)] for place in np.linspace(0, len(files) - 1, min(len(files), _PAIRS))]
    cards = [_card(root / hr, root / lr, scale) for hr, lr in chosen]
    columns = min(_COLUMNS, len(cards))
    cards += [np.full_like(cards[0], _GROUND)] * (-len(cards) % columns)
    sheet = np.vstack([np.hstack(cards[start : start + columns]) for start in range(0, len(cards), columns)])
    # The mark lets --overwrite tell this file from a user's of the same name.
    mark = PngImagePlugin.PngInfo()
    mark.add_text("Software", manifest.FORMAT)
    Image.fromarray(sheet[..., ::-1]).save(encoded := io.BytesIO(), "PNG", pnginfo=mark)
    return encoded.getvalue()


def _card(hr_path: Path, lr_path: Path, scale: int) -> np.ndarray:
    hr = read_image(hr_path)
    lr = read_image(lr_path)
    height, width = lr.shape[:2]
    side = min(_SIDE // scale, height, width)
    y = (height - side) // 2
    x = (width - side) // 2
    panels = (
        (hr_path.stem[-24:], lr),
        ("HR", hr[y * scale : (y + side) * scale, x * scale : (x + side) * scale]),
        ("LR", lr[y : y + side, x : x + side]),
    )
    card = np.full((_CAPTION + _SIDE + _GAP, 3 * (_SIDE + _GAP) + 2 * _GAP, 3), _GROUND, np.uint8)
    for place, (caption, image) in enumerate(panels):
        left = _GAP + place * (_SIDE + _GAP)
        factor = _SIDE / max(image.shape[:2])
        size = scaled_size(image.shape[1::-1], factor)
        fitted = cv2.resize(image, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_NEAREST)
        card[_CAPTION : _CAPTION + size[1], left : left + size[0]] = fitted
        draw_text(card[:, : left + _SIDE], caption, (left, _CAPTION - 6), 0.45, (230,) * 3)
    return card

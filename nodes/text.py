"""Text on pictures, in any script.

OpenCV draws what its built-in font has, which depends on its version. Pillow draws the rest in an installed font.
"""

import itertools
import logging
import os
import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

if TYPE_CHECKING:
    from PIL.ImageFont import FreeTypeFont

_log = logging.getLogger(__name__)

CAPITAL_HEIGHT = 21
"""Pixels, at OpenCV's font scale 1."""
_EM = 28
"""Pixels: the size of an installed font whose capitals are about as tall as OpenCV's at scale 1."""
_BUILT_IN = cv2.FONT_HERSHEY_SIMPLEX
_NO_SUCH_CHARACTER = "\U0010ffff"
_BETWEEN_WORDS = re.compile(r"([ -@\[-`{-~]+)")
_UNDRAWABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_UNUSUAL_STYLE = re.compile(r"bold|italic|oblique|light|thin|black|condensed|mono|serif|math", re.IGNORECASE)
_has_warned = False


class _Run(NamedTuple):
    text: str
    font: Path | None
    """`None` is OpenCV's own."""


class _Lettering(NamedTuple):
    """A run as Pillow draws it. `left` and `top` lead from the start of its baseline to the corner of `coverage`."""

    coverage: np.ndarray
    left: int
    top: int
    advance: int


def text_width(text: str, scale: float, thickness: int = 1) -> int:
    return sum(_run_width(run, scale, thickness) for run in _runs(text))


def draw_text(
    image: np.ndarray, text: str, origin: tuple[int, int], scale: float, colour: Sequence[float], thickness: int = 1
) -> None:
    """As `cv2.putText`, on one line: `origin` is the start of the baseline."""
    x, y = origin
    runs = _runs(text)
    for number, run in enumerate(runs, 1):
        if run.font:
            _blend(image, _lettering(run, scale), x, y, colour)
        else:
            cv2.putText(image, run.text, (x, y), _BUILT_IN, scale, colour, thickness, cv2.LINE_AA)
        if number < len(runs):
            x += _run_width(run, scale, thickness)


def _run_width(run: _Run, scale: float, thickness: int) -> int:
    if run.font:
        return _lettering(run, scale).advance
    return cv2.getTextSize(run.text, _BUILT_IN, scale, thickness)[0][0]


@lru_cache(1024)
def _runs(text: str) -> list[_Run]:
    """The text in stretches of one font each."""
    if text.isascii() and text.isprintable():
        return [_Run(text, None)]
    text = _UNDRAWABLE.sub(" ", unicodedata.normalize("NFC", text))
    pieces = [piece for word in _BETWEEN_WORDS.split(text) for piece in _word_runs(word) if piece.text]
    for place in range(1, len(pieces) - 1):
        # Words of one script stay in one run, which is what orders them if they are written from right to left.
        if pieces[place].text == " " and pieces[place - 1].font == pieces[place + 1].font:
            pieces[place] = _Run(" ", pieces[place - 1].font)
    groups = itertools.groupby(pieces, key=lambda piece: piece.font)
    return [_Run("".join(piece.text for piece in group), font) for font, group in groups]


def _word_runs(word: str) -> list[_Run]:
    """A word keeps to one font if any has all its characters."""
    if all(map(_is_built_in, word)):
        return [_Run(word, None)]
    if font := _font_with(word):
        return [_Run(word, font)]
    if len(word) > 1:
        return [run for character in word for run in _word_runs(character)]
    _warn_once(word)
    return [_Run("?", None)]


def _warn_once(character: str) -> None:
    global _has_warned
    if not _has_warned:
        _has_warned = True
        _log.warning(
            "No installed font has the character '%s' (U+%04X), so pictures show '?' for it and any others that are "
            "missing. Install a font for its script, such as one of the Noto fonts.",
            character,
            ord(character),
        )


@cache
def _is_built_in(character: str) -> bool:
    """OpenCV draws a character that it lacks as a question mark, or in version 4 as one for each byte."""
    if character.isascii():
        return True
    drawn = _built_in_sample(character)
    return drawn not in (_built_in_sample("?"), _built_in_sample("?" * len(character.encode())))


def _built_in_sample(text: str) -> bytes:
    return cv2.putText(np.zeros((32, 64), np.uint8), text, (4, 24), _BUILT_IN, 0.6, (255,)).tobytes()


@lru_cache(4096)
def _font_with(characters: str) -> Path | None:
    """The first installed font that draws each of them as something other than its sign for a missing glyph."""
    from PIL import ImageFont

    for path in _installed_fonts():
        try:
            font = ImageFont.truetype(path, _EM, layout_engine=ImageFont.Layout.BASIC)
            missing = _render(font, _NO_SUCH_CHARACTER).coverage
            if not any(np.array_equal(_render(font, character).coverage, missing) for character in characters):
                return path
        except (OSError, ValueError):  # It is damaged, or has only bitmaps of another size.
            continue
    return None


@cache
def _installed_fonts() -> list[Path]:
    """The font files of Linux, macOS and Windows, with upright sans-serif faces first."""
    shared = os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share"
    own = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    folders = [f"{base}/fonts" for base in (own, *shared.split(":"))]
    folders += ["~/.fonts", "~/Library/Fonts", "/Library/Fonts", "/System/Library/Fonts"]
    folders += ["$WINDIR/Fonts", "$LOCALAPPDATA/Microsoft/Windows/Fonts"]
    fonts = {
        path
        for folder in folders
        for path in Path(os.path.expanduser(os.path.expandvars(folder))).rglob("*")  # noqa: PTH111  (it never raises)
        # Apple's LastResort has a placeholder for every character.
        if path.suffix.lower() in (".ttf", ".ttc", ".otf", ".otc") and path.stem != "LastResort"
    }
    return sorted(fonts, key=lambda path: (bool(_UNUSUAL_STYLE.search(path.stem)), path.name, path))


@lru_cache(512)
def _lettering(run: _Run, scale: float) -> _Lettering:
    from PIL import ImageFont

    assert run.font
    return _render(ImageFont.truetype(run.font, max(round(_EM * scale), 1)), run.text)


def _render(font: "FreeTypeFont", text: str) -> _Lettering:
    from PIL import Image, ImageDraw

    left, top, right, bottom = map(round, font.getbbox(text, anchor="ls"))
    sheet = Image.new("L", (max(right - left, 1), max(bottom - top, 1)))
    ImageDraw.Draw(sheet).text((-left, -top), text, 255, font, anchor="ls")
    return _Lettering(np.asarray(sheet, np.float32) / 255, left, top, round(font.getlength(text)))


def _blend(image: np.ndarray, lettering: _Lettering, x: int, y: int, colour: Sequence[float]) -> None:
    left = x + lettering.left
    top = y + lettering.top
    coverage = lettering.coverage[max(-top, 0) :, max(-left, 0) :]
    region = np.atleast_3d(image)[max(top, 0) :, max(left, 0) :][: coverage.shape[0], : coverage.shape[1]]
    alpha = coverage[: region.shape[0], : region.shape[1], None]
    region[:] = np.rint(region + alpha * (np.array(colour, np.float32) - region))

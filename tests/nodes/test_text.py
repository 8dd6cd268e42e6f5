"""Text in scripts that OpenCV's font lacks."""

import os
import struct

import cv2
import numpy as np
import pytest

from nodes import text
from tests.pipelines import engine

# Characters for private use, which no font of the machine is likely to have.
BLOCK = "\U000f1234"
ABSENT = "\U000f1235"
ALSO_ABSENT = "\U000f1236"


def font_of_one_block():
    """A TrueType file of 1,000 units to the em. It draws BLOCK as a filled square of 800, and lacks all else."""
    square = struct.pack(">5h2H4B8h", 1, 0, 0, 800, 800, 3, 0, 1, 1, 1, 1, 0, 0, 800, 0, 0, 800, 0, -800)
    tables = {
        b"cmap": struct.pack(">4HI2H6I", 0, 1, 3, 10, 12, 12, 0, 28, 0, 1, ord(BLOCK), ord(BLOCK), 1),
        b"glyf": square,
        b"head": struct.pack(">4I2H16x4h5H", 0x10000, 0, 0, 0x5F0F3CF5, 0, 1000, 0, 0, 800, 800, 0, 8, 2, 0, 0),
        b"hhea": struct.pack(">I3hH22xH", 0x10000, 800, -200, 0, 1000, 2),
        b"hmtx": struct.pack(">4H", 1000, 0, 1000, 0),
        b"loca": struct.pack(">3H", 0, 0, len(square) // 2),
        b"maxp": struct.pack(">I3H22x", 0x10000, 2, 4, 1),
    }
    directory = struct.pack(">IH6x", 0x10000, len(tables))
    body = b""
    for tag, table in tables.items():
        directory += struct.pack(">4s3I", tag, 0, 12 + 16 * len(tables) + len(body), len(table))
        body += table + bytes(-len(table) % 4)
    return directory + body


@pytest.fixture(autouse=True)
def fonts(tmp_path, monkeypatch):
    (tmp_path / "fonts").mkdir()
    (tmp_path / "fonts/Block.ttf").write_bytes(font_of_one_block())
    (tmp_path / "fonts/A damaged one.ttf").write_bytes(b"no font")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_DIRS", str(tmp_path))
    monkeypatch.setattr(text, "_has_warned", False)
    caches = text._installed_fonts, text._font_with, text._runs
    for cached in caches:
        cached.cache_clear()
    yield
    for cached in caches:
        cached.cache_clear()


def drawn(words, origin=(10, 40), channels=3):
    image = np.zeros((60, 300, channels), np.uint8)
    text.draw_text(image, words, origin, 1.0, (200,) * channels)
    return image


@pytest.mark.parametrize("channels", [1, 3])
def test_an_installed_font_draws_what_opencv_cannot(channels, caplog):
    image = drawn(BLOCK, channels=channels)
    assert cv2.boundingRect(image[..., -1] // 100) == pytest.approx((10, 18, 22, 22), abs=1)
    assert image.max() == 200 and not caplog.messages


def test_scripts_follow_one_another_on_the_line():
    start = 10 + text.text_width("7 ", 1.0)
    parts = drawn("7 ") + drawn(BLOCK, (start, 40)) + drawn(": in", (start + 28, 40))
    assert np.array_equal(drawn(f"7 {BLOCK}: in"), parts)
    assert text.text_width(f"7 {BLOCK}", 1.0) == start + 18


@pytest.mark.parametrize(("origin", "area"), [((-12, 10), 100), ((290, 72), 100), ((-99, 40), 0), ((10, 999), 0)])
def test_text_is_cut_at_the_pictures_edge(origin, area):
    assert np.count_nonzero(drawn(BLOCK, origin)[..., 0] > 100) == pytest.approx(area, abs=21 if area else 0)


def test_missing_characters_are_told_of_once(caplog):
    assert np.array_equal(drawn(f"a{ABSENT}"), drawn("a?"))
    assert np.array_equal(drawn(ALSO_ABSENT), drawn("?"))
    assert len(caplog.messages) == 1 and "U+F1235" in caplog.text


def test_line_breaks_and_undecodable_bytes_become_spaces():
    assert np.array_equal(drawn("a\nb\udcffc\0d"), drawn("a b c d"))


@pytest.mark.cold
def test_cluster_prints_and_draws_names_that_stdout_cannot_encode(tmp_path):
    (tmp_path / "edges.txt").write_text("ཀ b 1\nb c 5\n", "utf-8")
    variables = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = engine("cluster", "edges.txt", "-k", 2, "--plot", "plot.png", cwd=tmp_path, env=variables)
    assert done.returncode == 0 and "\\u0f40\t" in done.stdout, done.stderr
    assert "U+0F40" in done.stderr

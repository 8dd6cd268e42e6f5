"""Reading the pictures of a board, and writing a board to print."""

import io
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from engine.kit.errors import Refused
from engine.kit.picture import Picture
from nodes.progress import progress
from nodes.video.clip import Span
from nodes.video.images import list_images, read_image
from nodes.video.listing import is_image_name
from nodes.video.readers import open_clip
from nodes.video.survey import survey
from nodes.vision.boxes import Size
from nodes.world.calibration.boards import BoardView, Charuco, Chessboard

MAX_PICTURES = 100
"""Of each video or folder, this many are searched, spread evenly."""
_DOTS_PER_INCH = 300
_PAGE = 3300, 2480
"""Dots. This fits both A4 and US Letter."""
_MARGIN = 200
"""Dots. A board is found only with white around it."""


class BoardSearch(NamedTuple):
    views: list[BoardView]
    pictures: int
    """How many were searched."""
    example: np.ndarray
    """One of them in grey, which shows the board if any does."""

    @property
    def size(self) -> Size:
        return self.example.shape[1], self.example.shape[0]


def search(inputs: list[Path], board: Chessboard | Charuco) -> BoardSearch:
    """Find the board in videos, photos and folders of photos."""
    views: list[BoardView] = []
    count = 0
    example = None
    listed = [_pictures_of(path) for path in inputs]
    with progress(0, sum(total for total, _ in listed), "pictures") as advance:
        for name, picture in (each for _, pictures in listed for each in pictures):
            count += 1
            view = board.find(picture.grey)
            if view and views and example is not None and picture.grey.shape != example.shape:
                raise Refused(
                    "{} is {}x{}, but the pictures before it are {}x{}. ".format(
                        name, *picture.size, *example.shape[::-1]
                    )
                    + "All must come from one camera, at one size, and held one way."
                )
            example = example if views else picture.grey
            views += [view] if view else []
            advance(None)
    if example is None:
        raise Refused(f"{inputs[0]} holds no pictures. Name a video, photos, or a folder of photos.")
    return BoardSearch(views, count, example)


def _pictures_of(path: Path) -> tuple[int, Iterator[tuple[Path, Picture]]]:
    """About how many there will be, and each with its file."""
    if path.is_dir() or is_image_name(path):
        files = list_images(path) if path.is_dir() else [path]
        files = files[:: 1 + (len(files) - 1) // MAX_PICTURES] if files else []
        return len(files), ((file, Picture(read_image(file))) for file in files)
    clip = open_clip(str(path), Span())
    info = replace(clip.info, frames=clip.info.frames or round(clip.measure() * clip.rate))
    return min(info.frames or 0, MAX_PICTURES), ((path, picture) for picture in survey(info, MAX_PICTURES))


def printed(board: Chessboard | Charuco, suffix: str) -> bytes:
    """The board as large as a page allows, as a `.pdf` or a `.png` file."""
    rows, columns = board.draw(10).shape
    size = _PAGE if columns >= rows else _PAGE[::-1]
    image = Image.fromarray(
        board.draw(int(10 * min((size[0] - 2 * _MARGIN) / columns, (size[1] - 2 * _MARGIN) / rows)))
    )
    page = Image.new("1", size, 1)
    page.paste(image, ((size[0] - image.width) // 2, (size[1] - image.height) // 2))
    content = io.BytesIO()
    page.save(content, suffix[1:], dpi=(_DOTS_PER_INCH, _DOTS_PER_INCH))
    return content.getvalue()

"""`engine segment`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from engine import Refused, has_screen
from engine.kit.errors import refusing
from nodes.commands import Overwrite


def segment(
    image: Annotated[Path, typer.Argument(help="The photo.", show_default=False)],
    box: Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="A box around the object, in pixels.")] = None,
    strokes: Annotated[
        Path | None, typer.Option(help="A picture of the same size: white or green on the object, black or red off it.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The PNG to write; by default STEM-mask.png or STEM-cutout.png.")
    ] = None,
    cutout: Annotated[bool, typer.Option("--cutout", help="Write the object on transparency, not a mask.")] = False,
    components: Annotated[int | None, typer.Option(help="Gaussians in each of the two colour models.")] = None,
    gamma: Annotated[float | None, typer.Option(help="Smoothness; lower keeps finer detail and more specks.")] = None,
    iterations: Annotated[int | None, typer.Option(help="The most rounds of fitting and cutting.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Cut an object out of a photo with GrabCut. With no --box or --strokes, open the editor."""
    from functools import partial

    import numpy as np

    from nodes.segment import grabcut
    from nodes.segment.editor import Cut, Editor, with_transparency
    from nodes.segment.files import CutoutFile, Photo, read_strokes
    from nodes.video.clip import VideoError

    given: dict[str, Any] = {"components": components, "gamma": gamma, "iterations": iterations}
    cut: Cut = partial(grabcut, **{name: value for name, value in given.items() if value is not None})
    target = out or Path(f"{image.stem}-{'cutout' if cutout else 'mask'}.png")
    with refusing(ValueError, VideoError):
        region = None if box is None else _parse_box(box)
        photo = Photo(image)
        output = CutoutFile(target, [image, strokes] if strokes else [image], cutout, overwrite)
        height, width = photo.colours.shape[:2]
        if region or strokes:
            marks = read_strokes(strokes, photo.colours) if strokes else np.zeros((height, width), np.uint8)
            mask = cut(photo.colours, region or (0, 0, width, height), with_transparency(marks, photo.visible))
            print(output.save(photo, mask))
        elif has_screen():
            from nodes.segment.editor_window import EditorWindow

            # A trial refuses bad parameters, and loads the compiled code, before the user starts work.
            cut(np.pad(np.full((16, 16, 3), 255, np.uint8), ((8, 8), (8, 8), (0, 0))), (4, 4, 24, 24), None)
            EditorWindow(image.name, Editor(photo.colours, cut, photo.visible), partial(output.save, photo)).run()
        else:
            raise Refused("there is no screen to open the editor on. Give the object's box with --box X,Y,W,H.")


def _parse_box(text: str) -> tuple[float, float, float, float]:
    try:
        x, y, width, height = map(float, text.translate(str.maketrans(",;()[]", " " * 6)).split())
    except ValueError:
        raise Refused(f"--box takes four numbers, X,Y,W,H, and got '{text}'. Try --box 40,30,200,150.") from None
    return x, y, width, height

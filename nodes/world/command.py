"""`engine calibrate`"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine import Refused
from engine.kit.files import check_output_file, write_whole
from engine.kit.options import Overwrite
from engine.kit.words import counted, printable
from nodes.commands import tell

if TYPE_CHECKING:
    from nodes.world.calibration.boards import Charuco, Chessboard
    from nodes.world.calibration.fit import Fit

MIN_SIDE = 3
MAX_SIDE = 40
"""A board's corners or squares."""
ADVISED_COVERAGE = 0.5
MAX_ERROR_SHARE = 1e-3
"""Of the picture's longer side. A larger reprojection error earns a warning."""
_BOARD_SIZE = re.compile(r"\s*(\d{1,4})\s*[x\N{MULTIPLICATION SIGN}*,]\s*(\d{1,4})\s*", re.IGNORECASE)


def calibrate(
    inputs: Annotated[
        list[Path] | None, typer.Argument(help="A video of the board, photos, or a folder of them.")
    ] = None,
    board: Annotated[str | None, typer.Option(metavar="9x6", help="A chessboard's inner corners.")] = None,
    charuco: Annotated[str | None, typer.Option(metavar="8x6", help="Instead: a ChArUco board's squares.")] = None,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE.yaml", help="The lens file.")] = Path("lens.yaml"),
    to_print: Annotated[
        Path | None, typer.Option("--print", metavar="FILE", help="Only draw the board, as a .pdf or a .png.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Find a camera's focal length and distortion from pictures of a printed board."""
    pattern = _board_of(board, charuco)
    if bool(inputs) == bool(to_print):
        raise Refused("give either a video or photos of the board, or --print board.pdf to make one.")
    if to_print:
        _print(pattern, to_print, overwrite)
    elif inputs:
        _calibrate(pattern, inputs, out, overwrite)


def _board_of(board: str | None, charuco: str | None) -> "Chessboard | Charuco":
    from nodes.world.calibration.boards import Charuco, Chessboard

    if (board is None) == (charuco is None):
        raise Refused(
            "give either a chessboard's inner corners, as --board 9x6, or a ChArUco's squares, as --charuco 8x6."
        )
    match = _BOARD_SIZE.fullmatch(board or charuco or "")
    if not match or not all(MIN_SIDE <= int(side) <= MAX_SIDE for side in match.groups()):
        raise Refused(f"a board's size is two numbers from {MIN_SIDE} to {MAX_SIDE}, as in 9x6.")
    return (Chessboard if board else Charuco)(int(match[1]), int(match[2]))


def _print(board: "Chessboard | Charuco", path: Path, overwrite: bool) -> None:
    from nodes.world.calibration.files import printed

    suffix = path.suffix.lower()
    check_output_file(path, overwrite, [], "--print", suffix if suffix == ".png" else ".pdf")
    write_whole(path, printed(board, suffix))
    print(printable(f"Wrote {path}. Print it at any size, and fix it to something flat."))


def _calibrate(board: "Chessboard | Charuco", inputs: list[Path], out: Path, overwrite: bool) -> None:
    from nodes.video.encoding import write_png
    from nodes.vision.lens_files import lens_text
    from nodes.world.calibration import coverage, files, fit

    suffix = out.suffix.lower()
    check_output_file(out, overwrite, inputs, suffix=suffix if suffix == ".yml" else ".yaml")
    picture = out.with_name(f"{out.stem}-coverage.png")
    check_output_file(picture, overwrite, inputs)
    found = files.search(inputs, board)
    if not found.views:
        raise Refused(f"the board was found in none of {counted(found.pictures, 'picture')}. {_advice(board)}")
    best, other = fit.calibrate(found.views, found.size)
    write_png(picture, coverage.coverage_picture(best, found.example))
    write_whole(out, lens_text(best.lens).encode())
    searched = counted(found.pictures, "picture")
    print(f"The board was found in {len(found.views)} of {searched}; {len(best.views)} were used.")
    rival = f" The {_model_of(other)} model left {other.error:.2f} px." if other else ""
    print(f"A {_model_of(best)} lens: focal length {best.lens.matrix[0, 0]:.1f} px, error {best.error:.2f} px.{rival}")
    print(printable(f"Wrote {out} and {picture}."))
    if len(best.views) < fit.ADVISED_VIEWS:
        tell(f"warning: the views are few, so the lens is uncertain. Give {fit.ADVISED_VIEWS} or more that differ.")
    if (share := coverage.covered(best).mean()) < ADVISED_COVERAGE:
        tell(f"warning: the boards cover only {share:.0%} of the picture. Add views where {picture.name} is red.")
    if best.error > MAX_ERROR_SHARE * max(found.size):
        tell("warning: the error is large. Keep the board flat and still, and turn off zoom and stabilisation.")


def _model_of(fit: "Fit") -> str:
    return "fisheye" if fit.lens.is_fisheye else "pinhole"


def _advice(board: "Chessboard | Charuco") -> str:
    from nodes.world.calibration.boards import Chessboard

    if not isinstance(board, Chessboard):
        return "--charuco counts squares. At least eight of its markers must be sharp."
    return (
        f"--board counts inner corners: {board.columns} by {board.rows} squares have "
        f"{board.columns - 1}x{board.rows - 1}. The whole board must show, with a white margin."
    )

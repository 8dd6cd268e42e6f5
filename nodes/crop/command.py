"""`engine crop`"""

import contextlib
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
import typer
from typer.core import TyperGroup

from engine import Failed, Refused
from nodes.crop.aspect import parse_aspect
from nodes.options import Folder, Overwrite, Seed, check_file, check_folder
from nodes.record.table import CsvFile
from nodes.video.clip import VideoError

if TYPE_CHECKING:
    from nodes.crop.scorer import Scorer

_TABLE = "crops.csv"

Model = Annotated[Path | None, typer.Option(metavar="FILE", help="A model from `engine crop train`.")]
Backbone = Annotated[Path | None, typer.Option(metavar="DIR", help="A folder with the backbone, for use offline.")]


class _ImagesByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args if not args or args[0] in (*self.commands, "--help") else ["images", *args])


app = typer.Typer(cls=_ImagesByDefault, no_args_is_help=True, help="Find the best crop: engine crop IMAGE...")


@contextlib.contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except (ValueError, VideoError) as error:
        raise Refused(str(error)) from error


@app.command()
def images(
    paths: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Images, or folders of them.")],
    aspect: Annotated[str | None, typer.Option(metavar="W:H", help="The crop's shape, such as 9:16.")] = None,
    heatmap: Annotated[bool, typer.Option("--heatmap", help="Also draw where the well-scored windows lie.")] = False,
    out: Folder = Path("crops"),
    overwrite: Overwrite = False,
    model: Model = None,
    backbone: Backbone = None,
) -> None:
    """Write each image's best crop, and its coordinates in crops.csv. The word `images` may be left out."""
    from nodes.crop.scorer import Scorer
    from nodes.video.images import list_images

    with _refusing():
        ratio = None if aspect is None else parse_aspect(aspect)
        photos = [photo for path in paths for photo in (list_images(path) if path.is_dir() else [path])]
        if not photos:
            raise Refused(f"{paths[0]} holds no images.")
        check_folder(out, overwrite)
        scorer = Scorer(model, backbone)
    rows, problems = [], []
    taken = {photo.stem.casefold() for photo in photos if photo.parent.resolve() == out.resolve()}
    for photo in photos:
        stem = next(
            name
            for number in range(1, 3 * len(photos) + 2)
            if (name := f"{photo.stem}{f'-{number}' * (number > 1)}-crop").casefold() not in taken
        )
        taken.add(stem.casefold())
        try:
            rows.append(_crop(photo, out, stem, scorer, ratio, heatmap))
            print("{image}: {x},{y},{w},{h} ->".format(**rows[-1]), out / rows[-1]["file"])
        except VideoError as error:
            problems.append(str(error))
    if rows:
        with contextlib.closing(CsvFile(out / _TABLE, columns=rows[0])) as table:
            for row in rows:
                table.add({}, row)
    if problems:
        raise (Failed if rows else Refused)("\n".join(problems))


def _crop(
    photo: Path, out: Path, stem: str, scorer: "Scorer", aspect: float | None, with_heatmap: bool
) -> dict[str, Any]:
    import cv2

    from nodes.crop.heatmap import heatmap
    from nodes.video.images import read_image, read_unchanged

    image = read_image(photo)
    x, y, w, h = scorer.best(image, aspect)
    w, h = max(round(w), 1), max(round(h), 1)
    x, y = min(round(x), image.shape[1] - w), min(round(y), image.shape[0] - h)
    is_jpeg = photo.suffix.lower() in (".jpg", ".jpeg")
    whole = image if is_jpeg or (exact := read_unchanged(photo)).dtype not in (np.uint8, np.uint16) else exact
    pictures = {f"{stem}.{'jpg' if is_jpeg else 'png'}": whole[y : y + h, x : x + w]}
    if with_heatmap:
        pictures[f"{stem}-heatmap.jpg"] = heatmap(image, scorer.score)
    out.mkdir(parents=True, exist_ok=True)
    for name, picture in pictures.items():
        (out / name).write_bytes(cv2.imencode(Path(name).suffix, picture)[1].tobytes())
    return {"image": str(photo), "x": x, "y": y, "w": w, "h": h, "file": next(iter(pictures))}


@app.command()
def train(
    folder: Annotated[Path, typer.Argument(help="Photographs, with crops.csv and pairs.csv if you have them.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The model file to write.")] = Path("crop-model.npz"),
    recipe: Annotated[Literal["best", "paper"], typer.Option(help="`paper` learns from mined pairs alone.")] = "best",
    pooling: Annotated[Literal["none", "max", "average"], typer.Option(help="Spatial pyramid pooling.")] = "average",
    epochs: Annotated[int | None, typer.Option(min=1, help="Passes over the photographs.")] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    backbone: Backbone = None,
) -> None:
    """Fit the scorer to your photographs."""
    if not importlib.util.find_spec("torch"):
        raise Refused('training needs PyTorch. In the project\'s folder, run: pip install ".[train]"')
    with _refusing():
        check_file(out, overwrite)
    from nodes.crop import training
    from nodes.crop.dataset import read_folder

    with _refusing():
        training.train(
            *read_folder(folder),
            out,
            recipe=recipe,
            pooling=pooling,
            epochs=epochs,
            seed=seed,
            backbone=backbone,
            progress=lambda text: print(text, file=sys.stderr),
        )
    print(f"Wrote {out}. Use it with --model {out}")


@app.command()
def evaluate(
    folder: Annotated[Path, typer.Argument(help="Photographs with people's crops in crops.csv.")],
    model: Model = None,
    backbone: Backbone = None,
) -> None:
    """Compare the model's crops, and trivial ones, with people's."""
    from nodes.crop.dataset import read_folder
    from nodes.crop.evaluation import ALPHA, compare
    from nodes.crop.scorer import Scorer
    from nodes.video.images import read_image

    with _refusing():
        if not (crops := read_folder(folder).crops):
            raise Refused(f"{folder} has no crops.csv. It needs the columns image,x,y,w,h.")
        scorer, results = Scorer(model, backbone), []
        for photo, truths in crops.items():
            best = scorer.best(image := read_image(photo), None)
            results += [compare(image, truth, scorer.score, best) for truth in truths]
    print(f"{len(results)} crops of {len(crops)} photographs\n")
    print(f"{'protocol':27}{'chooser':15}  IoU  displacement  recall at {ALPHA}")
    for protocol, chooser in results[0]:
        iou, displacement, recall = np.mean([result[protocol, chooser] for result in results], axis=0)
        print(f"{protocol:27}{chooser:15}{iou:.3f}{displacement:14.3f}{recall:16.3f}")

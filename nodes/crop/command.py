"""`engine crop`"""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
import typer

from engine import Failed, Refused
from engine.kit.errors import refusing
from engine.kit.files import check_output_file, identities
from engine.kit.folder import OutputFolder
from engine.kit.options import SEED, Overwrite
from engine.kit.words import printable
from nodes.commands import DetectorModel, FirstByDefault, Folder, require_torch, tell
from nodes.crop.aspect import parse_aspect
from nodes.video.clip import VideoError
from nodes.write.formats.table import write_table

if TYPE_CHECKING:
    from nodes.crop.scorer import ViewScorer

_TABLE = "crops.csv"
_Chooser = Callable[[np.ndarray], tuple[int, int, int, int]]

ModelFile = Annotated[Path | None, typer.Option(metavar="FILE", help="A model from `engine crop train`.")]
BackboneFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A folder with the backbone, for use offline.")
]


app = typer.Typer(cls=FirstByDefault, no_args_is_help=True, help="Find the best crop: engine crop IMAGE...")


@app.command()
def images(
    paths: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Images, or folders of them.")],
    aspect: Annotated[str | None, typer.Option(metavar="W:H", help="The crop's shape, such as 9:16.")] = None,
    heatmap: Annotated[bool, typer.Option("--heatmap", help="Also draw where the well-scored windows lie.")] = False,
    out: Folder = Path("crops"),
    overwrite: Overwrite = False,
    model: ModelFile = None,
    backbone: BackboneFolder = None,
    detector: DetectorModel = None,
) -> None:
    """Write each image's best crop, and its coordinates in crops.csv. The word `images` may be left out."""
    from nodes.crop.scorer import ViewScorer
    from nodes.video.images import list_images

    rows = []
    problems = []
    with OutputFolder(out, overwrite, [*paths, model]) as folder, refusing(ValueError, VideoError):
        ratio = None if aspect is None else parse_aspect(aspect)
        crops = identities(folder.path / name for name in folder.earlier)
        listed = {path: list_images(path) for path in paths if path.is_dir()}
        unseen = {path: [photo for photo in found if not identities([photo]) & crops] for path, found in listed.items()}
        photos = [photo for path in paths for photo in unseen.get(path, [path])]
        if not photos:
            raise Refused(f"{paths[0]} holds no images.")
        folder.reserve(_TABLE)
        scorer = ViewScorer(model, backbone)
        choose = _chooser(scorer, ratio, detector)
        taken = {photo.stem.casefold() for photo in photos if photo.parent.resolve() == out.resolve()}
        try:
            for photo in photos:
                stems = (f"{photo.stem}{f'-{number}' * (number > 1)}-crop" for number in itertools.count(1))
                stem = next(stem for stem in stems if stem.casefold() not in taken)
                taken.add(stem.casefold())
                try:
                    rows.append(_crop(photo, folder, stem, choose, scorer if heatmap else None))
                    print(printable("{image}: {x},{y},{w},{h} -> {0}".format(out / rows[-1]["file"], **rows[-1])))
                except VideoError as error:
                    problems.append(str(error))
        finally:  # A run that is stopped lists its crops so far.
            if rows:
                write_table(folder.claim(_TABLE), rows, list(rows[0]))
        # Within the block, so that the folder keeps the earlier results.
        if problems:
            raise (Failed if rows else Refused)("\n".join(problems))


def _chooser(scorer: "ViewScorer", aspect: float | None, detector: str | None) -> _Chooser:
    from nodes.detect.files import cached_model

    if (detector or "").casefold() == "none" or not (model := detector or cached_model()):
        if aspect and not detector:
            tell("With no detector, a head may be cut. Name an ONNX model as --detector, or `default` to fetch one.")
        return lambda image: scorer.best(image, aspect)
    from nodes.crop.protected import find_protected
    from nodes.detect.network import Network

    network = Network(model)
    return lambda image: scorer.best(image, aspect, find_protected(image, network))


def _crop(
    photo: Path, folder: OutputFolder, stem: str, choose: _Chooser, mapper: "ViewScorer | None"
) -> dict[str, Any]:
    from nodes.crop.heatmap import heatmap
    from nodes.video.encoding import encode_image
    from nodes.video.images import read_image, read_unchanged
    from nodes.video.listing import is_video_name

    if is_video_name(photo) and photo.exists():
        raise VideoError(f"'{photo}' is a video. To crop one, use `engine run reframe -i {photo}`.")
    image = read_image(photo)
    x, y, w, h = choose(image)
    w = max(round(w), 1)
    h = max(round(h), 1)
    x = min(round(x), image.shape[1] - w)
    y = min(round(y), image.shape[0] - h)
    is_jpeg = photo.suffix.lower() in (".jpg", ".jpeg")
    whole = image if is_jpeg or (exact := read_unchanged(photo)).dtype not in (np.uint8, np.uint16) else exact
    pictures = {f"{stem}.{'jpg' if is_jpeg else 'png'}": whole[y : y + h, x : x + w]}
    if mapper:
        pictures[f"{stem}-heatmap.jpg"] = heatmap(image, mapper.score)
    for name, picture in pictures.items():
        folder.write(name, encode_image(picture, Path(name).suffix, photo))
    return {"image": str(photo), "x": x, "y": y, "w": w, "h": h, "file": next(iter(pictures))}


@app.command()
def train(
    folder: Annotated[Path, typer.Argument(help="Photographs, with crops.csv and pairs.csv if you have them.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="The model file to write.")] = Path(
        "crop-model.npz"
    ),
    recipe: Annotated[Literal["best", "paper"], typer.Option(help="`paper` learns from mined pairs alone.")] = "best",
    pooling: Annotated[Literal["none", "max", "average"], typer.Option(help="Spatial pyramid pooling.")] = "average",
    epochs: Annotated[int | None, typer.Option(min=1, help="Passes over the photographs.")] = None,
    seed: Annotated[int, SEED] = 0,
    overwrite: Overwrite = False,
    backbone: BackboneFolder = None,
) -> None:
    """Fit the scorer to your photographs."""
    require_torch("training")
    from nodes.crop import training
    from nodes.crop.dataset import read_folder

    with refusing(ValueError, VideoError):
        photos = read_folder(folder)
        tables = [path for path in folder.iterdir() if path.suffix.lower() == ".csv"]
        read = [*photos.photos, *tables, *(backbone.glob("*") if backbone else ()), backbone]
        check_output_file(out, overwrite, read)
        training.train(
            *photos, out, recipe=recipe, pooling=pooling, epochs=epochs, seed=seed, backbone=backbone, progress=tell
        )
    print(f"Wrote {out}. Use it with --model {out}")


@app.command()
def evaluate(
    folder: Annotated[Path, typer.Argument(help="Photographs with people's crops in crops.csv.")],
    model: ModelFile = None,
    backbone: BackboneFolder = None,
) -> None:
    """Compare the model's crops, and trivial ones, with people's."""
    from nodes.crop.dataset import read_folder
    from nodes.crop.evaluation import ALPHA, compare
    from nodes.crop.scorer import ViewScorer
    from nodes.video.images import read_image

    with refusing(ValueError, VideoError):
        crops = read_folder(folder).crops
        if not crops:
            raise Refused(f"{folder} has no crops.csv. It needs the columns image,x,y,w,h.")
        scorer = ViewScorer(model, backbone)
        results = []
        for photo, truths in crops.items():
            image = read_image(photo)
            best = scorer.best(image, None)
            results += [compare(image, truth, scorer.score, best) for truth in truths]
    print(f"{len(results)} crops of {len(crops)} photographs\n")
    print(f"{'protocol':27}{'chooser':15}  IoU  displacement  recall at {ALPHA}")
    for protocol, chooser in results[0]:
        iou, displacement, recall = np.mean([result[protocol, chooser] for result in results], axis=0)
        print(f"{protocol:27}{chooser:15}{iou:.3f}{displacement:14.3f}{recall:16.3f}")

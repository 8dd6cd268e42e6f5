"""`engine degrade`"""

from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Annotated, Literal

import typer

from engine import Failed, Refused
from engine.kit.errors import refusing
from engine.kit.folder import OutputFolder
from engine.kit.options import SEED, Overwrite, RayAddress
from nodes.commands import FirstByDefault, Folder, require_torch, tell
from nodes.video.clip import VideoError, missing

app = typer.Typer(
    cls=FirstByDefault, no_args_is_help=True, help="Make training pairs for super-resolution: engine degrade INPUT..."
)


@app.command()
def run(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Images, videos, or folders of them.")],
    out: Folder = Path("pairs"),
    recipe: Annotated[str, typer.Option(metavar="NAME", help="A shipped recipe, or a YAML file.")] = "bsrgan",
    scale: Annotated[int, typer.Option(min=1, max=16, help="HR is this many times LR.")] = 4,
    cleanup: Annotated[
        int | None, typer.Option(min=1, max=16, help="Reduce photos this many times to get HR; realsr has 2, others 1.")
    ] = None,
    variants: Annotated[int, typer.Option(min=1, help="Pairs from each photo.")] = 1,
    val: Annotated[float, typer.Option(metavar="FRACTION", help="The share of photos kept for validation.")] = 0.0,
    seed: Annotated[int, SEED] = 0,
    kernels: Annotated[Path | None, typer.Option(metavar="PATH", help="Kernels, as .mat or .npy files.")] = None,
    noise: Annotated[Path | None, typer.Option(metavar="DIR", help="Patches from `engine degrade noise`.")] = None,
    every: Annotated[int, typer.Option(min=1, metavar="N", help="Take every Nth frame of a video.")] = 1,
    sharpen: Annotated[bool, typer.Option("--sharpen", help="Write HR with Real-ESRGAN's unsharp mask.")] = False,
    patch: Annotated[int | None, typer.Option(min=1, metavar="PX", help="Also cut patches of this HR size.")] = None,
    stride: Annotated[int | None, typer.Option(min=1, metavar="PX", help="Between patches; half of one.")] = None,
    classes: Annotated[bool, typer.Option("--classes", help="Sort into easy, medium and hard, for ClassSR.")] = False,
    preview: Annotated[bool, typer.Option("--preview", help="Also draw a contact sheet.")] = False,
    workers: Annotated[int | None, typer.Option(min=1, help="By default, as many as cores and memory allow.")] = None,
    ray: RayAddress = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue a run that was stopped.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Write pairs of sharp (HR) and degraded (LR) images. The word `run` may be left out."""
    from nodes.degrade.pairs.run import make_pairs
    from nodes.degrade.pairs.settings import PairSettings

    if resume and overwrite:
        raise Refused("--resume keeps the earlier run and --overwrite removes it. Give one of them.")
    with refusing(ValueError, VideoError):
        blurs, grain = (str(path.resolve()) if path else None for path in (kernels, noise))
        settings = PairSettings(
            recipe, scale, variants, val, seed, blurs, grain, every, sharpen, patch, stride, classes, cleanup
        )
        try:
            summary = make_pairs(
                inputs, out, settings, workers=workers, ray=ray, resume=resume, overwrite=overwrite, preview=preview
            )
        except BrokenExecutor as error:
            cause = str(error) if ray else "a worker ended abruptly. If memory ran out, use fewer --workers."
            raise Failed(f"{cause} Continue with --resume.") from error
    print(summary)


@app.command()
def noise(
    paths: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Noisy photos, or folders of them.")],
    out: Folder = Path("noise"),
    preset: Annotated[Literal["64", "128", "256"], typer.Option(help="A window size, with its limits.")] = "256",
    window: Annotated[int | None, typer.Option(min=2, metavar="PX", help="Replaces the preset's window.")] = None,
    max_variance: Annotated[float | None, typer.Option(min=0, help="Keep windows flatter than this.")] = None,
    min_mean: Annotated[float | None, typer.Option(min=0, max=255, help="Keep windows brighter than this.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Collect flat patches that hold a camera's noise, for `run --noise`."""
    from nodes.degrade.estimate.noise import collect_noise, is_patch, patches_in

    if out.is_dir() and not all(is_patch(entry) or entry.name.startswith(".") for entry in out.iterdir()):
        raise Refused(f"{out} is in use, and every picture in it would count as noise. Choose another folder with -o.")
    photos = _photos(paths)
    with OutputFolder(out, overwrite, photos, patches_in) as folder, refusing(ValueError):
        folder.clear()
        summary = collect_noise(photos, folder, preset, window=window, max_variance=max_variance, min_mean=min_mean)
    print(summary)


@app.command()
def kernel(
    paths: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Photos, or folders of them.")],
    out: Folder = Path("kernels"),
    iterations: Annotated[int | None, typer.Option(min=1, help="Training steps for each photo.")] = None,
    seed: Annotated[int, SEED] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Estimate each photo's blur kernel by the KernelGAN method, for `run --kernels`."""
    require_torch("estimating a kernel")
    photos = _photos(paths)
    from engine.kit.files import FreeNames
    from nodes.degrade.estimate.kernelgan import estimate, kernel_files
    from nodes.degrade.pairs.sources import listable_name

    taken = FreeNames()
    problems = []
    with OutputFolder(out, overwrite, photos) as folder:
        for photo in photos:
            # Files are named after the stem, so a photo that repeats one gets a folder of its own.
            name = listable_name(photo.stem, taken)
            inside = "" if name == photo.stem else f"{name}/"
            try:
                kernels = estimate(photo, iterations=iterations, seed=seed, progress=tell)
            except (ValueError, VideoError) as error:
                problems.append(str(error))
                continue
            for file, data in kernel_files(kernels, photo.stem).items():
                folder.write(inside + file, data)
                print(out / (inside + file))
        # Within the block, so that the folder keeps the earlier results.
        if problems:
            raise (Refused if len(problems) == len(photos) else Failed)("\n".join(problems))


def _photos(paths: list[Path]) -> list[Path]:
    from nodes.video.images import list_images

    if absent := [path for path in paths if not path.exists()]:
        raise missing(absent[0])
    photos = [photo for path in paths for photo in (list_images(path, recursive=True) if path.is_dir() else [path])]
    if not photos:
        raise Refused(f"{paths[0]} holds no images.")
    return photos

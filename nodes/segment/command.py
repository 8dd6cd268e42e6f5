"""`engine segment`."""

import itertools
import os
import shutil
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine import Failed, Refused, has_screen
from engine.kit.errors import refusing
from engine.kit.files import check_output_file, numbered, replacing
from engine.kit.options import Overwrite
from engine.kit.words import counted
from nodes.commands import DetectorModel, tell

if TYPE_CHECKING:
    import numpy as np

    from engine import Pipeline
    from nodes.detect.network import Network
    from nodes.messages import Box
    from nodes.segment.files import CutoutFile

_Region = tuple[float, float, float, float]
_MIN_SCORE = 0.25
"""A weaker detection is not taken for the subject."""
DETECTED_MARGIN = 0.15
"""The share of a detector's box by which a video's subject may reach beyond each side."""
TRACKED_MARGIN = 0.1
"""The same for a box that the user gave. Its tracker keeps the box's shape, so it holds more background."""
VIDEO_TIGHTNESS = 4.0
"""Log odds against the object in those margins."""
VIDEO_CELLS = 10_000
"""The grid that a video's subject is cut on. It is finer than a live node's, to keep tails and legs."""
_BY_HAND = "You can give the object's box with --box X,Y,W,H."


def segment(
    file: Annotated[Path, typer.Argument(help="A photo, a video, or a folder of frames.", show_default=False)],
    box: Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="A box around the object, in pixels.")] = None,
    strokes: Annotated[
        Path | None, typer.Option(help="A picture of the same size: white or green on the object, black or red off it.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", metavar="FILE", help="By default STEM-mask.png, STEM-cutout.png or STEM-cutout.mov."
        ),
    ] = None,
    cutout: Annotated[
        bool, typer.Option("--cutout", help="Write a photo's object on transparency, not a mask.")
    ] = False,
    soft: Annotated[
        bool | None, typer.Option("--soft/--hard", help="The edge; by default soft for a cut-out, and hard for a mask.")
    ] = None,
    detector: DetectorModel = None,
    components: Annotated[int | None, typer.Option(help="Gaussians in each of the two colour models.")] = None,
    gamma: Annotated[float | None, typer.Option(help="Smoothness; lower keeps finer detail and more specks.")] = None,
    iterations: Annotated[int | None, typer.Option(help="The most rounds of fitting and cutting.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Cut an object out with GrabCut. With no --box, take the main subject, or for a photo open the editor."""
    from nodes.video.clip import VideoError
    from nodes.video.listing import is_video_name

    given = {"components": components, "gamma": gamma, "iterations": iterations}
    settings = {name: value for name, value in given.items() if value is not None}
    with refusing(ValueError, VideoError):
        region = None if box is None else _parse_box(box)
        if not (is_video_name(file) or file.is_dir()):
            from nodes.segment.files import CutoutFile

            target = out or Path(f"{file.stem}-{'cutout' if cutout else 'mask'}.png")
            output = CutoutFile(
                target, [file, *filter(None, [strokes])], cutout, cutout if soft is None else soft, overwrite
            )
            _cut_photo(file, output, region, strokes, detector, settings)
        elif strokes:
            raise Refused("--strokes is for photos. For a video, give the object's box in the first frame with --box.")
        else:
            stem = file.resolve().name if file.is_dir() else file.stem
            target = out or Path(f"{stem}-cutout.mov")
            check_output_file(target, overwrite, [file], suffix=".mov")
            _cut_video(file, target, _pipeline(file, region, detector, settings), soft is not False)


def _cut_photo(
    file: Path, output: "CutoutFile", region: _Region | None, strokes: Path | None, detector: str | None, settings: dict
) -> None:
    import numpy as np

    from nodes.segment import Settings, grabcut
    from nodes.segment.detected import cut_detected
    from nodes.segment.editor import Cut, Editor, with_transparency
    from nodes.segment.files import Photo, read_strokes

    cut: Cut = partial(grabcut, **settings)
    photo = Photo(file)
    height, width = photo.colours.shape[:2]
    if not (region or strokes or detector) and has_screen():
        from nodes.segment.editor_window import EditorWindow

        # A trial refuses bad parameters, and loads the compiled code, before the user starts work.
        cut(np.pad(np.full((16, 16, 3), 255, np.uint8), ((8, 8), (8, 8), (0, 0))), (4, 4, 24, 24), None)
        EditorWindow(file.name, Editor(photo.colours, cut, photo.visible), partial(output.save, photo)).run()
        return
    marks = read_strokes(strokes, photo.colours) if strokes else np.zeros((height, width), np.uint8)
    marks = with_transparency(marks, photo.visible)
    if region or strokes:
        mask = cut(photo.colours, region or (0, 0, width, height), marks)
    else:
        mask = cut_detected(photo.colours, _main_subject(photo.colours, detector), marks, Settings(**settings))
    print(output.save(photo, mask))


def _network(detector: str | None) -> "Network":
    from nodes.detect.network import Network

    try:
        return Network(detector or "default")
    except Refused as refusal:
        raise Refused(f"{refusal} {_BY_HAND}") from None


def _main_subject(image: "np.ndarray", detector: str | None) -> "Box":
    from nodes.detect.subjects import main_subject

    subject = main_subject(_network(detector).detect(image, _MIN_SCORE), (image.shape[1], image.shape[0]))
    if not subject:
        raise Refused(f"the detector finds no subject. {_BY_HAND}")
    x, y, w, h = map(round, subject.box)
    tell(f"Taking the {subject.label} at {x},{y},{w},{h}.")
    return subject.box


def _pipeline(file: Path, region: _Region | None, detector: str | None, settings: dict) -> "Pipeline":
    """Its `refiner` gives the subject's segments."""
    from engine import Pipeline, ahead
    from nodes import Detector, GrabCut, MainSubject, MultiTracker, ParticleFilter, Video

    pipeline = Pipeline()
    source = pipeline.add("source", Video(uri=str(file.absolute())))
    if region:
        subject = pipeline.add("tracker", ParticleFilter(method="object", box=region), frame=source)
    else:
        _network(detector)
        found = pipeline.add("detector", Detector(model=detector or "default", rate=10, threshold=0.1), frame=source)
        things = pipeline.add("things", MultiTracker(threshold=_MIN_SCORE), frame=source, detections=found)
        subject = pipeline.add(
            "subject",
            MainSubject(play=False),
            frame=ahead(source, 1),
            things=ahead(things, 1),
            detections=ahead(found, 1),
        )
    margin = TRACKED_MARGIN if region else DETECTED_MARGIN
    refiner = GrabCut(margin=margin, tightness=VIDEO_TIGHTNESS, cells=VIDEO_CELLS, **settings)
    pipeline.add("refiner", refiner, frame=ahead(source, 0.5), tracks=ahead(subject.tracks, 0.5))
    return pipeline


def _cut_video(file: Path, target: Path, pipeline: "Pipeline", is_soft: bool) -> None:
    from engine import stream
    from nodes import Video
    from nodes.progress import progress
    from nodes.segment.footage import cut_out
    from nodes.write.formats.alpha import write_with_alpha
    from nodes.write.formats.sound import sound_of

    with Video(uri=str(file.absolute())) as video:
        info = video.describe()
        counts = Counter[bool]()

    def frames() -> Iterator[tuple[float, "np.ndarray"]]:
        with progress(0, info.frames or 1, "frames") as advance:
            for frame, segments in run:
                yield frame.time, cut_out(frame.image, segments[0] if segments else None, is_soft)
                counts[bool(segments)] += 1
                advance(None)

    with stream(pipeline, ["source", "refiner"]) as run, replacing(target) as opened:
        draft = Path(opened.name)
        try:
            write_with_alpha(draft, frames(), info.rate, sound_of(info))
        except (Failed, KeyboardInterrupt):
            if counts[True]:
                opened.close()  # Windows renames no open file.
                kept = shutil.move(draft, _name_for_partial(target))
                tell(f"Wrote {kept}, which ends early: it has only the first {counted(counts.total(), 'frame')}.")
            raise
        if not counts[True]:
            raise Refused(f"no subject was found in {file}. {_BY_HAND}")
    print(f"Wrote {target}: the subject is in {counts[True]} of {counts.total()} frames")


def _name_for_partial(target: Path) -> Path:
    """A cut-out that ends early never replaces a file, even with --overwrite."""
    others = (target.with_stem(stem) for stem in numbered(f"{target.stem}-partial"))
    return next(path for path in itertools.chain([target], others) if not os.path.lexists(path))


def _parse_box(text: str) -> _Region:
    try:
        x, y, width, height = map(float, text.translate(str.maketrans(",;()[]", " " * 6)).split())
    except ValueError:
        raise Refused(f"--box takes four numbers, X,Y,W,H, and got '{text}'. Try --box 40,30,200,150.") from None
    return x, y, width, height

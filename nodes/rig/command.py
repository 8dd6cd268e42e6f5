"""`engine triangulate`"""

import dataclasses
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from engine import Failed, Refused
from engine.kit.errors import choose, refusing
from engine.kit.options import Overwrite
from engine.kit.words import counted, printable, short_path
from nodes.commands import Folder, tell

if TYPE_CHECKING:
    from engine.kit.folder import OutputFolder
    from nodes.rig.solve import RigSolution
    from nodes.rig.tracks import CameraTrack
    from nodes.vision.boxes import Size
    from nodes.vision.intrinsics import Intrinsics

RIG_FILE = "rig.yaml"
PATH_FILE = "path3d.csv"
PICTURE_FILE = "rig.png"
TRACKER = "tracker"
"""The node of a pipeline whose tracks are taken."""
MAX_OUTSIDE_SHARE = 0.1
"""If more of a track lies outside the picture, the picture's size is wrong."""
_SIZE = re.compile(r"\s*([1-9]\d{1,4})\s*[x\N{MULTIPLICATION SIGN}*,]\s*([1-9]\d{1,4})\s*", re.IGNORECASE)
_Value = TypeVar("_Value")


@dataclasses.dataclass(frozen=True)
class _Input:
    """What the command line says about one camera."""

    name: str
    source: str
    lens: "Intrinsics | None"
    size: "Size | None"


def triangulate(
    inputs: Annotated[list[str], typer.Argument(help="A track table or a clip for each camera.", show_default=False)],
    lens: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A lens file: one for all cameras, or one for each.")
    ] = None,
    size: Annotated[
        list[str] | None,
        typer.Option(metavar="WxH", help="The tables' picture size, if no lens file has it: one, or one for each."),
    ] = None,
    distance: Annotated[
        tuple[str, str, float] | None,
        typer.Option(metavar="A B METRES", help="The distance between two cameras, by name or by number from 1."),
    ] = None,
    pipeline: Annotated[str, typer.Option(metavar="NAME", help="The pipeline that tracks clips.")] = "ball",
    out: Folder = Path("rig"),
    overwrite: Overwrite = False,
) -> None:
    """Find unsynchronised cameras' clocks and poses, and the 3-D path of the object that they all filmed."""
    from engine.kit.folder import OutputFolder
    from nodes.rig import report
    from nodes.rig.files import camera_names
    from nodes.rig.solve import check_request, solve_rig
    from nodes.vision.lens_files import read_lens

    names = camera_names(inputs)
    known = distance and (_camera_named(distance[0], names), _camera_named(distance[1], names), distance[2])
    check_request(names, known)
    lenses = _for_each([read_lens(path) for path in lens or ()], len(names), "--lens")
    sizes = _for_each([_parse_size(text) for text in size or ()], len(names), "--size")
    cameras = [_Input(*each) for each in zip(names, inputs, lenses, sizes, strict=True)]
    clips = [camera for camera in cameras if _is_clip(camera.source)]
    tracks = {camera.name: _read(camera) for camera in cameras if camera not in clips}
    clips = [_with_clip_size(clip) for clip in clips]
    with OutputFolder(out, overwrite, [*inputs, *(lens or ()), pipeline]) as folder:
        folder.reserve(RIG_FILE, PATH_FILE, PICTURE_FILE, *(_table_name(clip) for clip in clips))
        tracks |= {clip.name: _read(_tracked(clip, pipeline, folder)) for clip in clips}
        try:
            solution = solve_rig([tracks[name] for name in names], known)
        except Refused as refusal:
            if clips:  # A refusal would undo the tracking, which took long and shows what went wrong.
                raise Failed(f"{refusal} The tracks are kept in {short_path(folder.path / 'tracks')}.") from None
            raise
        _write(solution, folder)
    for line in report.summary_lines(solution, has_distance=bool(known)):
        print(printable(line))
    print(f"Wrote {RIG_FILE}, {PATH_FILE} and {PICTURE_FILE} in {short_path(folder.path)}.")
    for warning in report.warnings_about(solution, has_lenses=bool(lens)):
        tell(f"warning: {warning}")


def _camera_named(word: str, names: list[str]) -> str:
    numbers = {str(number): name for number, name in enumerate(names, 1)}
    return numbers[word] if word in numbers and word not in names else choose(word, names, "camera", "--distance")


def _for_each(values: list[_Value], count: int, option: str) -> list[_Value | None]:
    if len(values) not in (0, 1, count):
        raise Refused(f"{option} is given {len(values)} times for {count} cameras. Give one for all, or one for each.")
    return [values[index % len(values)] if values else None for index in range(count)]


def _parse_size(text: str) -> "Size":
    if not (match := _SIZE.fullmatch(text)):
        raise Refused(f"--size takes a width and a height in pixels, as in 1920x1080, and got '{text}'.")
    return int(match[1]), int(match[2])


def _is_clip(source: str) -> bool:
    from nodes.video.listing import is_video_name

    if source.startswith("demo:"):
        return True
    if not Path(source).exists():
        raise Refused(f"{source} is no file. Give each camera's track table, or a recorded clip.")
    return Path(source).is_dir() or is_video_name(Path(source))


def _uri(clip: _Input) -> str:
    """An absolute path, since a relative one such as `0` may read as a camera."""
    return clip.source if clip.source.startswith("demo:") else str(Path(clip.source).absolute())


def _with_clip_size(clip: _Input) -> _Input:
    """Reads one frame, so that a bad clip or a wrong lens is refused before any tracking."""
    from nodes import Video
    from nodes.video.clip import VideoError

    with refusing(VideoError), Video(uri=_uri(clip)) as video:
        frame = next(iter(video), None)
    if frame is None:
        raise Refused(f"{clip.source} holds no frames.")
    sized = dataclasses.replace(clip, size=(frame.image.shape[1], frame.image.shape[0]))
    _lens_or_size(sized)
    return sized


def _lens_or_size(camera: _Input) -> "Intrinsics | Size":
    if camera.lens is None:
        if camera.size is None:
            raise Refused(f"{camera.source} holds no picture size. Add --size, as in --size 1920x1080, or --lens.")
        return camera.size
    size = camera.size or camera.lens.size
    if not camera.lens.fits(size):
        shapes = "{}x{}, and its lens is for {}x{}".format(*size, *camera.lens.size)
        raise Refused(f"the pictures of {camera.name} are {shapes}, which is another shape. Calibrate it as it films.")
    return camera.lens.resized(size)


def _table_name(clip: _Input) -> str:
    return f"tracks/{clip.name}.csv"


def _tracked(clip: _Input, pipeline: str, folder: "OutputFolder") -> _Input:
    """The same camera, with its track as a table in the output folder."""
    from engine import stream
    from nodes.messages import Track
    from nodes.write.formats.table import write_table

    tell(f"Tracking {clip.source} with {pipeline}.")
    columns = [field.name for field in dataclasses.fields(Track) if not field.name.startswith("_")]
    rows = []
    size = clip.size
    with stream(pipeline, TRACKER, input=_uri(clip), mode="lossless") as run:
        for found in run:
            for track in found if isinstance(found, tuple) else (found,):
                if not isinstance(track, Track):
                    raise Refused(f"the node '{TRACKER}' of {pipeline} gives a {type(track).__name__}, not tracks.")
                rows.append({name: getattr(track, name) for name in columns})
            # The pipeline may resize the frames, and its tracks are in the pixels of those.
            size = (run.stamp.width, run.stamp.height) if run.stamp else size
    path = folder.claim(_table_name(clip))
    # A table needs a row to be read, so a tracker that found nothing gets one that says so.
    write_table(path, rows or [{"frame": 0, "time": 0.0, "state": "lost"}], columns)
    return dataclasses.replace(clip, source=str(path), size=size)


def _read(camera: _Input) -> "CameraTrack":
    from nodes.rig.track_files import read_track
    from nodes.rig.tracks import CameraTrack

    times, pixels, notes = read_track(Path(camera.source))
    lens = _lens_or_size(camera)
    width, height = lens if isinstance(lens, tuple) else lens.size
    outside = int(((pixels < 0) | (pixels > (width, height))).any(axis=1).sum())
    if outside > MAX_OUTSIDE_SHARE * len(pixels):
        raise Refused(
            f"{camera.source}: {counted(outside, 'point')} of {len(pixels):,} lie outside a picture of "
            f"{width}x{height}. Give the size of the pictures that were tracked with --size."
        )
    if len(pixels) and camera.size is None and (pixels <= (width / 2, height / 2)).all():
        notes.append(f"{camera.source} stays in one quarter of its lens's {width}x{height}. If smaller, add --size")
    for note in notes:
        tell(f"warning: {note}.")
    return CameraTrack(camera.name, times, pixels, lens)


def _write(solution: "RigSolution", folder: "OutputFolder") -> None:
    from nodes.rig.files import rig_text
    from nodes.rig.picture import rig_picture
    from nodes.rig.report import PATH_COLUMNS, path_rows
    from nodes.video.encoding import png
    from nodes.write.formats.table import write_table

    folder.write(RIG_FILE, rig_text(solution.rig).encode())
    write_table(folder.claim(PATH_FILE), path_rows(solution.path), PATH_COLUMNS)
    folder.write(PICTURE_FILE, png(rig_picture(solution.rig, solution.path)))

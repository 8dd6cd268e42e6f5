"""A few pictures from all over a source's file, for a node that wants to see the whole of it before the run."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from engine.context import SourceInfo
from engine.kit.picture import Picture
from engine.kit.timing import ROUNDING
from nodes.video.clip import VideoError
from nodes.video.container import open_local, video_stream
from nodes.video.decoder import Decoder, is_timed
from nodes.video.deinterlace import stated_parity
from nodes.video.images import list_images, read_image, scaled
from nodes.video.listing import is_image_name
from nodes.video.recordings.layout import is_recording_name
from nodes.video.turn import Turn
from nodes.video.upright import Upright

_log = logging.getLogger(__name__)

MIN_SEEK_SECONDS = 2.0
"""Pictures that are closer together are reached sooner by decoding on than by seeking."""


def survey(source: SourceInfo, count: int) -> Iterator[Picture]:
    """Up to `count` pictures as the source will give them, spread evenly from its first frame to its last.

    There are none unless it is a video file or a folder of images on this machine. Damage ends the survey, and is left
    for the source to report.
    """
    return pictures_of(source, np.unique(np.linspace(0, (source.frames or 1) - 1, count).round().astype(int)))


def pictures_of(source: SourceInfo, numbers: np.ndarray) -> Iterator[Picture]:
    """As `survey`, for these rising and evenly spread frames, counted from the source's first."""
    if not (source.path and source.frames and source.rate) or is_recording_name(source.path):
        return
    path = Path(source.path)
    if not path.exists():
        _log.warning("%s is on another machine, so it cannot be sampled ahead.", path.name)
        return
    scale = source.adjustments.get("scale", 1.0)
    turn = Turn.clockwise(int(source.adjustments.get("rotate", 0)), "mirror" in source.adjustments)
    with contextlib.suppress(VideoError, av.FFmpegError):
        if path.is_dir():
            files = list_images(path)[round(source.start * source.rate) :]
            for number in numbers[numbers < len(files)]:
                yield turn.apply(Picture(scaled(read_image(files[number]), scale, f"'{path}'")))
        elif not is_image_name(path):
            yield from map(turn.apply, _pictures_at(path, source.start + numbers / source.rate, scale))


def _pictures_at(path: Path, times: np.ndarray, scale: float) -> Iterator[Picture]:
    """At these seconds of the container's clock. After a seek, a picture may be up to half their spacing early."""
    with open_local(path) as container:
        stream = video_stream(container, path)
        upright = Upright(stream.sample_aspect_ratio, scale, f"'{path}'", stated_parity(stream.codec_context))
        spacing = float(np.ptp(times)) / max(len(times) - 1, 1)
        frames = ((each.frame, each.time) for each in Decoder(container, stream).frames(skip_to=float(times[0])))
        for number, time in enumerate(times):
            earliest = time - ROUNDING
            if number and spacing > MIN_SEEK_SECONDS and is_timed(stream) and stream.time_base:
                container.seek(int(time / stream.time_base), stream=stream)
                frames = ((frame, frame.time or 0.0) for frame in container.decode(stream))
                earliest = time - spacing / 2
            found = next((frame for frame, shown_at in frames if shown_at >= earliest), None)
            if found is None:
                return
            yield upright(found)

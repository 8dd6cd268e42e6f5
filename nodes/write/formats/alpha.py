"""A video with transparency, which editors open: ProRes 4444 in a QuickTime file."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc

from engine.kit.timing import DEFAULT_RATE
from nodes.video.clip import played
from nodes.video.container import local_url
from nodes.write.formats.sound import Sound, SoundTrack

_TICKS = 90_000
_THREADS = 2
"""The encoder works on these while the next frames are cut out."""
_PIXELS = "yuva444p10le"
_TAGS: dict[str, Any] = {"colorspace": 1, "color_primaries": ColorPrimaries.BT709, "color_trc": ColorTrc.BT709}


def write_with_alpha(
    file: Path, frames: Iterator[tuple[float, np.ndarray]], rate: float | None, sound: Sound | None
) -> None:
    """`frames` are times from 0 and BGRA images, with alpha not multiplied in. The first one settles the size.

    If `frames` raises, the file is closed properly and holds the frames so far.
    """
    first = next(frames)
    tick = -1
    last = 0.0
    clock = 0.0
    height, width = first[1].shape[:2]
    base = Fraction(1, _TICKS)
    rate = rate or DEFAULT_RATE
    with ExitStack() as opened:
        output = opened.enter_context(av.open(local_url(file), "w", "mov", container_options={"fflags": "+bitexact"}))
        form: dict[str, Any] = _TAGS | {"width": width, "height": height, "pix_fmt": _PIXELS, "time_base": base}
        form |= {"thread_type": "FRAME", "thread_count": _THREADS}
        # The quicker of FFmpeg's two ProRes encoders takes only even widths.
        encoder = "prores_ks" if width % 2 else "prores"
        stream: Any = output.add_stream(encoder, Fraction(rate).limit_denominator(1001), {"profile": "4"}, **form)
        track = sound and SoundTrack(output, sound, 0.0)
        if track:
            opened.callback(track.close)

        def mux(packets: list[av.Packet]) -> None:
            for packet in packets:
                packet.duration = round(_TICKS / rate)
                output.mux(packet)

        opened.callback(lambda: mux(stream.encode(None)))
        for time, image in itertools.chain([first], frames):
            frame = av.VideoFrame.from_ndarray(np.asarray(cv2.resize(image, (width, height)), np.uint8), "bgra")
            frame = frame.reformat(format=_PIXELS, dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG)
            clock += played(time - last)
            last = time
            frame.pts = tick = max(round(clock * _TICKS), tick + 1)
            frame.time_base = base
            mux(stream.encode(frame))
            if track:
                track.write_until(clock + 1 / rate)

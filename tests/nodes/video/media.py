"""Small real media files, whose frames show their own number and whose sound marks its own time."""

from fractions import Fraction

import av
import numpy as np

SIZE = (128, 64)
SAMPLE_RATE = 48_000


def numbered(number, size=SIZE):
    """Eight stripes that spell the number in binary."""
    bits = np.array([number >> bit & 1 for bit in range(8)], np.uint8)
    row = (40 + 170 * bits)[np.arange(size[0]) * 8 // size[0]]
    return np.broadcast_to(row[None, :, None], (size[1], size[0], 3)).copy()


def number_in(image):
    height, width = image.shape[:2]
    return sum(int(image[height // 2, (2 * bit + 1) * width // 16, 1] > 128) << bit for bit in range(8))


def write(path, images, *, codec="libx264", times=None, options=None, sound=None, beeps=(), prepare=None, **muxer):
    """`sound` is a codec or (codec, rate, layout), `beeps` its seconds of tone; `prepare` adjusts the video."""
    images = [numbered(number) for number in range(images)] if isinstance(images, int) else images
    times = [number / 30 for number in range(len(images))] if times is None else times
    with av.open(f"file:{path}", "w", container_options=muxer) as output:
        video = output.add_stream(codec, 30, options or {}, time_base=Fraction(1, 30), thread_count=1)
        video.height, video.width = images[0].shape[:2]
        if prepare:
            prepare(video)
        name, rate, layout = sound if isinstance(sound, tuple) else (sound, SAMPLE_RATE, "mono")
        audio = output.add_stream(name, rate, layout=layout) if sound else None
        for image, time in zip(images, times, strict=True):
            frame = av.VideoFrame.from_ndarray(image, "bgr24").reformat(
                format=video.pix_fmt,
                dst_colorspace={1: "itu709"}.get(video.colorspace),
                dst_color_range=video.color_range,
            )
            frame.pts = round(time * 30)
            frame.time_base = Fraction(1, 30)
            output.mux(video.encode(frame))
        output.mux(video.encode(None))
        if audio:
            output.mux(audio.encode(_tones(times[0], times[-1] + 1 / 30, beeps)))
            output.mux(audio.encode(None))
    return str(path)


def _tones(start, end, beeps):
    clock = np.arange(round((end - start) * SAMPLE_RATE)) / SAMPLE_RATE
    sounding = sum(((clock >= beep) & (clock < beep + 0.05) for beep in beeps), np.zeros_like(clock))
    samples = (0.7 * sounding * np.sin(2 * np.pi * 1000 * clock)).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
    frame.sample_rate = SAMPLE_RATE
    frame.time_base = Fraction(1, SAMPLE_RATE)
    frame.pts = round(start * SAMPLE_RATE)
    return frame


def read(path):
    """The times and the images of a file's video."""
    with av.open(str(path)) as container:
        decoded = list(container.decode(video=0))
    return [frame.time for frame in decoded], [frame.to_ndarray(format="bgr24") for frame in decoded]


def beeps_in(path):
    """The seconds at which tones begin."""
    with av.open(str(path)) as container:
        loud = np.concatenate(
            [
                frame.time + np.flatnonzero(abs(frame.to_ndarray()[0]) > 0.3) / frame.sample_rate
                for frame in container.decode(audio=0)
            ]
        )
    return loud[np.diff(loud, prepend=-1) > 0.02].tolist()

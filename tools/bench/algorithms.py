"""The tracker, GrabCut and clustering beside OpenCV and SciPy, on the same inputs."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.cluster import hierarchy

from engine import Frame
from engine.testing import Harness, run_node
from nodes.cluster import mst_clusters
from nodes.segment import Settings, grabcut
from nodes.track.node import ParticleFilter
from nodes.video.node import Video
from tools.bench.children import BenchError, metered
from tools.bench.footage import OPENING, Footage
from tools.bench.rounds import interleave, ratios
from tools.bench.tables import table

CLUSTERS = 4
MARGIN = 0.15
Rect = tuple[int, int, int, int]


def milliseconds(work: Callable[[], object], repeats: int = 1) -> float:
    began = time.perf_counter()
    for _ in range(repeats):
        work()
    return 1000 * (time.perf_counter() - began) / repeats


def subject(frames: list[Frame]) -> Rect:
    """A box round the ball in the last frame, or in the picture's middle if no ball is found clear of the edges."""
    width, height = frames[-1].size
    if box := run_node(ParticleFilter, frames)[-1].track.box:
        pad = MARGIN * box.w
        x, y, w, h = map(round, (box.x - pad, box.y - pad, box.w + 2 * pad, box.h + 2 * pad))
        if min(x, y, width - x - w, height - y - h) > 0 and min(w, h) >= 16:
            return x, y, w, h
    return width * 7 // 16, height * 7 // 16, width // 8, height // 8


def our_tracker(video: Path, box: Rect) -> float:
    """From the opening's last frame to the clip's end, on BGR arrays as the peer has."""
    frames = (frame.with_image(frame.image) for frame in Video(uri=str(video)) if frame.index >= OPENING - 1)
    with Harness(ParticleFilter, method="object", box=box) as tracker:
        tracker.step(frame=next(frames))
        return statistics.fmean(milliseconds(partial(tracker.step, frame=frame)) for frame in frames)


def opencv_tracker(video: Path, box: Rect) -> float:
    times = metered(lambda result: ["tools.bench.peer_csrt", result, video, OPENING - 1, *box]).times
    return 1000 * (times[-1] - times[0]) / (len(times) - 1)


def opencv_cut(image: np.ndarray, box: Rect) -> None:
    cv2.grabCut(image, np.zeros(image.shape[:2], np.uint8), box, None, None, Settings.iterations, cv2.GC_INIT_WITH_RECT)


def scipy_clusters(points: np.ndarray, count: int) -> np.ndarray:
    return hierarchy.fcluster(hierarchy.linkage(points, "single"), count, "maxclust")


def measure(footage: Footage, rounds: int) -> str:
    frames = footage.opening
    if len(frames) < OPENING:
        raise BenchError(f"The clip must have more than {OPENING} frames.")
    x, y, w, h = box = subject(frames)
    # Both get the box's surroundings only, since OpenCV's time grows with the whole picture.
    left = max(x - w, 0)
    top = max(y - h, 0)
    patch = frames[-1].image[top : y + 2 * h, left : x + 2 * w].copy(), (x - left, y - top, w, h)
    contests = {
        ("following a box to the clip's end, per frame", "cv2.TrackerCSRT"): (
            partial(our_tracker, footage.file, box),
            partial(opencv_tracker, footage.file, box),
        ),
        (f"GrabCut, a box of {w} by {h}", "cv2.grabCut"): tuple(
            partial(milliseconds, partial(cut, *patch), 2) for cut in (grabcut, opencv_cut)
        ),
    }
    for count, repeats in ((256, 50), (2560, 3)):
        points = np.random.default_rng(0).normal(size=(count, 2))
        contests[f"clustering {count:,} points", "SciPy single linkage"] = tuple(
            partial(milliseconds, partial(cluster, points, CLUSTERS), repeats)
            for cluster in (mst_clusters, scipy_clusters)
        )
    rows = []
    for (work, name), sides in contests.items():
        # The first round loads and compiles, and is left out.
        ours, theirs = (samples[1:] for samples in interleave(dict(enumerate(sides)), rounds + 1).values())
        rows.append([work, ours, name, theirs, ratios(theirs, ours)])
    return table(["Work", "Ours, ms", "Peer", "Peer, ms", "Times as fast"], rows)

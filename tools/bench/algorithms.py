"""The tracker, GrabCut and clustering beside OpenCV and SciPy, on the same inputs."""

import time
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from scipy.cluster import hierarchy

from engine import Frame
from engine.testing import Harness, run_node
from nodes.cluster import mst_clusters
from nodes.segment import Settings, grabcut
from nodes.track.node import ParticleFilter
from tools.bench.children import BenchError
from tools.bench.footage import Footage
from tools.bench.rounds import interleave, ratios
from tools.bench.tables import table

FOLLOWED, CLUSTERS, MARGIN = 12, 4, 0.15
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


def our_tracker(frames: list[Frame], box: Rect) -> float:
    with Harness(ParticleFilter, method="object", box=box) as tracker:
        tracker.step(frame=frames[0])
        rest = iter(frames[1:])
        return milliseconds(lambda: tracker.step(frame=next(rest)), len(frames) - 1)


def opencv_tracker(name: str, frames: list[Frame], box: Rect) -> float:
    tracker, rest = getattr(cv2, name).create(), iter(frames[1:])
    tracker.init(frames[0].image, box)
    return milliseconds(lambda: tracker.update(next(rest).image), len(frames) - 1)


def opencv_cut(image: np.ndarray, box: Rect) -> None:
    cv2.grabCut(image, np.zeros(image.shape[:2], np.uint8), box, None, None, Settings.iterations, cv2.GC_INIT_WITH_RECT)


def scipy_clusters(points: np.ndarray, count: int) -> np.ndarray:
    return hierarchy.fcluster(hierarchy.linkage(points, "single"), count, "maxclust")


def measure(footage: Footage, rounds: int) -> str:
    if len(footage.opening) <= FOLLOWED:
        raise BenchError(f"The clip must have more than {FOLLOWED} frames.")
    x, y, w, h = box = subject(footage.opening[: -FOLLOWED + 1])
    frames = footage.opening[-FOLLOWED:]
    # CSRT is in the contrib build only.
    peer = "TrackerCSRT" if hasattr(cv2, "TrackerCSRT") else "TrackerMIL"
    # Both get the box's surroundings only, since OpenCV's time grows with the whole picture.
    left, top = max(x - w, 0), max(y - h, 0)
    patch = frames[0].image[top : y + 2 * h, left : x + 2 * w].copy(), (x - left, y - top, w, h)
    contests = {
        ("following a box, per frame", f"cv2.{peer}"): (
            partial(our_tracker, frames, box),
            partial(opencv_tracker, peer, frames, box),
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

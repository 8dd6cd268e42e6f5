"""Score the object tracker on labelled clips, as they are, mirrored and played backwards.

    python -m tools.score_objects FOLDER [--seeds 3] [--plain]

FOLDER holds one folder per clip, each with `video.*` and `truth.csv` (frame,x,y,w,h). Tracking starts from the first
labelled box. OpenCV's CSRT is timed beside it with OpenCV's contrib build: after `make bench`, set
PYTHONPATH=.venv/contrib.
"""

import argparse
import csv
import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from nodes.messages import Box
from nodes.track.estimate import Estimate
from nodes.track.object.embedding import Embedder, hog_embedder
from nodes.track.object.network import load_embedder
from nodes.track.object.tracker import ObjectTracker, warm_up
from nodes.track.settings import ObjectSettings

SETTINGS = ObjectSettings()


class Clip(NamedTuple):
    images: list[np.ndarray]
    truth: dict[int, Box]
    step: float


def read_clip(folder: Path) -> Clip:
    """The frames from the first labelled box to the last."""
    with (folder / "truth.csv").open(newline="", encoding="utf-8") as file:
        truth = {int(row["frame"]): Box(*(float(row[k]) for k in "xywh")) for row in csv.DictReader(file) if row["x"]}
    video = cv2.VideoCapture(str(next(folder.glob("video.*"))))
    first = min(truth, default=0)
    last = max(truth, default=-1)
    images = [video.read()[1] for _ in range(last + 1)][first:]
    return Clip(images, {frame - first: box for frame, box in truth.items()}, 1 / video.get(cv2.CAP_PROP_FPS))


def variants(clip: Clip) -> Iterator[Clip]:
    """The clip mirrored, then backwards."""
    width = clip.images[0].shape[1]
    last = len(clip.images) - 1
    mirrored = {frame: Box(width - box.x - box.w, box.y, box.w, box.h) for frame, box in clip.truth.items()}
    yield Clip([cv2.flip(image, 1) for image in clip.images], mirrored, clip.step)
    yield Clip(clip.images[::-1], {last - frame: box for frame, box in clip.truth.items()}, clip.step)


def follow(clip: Clip, seed: int, embedder: Embedder) -> tuple[list[Estimate], float]:
    """Each frame's estimate, and the CPU milliseconds per frame."""
    tracker = ObjectTracker(SETTINGS, np.random.default_rng(seed), clip.truth[0], embedder=embedder)
    start = time.process_time()
    estimates = [tracker.update(image, None, clip.step)[0] for image in clip.images]
    return estimates, 1000 * (time.process_time() - start) / len(estimates)


def success(estimates: list[Estimate], truth: dict[int, Box]) -> float:
    """The area under the success curve. A frame with no box keeps the last one."""
    overlaps = []
    last = truth[0]
    for frame, estimate in enumerate(estimates):
        last = estimate.box or last
        if frame and frame in truth:
            overlaps.append(Box.iou(last, truth[frame]))
    return float((np.array(overlaps)[:, None] > np.linspace(0, 1, 21)).mean())


def time_csrt(clip: Clip) -> float:
    """CSRT's CPU milliseconds per frame over the whole clip, or NaN without it."""
    create = getattr(cv2, "TrackerCSRT_create", None)
    if create is None:
        return float("nan")
    tracker = create()
    images = clip.images[1:]
    tracker.init(clip.images[0], tuple(round(side) for side in clip.truth[0]))
    start = time.process_time()
    for image in images:
        tracker.update(image)
    return 1000 * (time.process_time() - start) / len(images)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=1, help="how many seeds to run the unchanged clips with")
    parser.add_argument("--plain", action="store_true", help="do without the network, as a run does offline")
    options = parser.parse_args()
    embedder = hog_embedder if options.plain else load_embedder()
    cv2.setNumThreads(1)
    warm_up()
    table = []
    judged = []
    names = *(f"seed {seed}" for seed in range(options.seeds)), "mirrored", "backwards", "CPU ms", "CSRT ms"
    print(f"{'':16}", *(f"{name:>9}" for name in names))
    for path in sorted(options.folder.glob("*/truth.csv")):
        clip = read_clip(path.parent)
        if len(clip.truth) < 2:
            continue
        runs = [(clip, *follow(clip, seed, embedder)) for seed in range(options.seeds)]
        changed = [(variant, *follow(variant, 0, embedder)) for variant in variants(clip)]
        scores = [success(estimates, run.truth) for run, estimates, _ in runs + changed]
        table.append([*scores, sum(cost for _, _, cost in runs) / len(runs), time_csrt(clip)])
        print(f"{path.parent.name:16}", *(f"{value:9.3f}" for value in table[-1]), flush=True)
        for run, estimates, _ in runs[:1] + changed:
            labelled = ((estimates[frame], box) for frame, box in run.truth.items() if frame)
            judged += [(found.confidence, Box.iou(found.box, box)) for found, box in labelled if found.box]
    if not table:
        parser.error(f"no labelled clips in {options.folder}")
    print(f"{'mean':16}", *(f"{value:9.3f}" for value in np.mean(table, axis=0)))
    for low, high in itertools.pairwise((0, 0.25, 0.5, 0.8, 0.95, 1.01)):
        if found := [shared for confidence, shared in judged if low <= confidence < high]:
            wrong = np.mean(np.less(found, 0.2))
            print(
                f"confidence from {low:.2f}: {len(found)} boxes, mean overlap {np.mean(found):.2f}, {wrong:.0%} wrong"
            )


if __name__ == "__main__":
    main()

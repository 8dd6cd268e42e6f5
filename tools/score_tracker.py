"""Score the ball tracker on labelled clips, as they are and mirrored, halved, darkened and thinned.

    python -m tools.score_tracker FOLDER

FOLDER holds one folder per clip, each with `video.*` and `truth.csv` (frame,x,y,w,h; no box means no ball).
"""

import argparse
import csv
import itertools
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from engine import Frame
from engine.testing import Harness
from nodes.colour.node import HsvMask
from nodes.messages import Box, Track
from nodes.track.node import ParticleFilter
from nodes.video.node import Video


class Variant(NamedTuple):
    picture: Callable[[np.ndarray], np.ndarray] = lambda image: image
    box: Callable[[Box, int], Box] = lambda box, width: box
    every: int = 1


VARIANTS = {
    "as is": Variant(),
    "mirrored": Variant(lambda image: cv2.flip(image, 1), lambda b, width: Box(width - b.x - b.w, b.y, b.w, b.h)),
    "halved": Variant(
        lambda image: cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
        lambda box, width: Box(*(value / 2 for value in box)),
    ),
    "darkened": Variant(lambda image: cv2.convertScaleAbs(image, alpha=0.55)),
    "thinned": Variant(every=2),
}


class Verdict(NamedTuple):
    variant: str
    right: bool
    track: Track


def is_right(track: Track, truth: Box | None) -> bool:
    """The centre lies in the true box and the size is within a factor of two, or an absent ball is not tracked."""
    if truth is None:
        return track.state != "tracking"
    if track.box is None:
        return False
    x, y = track.box.centre
    inside = 0 <= x - truth.x <= truth.w and 0 <= y - truth.y <= truth.h
    return inside and 0.5 <= max(track.box.w, track.box.h) / max(truth.w, truth.h) <= 2


def read_truth(path: Path) -> dict[int, Box | None]:
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return {int(row["frame"]): Box(*(float(row[key]) for key in "xywh")) if row["x"] else None for row in rows}


def score_clip(folder: Path, seeds: list[int], method: str) -> list[Verdict]:
    """A verdict for each labelled frame of each variant and seed."""
    truth = read_truth(folder / "truth.csv")
    verdicts = []
    with ExitStack() as stack:
        masks = stack.enter_context(Harness(HsvMask, max_blobs=0))
        trackers = {
            name: [
                stack.enter_context(Harness(ParticleFilter, seed=seed, method=method, network=True)) for seed in seeds
            ]
            for name in VARIANTS
        }
        clip = stack.enter_context(av.open(str(next(folder.glob("video.*")))))
        for index, decoded in enumerate(clip.decode(video=0)):
            image = decoded.to_ndarray(format="bgr24")
            for name, variant in VARIANTS.items():
                if index % variant.every:
                    continue
                frame = Frame(variant.picture(image), index, decoded.time)
                mask = masks.step(frame=frame)
                for tracker in trackers[name]:
                    track = tracker.step(frame=frame, mask=mask).track
                    if index in truth:
                        box = truth[index]
                        verdicts.append(Verdict(name, is_right(track, box and variant.box(box, decoded.width)), track))
    return verdicts


def cost_of(folder: Path, method: str) -> float:
    """The process's CPU ms per frame for the mask and one tracker, which then have the caches to themselves."""
    costs = []
    with (
        Harness(HsvMask, max_blobs=0) as masks,
        Harness(ParticleFilter, method=method, network=True) as tracker,
    ):
        for frame in Video(uri=str(next(folder.glob("video.*")))):
            started = time.process_time()
            tracker.step(frame=frame, mask=masks.step(frame=frame))
            costs.append(time.process_time() - started)
    return 1000 * float(np.mean(costs))


def print_row(name: str, values: list[float]) -> None:
    print(f"{name:12}", *(f"{value:9.2f}" for value in values), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="the figures are means over these")
    parser.add_argument("--method", choices=["evidence", "centroid"], default="evidence")
    options = parser.parse_args()
    clips = [path.parent for path in sorted(options.folder.glob("*/truth.csv")) if read_truth(path)]
    if not clips:
        parser.error(f"{options.folder} holds no labelled clips")
    cv2.setNumThreads(1)  # Idle workers spin, which would count as CPU time.
    print(f"{'':12}", *(f"{name:>9}" for name in [*VARIANTS, "CPU ms"]))
    table = []
    boxed = []
    for clip in clips:
        verdicts = score_clip(clip, options.seeds, options.method)
        # A busy neighbour on the same core can double the time, so the best of three passes counts.
        cost = min(cost_of(clip, options.method) for _ in range(3))
        table.append([*(float(np.mean([v.right for v in verdicts if v.variant == name])) for name in VARIANTS), cost])
        boxed += [verdict for verdict in verdicts if verdict.track.box]
        print_row(clip.name, table[-1])
    print_row("mean", np.mean(table, axis=0).tolist())
    tracked = [verdict for verdict in boxed if verdict.track.state == "tracking"]
    for low, high in itertools.pairwise([0, 0.5, 0.8, 1]):
        right = [verdict.right for verdict in tracked if low < verdict.track.confidence <= high]
        print(f"tracking with confidence {low} to {high}: {sum(right)} of {len(right)} right")
    coasting = [verdict.right for verdict in boxed if verdict.track.state == "coasting"]
    print(f"coasting: {sum(coasting)} of {len(coasting)} right")


if __name__ == "__main__":
    main()

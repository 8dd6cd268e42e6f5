"""Score ball.yaml on labelled clips: python -m tools.score_balls FOLDER [--boxed NAME...]

FOLDER is as for score_tracker.py. A position is right within 10 pixels, or the ball's radius. The clips that are named
as boxed, which show several balls, are given the first true box.
"""

import argparse
import math
from pathlib import Path

import numpy as np

import engine
from nodes.messages import Box, Track
from tools.score_tracker import read_truth


def f1(tracks: list[Track], truth: dict[int, Box | None]) -> float:
    pairs = [(tracks[frame].box, true) for frame, true in truth.items()]
    right = sum(math.dist(a.centre, b.centre) <= max(10, b.w / 2, b.h / 2) for a, b in pairs if a and b)
    return 2 * right / sum(bool(a) + bool(b) for a, b in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--boxed", nargs="*", default=[])
    options = parser.parse_args()
    scores = {}
    for folder in sorted(path.parent for path in options.folder.glob("*/truth.csv")):
        truth = read_truth(folder / "truth.csv")
        box = tuple(truth[0] or ()) if folder.name in options.boxed else None
        run = engine.stream("ball", ["hindsight", "tracker"], input=next(folder.glob("video.*")), tracker={"box": box})
        path, track = zip(*((paths[0], track) for paths, track in run), strict=True)
        scores[folder.name] = f1(list(path), truth), f1(list(track), truth)
    for name, (with_hindsight, without) in (scores | {"mean": tuple(np.mean([*scores.values()], axis=0))}).items():
        print(f"{name:20} path {with_hindsight:.2f}, track {without:.2f}")


if __name__ == "__main__":
    main()

"""Score the `grabcut` node on sequences with true masks.

    python -m tools.score_segment_video FOLDER [--widen 0.08] [--jitter 0.03] [--height 720]

FOLDER holds one folder per sequence, each with images in `frames/` and masks in `truth/`. The node is given each true
mask's box, widened on each side. Flicker is the share of the object's area whose label differs from that in both
neighbouring frames, once the true boxes are aligned. `fresh` gives the node a new id, so no memory, in every frame.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np

from engine.testing import Harness, frames
from nodes.messages import Box, Track
from nodes.segment.node import GrabCut
from nodes.vision.boxes import widened

ALIGNED_SIZE = (128, 128)


def read_images(folder: Path, height: int | None, flags: int) -> list[np.ndarray]:
    images = [np.asarray(cv2.imread(str(path), flags)) for path in sorted(folder.iterdir())]
    scale = height / len(images[0]) if height else 1
    return [cv2.resize(image, None, fx=scale, fy=scale) for image in images]


def score(
    images: list[np.ndarray], truths: list[np.ndarray], looseness: float, jitter: float, fresh: bool
) -> tuple[float, float, float]:
    """Mean IoU, flicker, and CPU milliseconds per frame."""
    random = np.random.default_rng(0)
    overlaps = []
    aligned = []
    seconds = 0.0
    with Harness(GrabCut) as node:
        for frame, truth in zip(frames(images), truths, strict=True):
            if not truth.any():
                continue
            x, y, w, h = cv2.boundingRect(truth.view(np.uint8))
            box = np.array(tuple(widened(Box(x, y, w, h), looseness))) + random.normal(0, jitter, 4) * (w, h, w, h)
            left, top, width, height = box.tolist()
            track = Track(frame.index, frame.time, "tracking", left, top, width, height, id=frame.index * fresh)
            start = time.process_time()
            segments = node.step(frame=frame, tracks=(track,))
            seconds += time.process_time() - start
            found = np.zeros(frame.image.shape[:2], np.uint8)
            for segment in segments:
                segment.mask.paint_on(found)
            overlaps.append(np.count_nonzero(found[truth]) / np.count_nonzero(truth | (found > 0)))
            aligned.append(cv2.resize(found[y : y + h, x : x + w], ALIGNED_SIZE) > 127)
    masks = np.array(aligned)
    blinks = (masks[1:-1] != masks[:-2]) & (masks[1:-1] != masks[2:])
    return float(np.mean(overlaps)), blinks.sum() / max(masks[1:-1].sum(), 1), 1000 * seconds / len(overlaps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--widen", type=float, default=0.08, help="share of the box added on each side")
    parser.add_argument("--jitter", type=float, default=0.0, help="deviation of the box's noise, as a share of it")
    parser.add_argument("--height", type=int, help="scale the frames to this height")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    print(f"{'':16}   IoU  flicker  CPU ms | fresh: IoU  flicker")
    rows = {}
    for folder in sorted(path.parent for path in options.folder.glob("*/truth")):
        images = read_images(folder / "frames", options.height, cv2.IMREAD_COLOR)
        truths = [mask > 127 for mask in read_images(folder / "truth", options.height, cv2.IMREAD_GRAYSCALE)]
        scores = [score(images, truths, options.widen, options.jitter, fresh) for fresh in (False, True)]
        rows[folder.name] = np.ravel(scores)
    for name, row in (rows | {"mean": np.mean(list(rows.values()), axis=0)}).items():
        print("{:16} {:.3f} {:8.1%} {:7.2f} | {:10.3f} {:8.1%}".format(name, *row))


if __name__ == "__main__":
    main()

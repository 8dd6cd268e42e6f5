"""Score `engine segment` on sequences with true masks: with no box, and with the true box of the first frame.

    python -m tools.score_segment_command FOLDER [--detector MODEL]

FOLDER holds one folder per sequence, each with images in `frames/` and masks in `truth/`.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import av
import cv2
import numpy as np

from tools.score_segment_video import read_images


def score(frames: Path, truths: list[np.ndarray], options: list[str]) -> np.ndarray:
    """The cut-out's mean IoU and recall."""
    with tempfile.TemporaryDirectory() as folder:
        result = str(Path(folder) / "cutout.mov")
        command = [sys.executable, "-m", "engine", "segment", str(frames), "-o", result, *options]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        with av.open(result) as video:
            masks = [frame.to_ndarray(format="bgra")[..., 3] > 127 for frame in video.decode(video=0)]
    scores = [
        ((mask & truth).sum() / (mask | truth).sum(), (mask & truth).sum() / truth.sum())
        for mask, truth in zip(masks, truths, strict=True)
        if truth.any()
    ]
    return np.asarray(np.mean(scores, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--detector", default="default")
    options = parser.parse_args()
    print(f"{'':16}   IoU  recall | --box: IoU  recall")
    rows = {}
    for folder in sorted(path.parent for path in options.folder.glob("*/truth")):
        truths = [mask > 127 for mask in read_images(folder / "truth", None, cv2.IMREAD_GRAYSCALE)]
        box = ",".join(map(str, cv2.boundingRect(truths[0].view(np.uint8))))
        ways = ["--detector", options.detector], ["--box", box]
        rows[folder.name] = np.ravel([score(folder / "frames", truths, way) for way in ways])
    for name, row in (rows | {"mean": np.mean(list(rows.values()), axis=0)}).items():
        print("{:16} {:.3f} {:7.3f} | {:10.3f} {:7.3f}".format(name, *row))


if __name__ == "__main__":
    main()

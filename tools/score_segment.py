"""Score grabcut() against true masks, from boxes alone and with strokes.

FOLDER holds boxes.csv (name,x,y,w,h), images/, truth/ and strokes/. In the last two, 255 is object, 0 is background
and 128 is unknown or unmarked.
"""

import argparse
import csv
import time
from pathlib import Path

import cv2
import numpy as np

from nodes.segment import BACKGROUND, OBJECT, UNMARKED, grabcut
from nodes.segment.inputs import box_window
from nodes.segment.solve import warm_up


def score(folder: Path, row: dict[str, str], painted: bool) -> tuple[float, float, float]:
    """Percent of the box labelled wrongly, IoU, and CPU milliseconds."""
    image = cv2.imread(str(next((folder / "images").glob(f"{row['name']}.*"))))
    truth = cv2.imread(str(folder / "truth" / f"{row['name']}.png"), cv2.IMREAD_GRAYSCALE)
    strokes = None
    if painted:
        marks = cv2.imread(str(folder / "strokes" / f"{row['name']}.png"), cv2.IMREAD_GRAYSCALE)
        strokes = np.select([marks == 255, marks == 0], [OBJECT, BACKGROUND], UNMARKED).astype(np.uint8)
    box = [float(row[key]) for key in "xywh"]
    start = time.process_time()
    mask = grabcut(image, box, strokes)
    spent = time.process_time() - start
    wanted, known, window = truth == 255, truth != 128, box_window(box, image.shape)
    error = (mask != wanted)[window][known[window]].mean()
    return 100 * error, (mask & wanted).sum() / ((mask | wanted) & known).sum(), 1000 * spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    rows = list(csv.DictReader((folder / "boxes.csv").read_text().splitlines()))
    cv2.setNumThreads(1)
    warm_up()
    for name, painted in (("box", False), ("box and strokes", True)):
        errors, overlaps, times = np.transpose([score(folder, row, painted) for row in rows])
        print(
            f"{name}: error {errors.mean():.2f}% (median {np.median(errors):.2f}%, worst {errors.max():.1f}%), "
            f"IoU {overlaps.mean():.3f}, {times.mean():.1f} ms of CPU"
        )


if __name__ == "__main__":
    main()

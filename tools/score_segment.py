"""Score grabcut() against true masks, from boxes alone and with strokes.

FOLDER holds boxes.csv (name,x,y,w,h), images/, truth/ and strokes/. In the last two, 255 is object, 0 is background
and 128 is unknown or unmarked. With --detector, the automatic cut-out is scored too.
"""

import argparse
import csv
import time
from pathlib import Path

import cv2
import numpy as np

from nodes.detect.network import Network
from nodes.detect.subjects import main_subject
from nodes.messages import Box
from nodes.segment import BACKGROUND, OBJECT, UNMARKED, Settings, grabcut
from nodes.segment.detected import cut_detected
from nodes.segment.inputs import box_window
from nodes.segment.solve import warm_up

MIN_SCORE = 0.25
"""The detection threshold of `engine segment`."""
MIN_BOX_IOU = 0.55
"""A subject whose box overlaps the true one by less is another object than the one that was labelled."""


def read_pair(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    image = cv2.imread(str(next((folder / "images").glob(f"{name}.*"))))
    truth = cv2.imread(str(folder / "truth" / f"{name}.png"), cv2.IMREAD_GRAYSCALE)
    return np.asarray(image), np.asarray(truth)


def report_automatic(folder: Path, names: list[str], network: Network) -> None:
    rows = []
    for name in names:
        image, truth = read_pair(folder, name)
        if subject := main_subject(network.detect(image, MIN_SCORE), (image.shape[1], image.shape[0])):
            mask = cut_detected(image, subject.box, np.zeros_like(truth), Settings())
            wanted = truth == 255
            shared = (mask & wanted).sum()
            box_iou = subject.box.iou(Box(*cv2.boundingRect(wanted.view(np.uint8))))
            rows.append((box_iou, shared / ((mask | wanted) & (truth != 128)).sum(), shared / wanted.sum()))
    found = np.array(rows)
    for title, chosen in (("any subject", found), ("the labelled object", found[found[:, 0] >= MIN_BOX_IOU])):
        _, iou, recall = chosen.mean(axis=0)
        print(f"automatic, {title} found in {len(chosen)}: IoU {iou:.3f}, recall {recall:.3f}")


def score(folder: Path, row: dict[str, str], painted: bool) -> tuple[float, float, float]:
    """Percent of the box labelled wrongly, IoU, and CPU milliseconds."""
    image, truth = read_pair(folder, row["name"])
    strokes = None
    if painted:
        marks = cv2.imread(str(folder / "strokes" / f"{row['name']}.png"), cv2.IMREAD_GRAYSCALE)
        strokes = np.select([marks == 255, marks == 0], [OBJECT, BACKGROUND], UNMARKED).astype(np.uint8)
    box = [float(row[key]) for key in "xywh"]
    start = time.process_time()
    mask = grabcut(image, box, strokes)
    spent = time.process_time() - start
    wanted = truth == 255
    known = truth != 128
    window = box_window(box, image.shape)
    error = (mask != wanted)[window][known[window]].mean()
    return 100 * error, (mask & wanted).sum() / ((mask | wanted) & known).sum(), 1000 * spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--detector", help="the model that finds each main subject")
    options = parser.parse_args()
    folder = options.folder
    rows = list(csv.DictReader((folder / "boxes.csv").read_text().splitlines()))
    cv2.setNumThreads(1)
    warm_up()
    for name, painted in (("box", False), ("box and strokes", True)):
        errors, overlaps, times = np.transpose([score(folder, row, painted) for row in rows])
        print(
            f"{name}: error {errors.mean():.2f}% (median {np.median(errors):.2f}%, worst {errors.max():.1f}%), "
            f"IoU {overlaps.mean():.3f}, {times.mean():.1f} ms of CPU"
        )
    if options.detector:
        report_automatic(folder, [row["name"] for row in rows], Network(options.detector))


if __name__ == "__main__":
    main()

"""OpenCV's CSRT following a box from a frame to the clip's end: RESULT VIDEO FIRST X Y W H"""

import itertools
import sys
import time
from pathlib import Path

# CSRT is in OpenCV's contrib build, which cannot share a folder with the usual one. `make bench` puts it here.
sys.path.insert(0, str(Path(sys.prefix) / "contrib"))

import cv2

from tools.bench.meter import Meter


def main() -> None:
    meter = Meter(Path(sys.argv[1]))
    capture = cv2.VideoCapture(sys.argv[2])
    first, *box = map(int, sys.argv[3:])
    images = itertools.takewhile(lambda image: image is not None, (capture.read()[1] for _ in itertools.count()))
    tracker = cv2.TrackerCSRT.create()
    spent = 0.0
    tracker.init(next(itertools.islice(images, first, None)), box)
    for image in images:
        began = time.perf_counter()
        tracker.update(image)
        spent += time.perf_counter() - began
        meter.times.append(spent)  # A clock that stands still during decoding.
    meter.save()


if __name__ == "__main__":
    main()

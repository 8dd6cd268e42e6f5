"""OpenCV decoding a clip to BGR and nothing else: RESULT VIDEO SECONDS"""

import sys
from pathlib import Path

import cv2

from tools.bench.meter import Meter


def main() -> None:
    meter = Meter(Path(sys.argv[1]))
    capture = cv2.VideoCapture(sys.argv[2])
    end = 1000 * float(sys.argv[3])
    while capture.read()[0] and capture.get(cv2.CAP_PROP_POS_MSEC) < end:
        meter.tick()
    meter.save()


if __name__ == "__main__":
    main()

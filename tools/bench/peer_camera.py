"""The usual script for one camera, with a file played at its own pace: VIDEO MODEL DETECTIONS_PER_SECOND RESULT"""

import math
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from supervision import Detections
from trackers import ByteTrackTracker

from nodes.detect.network import Network


def main() -> None:
    capture = cv2.VideoCapture(sys.argv[1])
    network = Network(sys.argv[2])
    rate = float(sys.argv[3])
    tracker = ByteTrackTracker(frame_rate=rate)
    frames_per_second = capture.get(cv2.CAP_PROP_FPS)
    began = time.monotonic()
    number = 0
    turn = -1
    with Path(sys.argv[4]).open("w", buffering=1) as result:
        while (read := capture.read())[0]:
            wait = began + number / frames_per_second - time.monotonic()
            number += 1
            time.sleep(max(wait, 0))
            if wait > -1 / frames_per_second and turn < (turn := math.floor(rate * number / frames_per_second)):
                found = network.detect(read[1], 0.15, 0.55)
                corners = np.array([tuple(each.box) for each in found]).reshape(-1, 4)
                corners[:, 2:] += corners[:, :2]
                tracked = tracker.update(Detections(corners, confidence=np.array([each.score for each in found])))
                print(number, len(tracked), sep=",", file=result)


if __name__ == "__main__":
    main()

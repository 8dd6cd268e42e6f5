"""Track a ball inside an OpenCV loop of your own, with no pipeline.

python examples/own_loop.py shot.mp4
"""

import sys

import cv2

from nodes import ParticleFilter

if len(sys.argv) != 2:
    sys.exit(__doc__)

capture = cv2.VideoCapture(sys.argv[1])
if not capture.isOpened():
    sys.exit(f"OpenCV cannot read {sys.argv[1]}.")
with ParticleFilter() as tracker:
    while (image := capture.read()[1]) is not None:
        track = tracker(image, time=capture.get(cv2.CAP_PROP_POS_MSEC) / 1000).track
        if track.state == "tracking" and track.box:
            x, y = track.box.centre
            print(f"frame {track.frame}: the ball is at {x:.0f}, {y:.0f}")

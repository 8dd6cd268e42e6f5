"""Give your own detector's boxes steady ids, and draw them with supervision.

pip install supervision
python examples/with_supervision.py      # writes tracked.png
"""

import cv2
import numpy as np
import supervision as sv

from nodes import MultiTracker, Video
from nodes.convert import to_supervision


def detect(image: np.ndarray) -> sv.Detections:
    """Finds the demo's dark mice. Put your model here, as with `sv.Detections.from_ultralytics(model(image)[0])`."""
    floor = np.zeros(image.shape[:2], np.uint8)
    floor[60:540, 120:680] = image[60:540, 120:680, 1] < 80
    boxes = cv2.connectedComponentsWithStats(floor)[2][1:]
    boxes = boxes[boxes[:, cv2.CC_STAT_AREA] > 200, :4]
    return sv.Detections(sv.xywh_to_xyxy(boxes), confidence=np.ones(len(boxes)), class_id=np.zeros(len(boxes), int))


tracker = MultiTracker()
annotators = [kind(color_lookup=sv.ColorLookup.TRACK) for kind in (sv.TraceAnnotator, sv.BoxAnnotator)]
for frame in Video(uri="demo:arena", end=3):
    tracked = to_supervision(tracker(detect(frame.image), time=frame.time))
    image = frame.image.copy()
    for annotator in annotators:
        image = annotator.annotate(image, tracked)
cv2.imwrite("tracked.png", image)
print("ids in the last frame:", *sorted(tracked.tracker_id))

"""Reading an upstream node's boxes as detections."""

from nodes.messages import Box, Detection, Mask
from nodes.vision.boxes import has_area, is_too_large

Detections = Box | Detection | Mask | tuple[Box | Detection, ...] | list[Box | Detection]
MAX_DETECTIONS = 32


def as_detections(message: Detections | None, size: tuple[int, int]) -> tuple[Detection, ...]:
    """The best usable boxes of an upstream message, best first, with scores from 0 to 1."""
    if message is None:
        return ()
    items: list[Box | Detection]
    if isinstance(message, Mask):
        items = [blob.box for blob in message.blobs]
    else:
        items = list(message) if isinstance(message, tuple | list) else [message]
    found = (Detection(item) if isinstance(item, Box) else Detection(item.box, min(item.score, 1.0)) for item in items)
    usable = [each for each in found if has_area(each.box) and not is_too_large(each.box, size) and each.score > 0]
    return tuple(sorted(usable, key=lambda detection: -detection.score)[:MAX_DETECTIONS])

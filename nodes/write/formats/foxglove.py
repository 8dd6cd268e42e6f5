"""Pictures and boxes as JSON that Foxglove shows. It goes by the schemas' names, and by their `base64`."""

import base64
from typing import Any, NamedTuple

import numpy as np

from engine.kit.plain import PlainRecord
from nodes.messages import Box
from nodes.video.recordings import pixels
from nodes.vision.boxes import has_area

_QUALITY = 60
_CLOSED_LINE = 2
_GREEN, _BLACK, _CLEAR = (
    {"r": r, "g": g, "b": b, "a": a} for r, g, b, a in [(0.3, 1, 0.6, 1), (0, 0, 0, 0.6), (0, 0, 0, 0)]
)


class Schema(NamedTuple):
    name: str
    suffix: str
    """Of its channel, after the input's name."""
    shape: PlainRecord


def _object(**fields: Any) -> PlainRecord:
    return {"type": "object", "properties": {name: _shape(kind) for name, kind in fields.items()}}


def _shape(kind: Any) -> PlainRecord:
    if isinstance(kind, list):
        return {"type": "array", "items": _shape(kind[0])}
    return {"type": kind} if isinstance(kind, str) else kind


_TIME = _object(sec="integer", nsec="integer")
_POINT = _object(x="number", y="number")
_COLOUR = _object(**dict.fromkeys("rgba", "number"))
_OUTLINE = _object(
    timestamp=_TIME,
    type="integer",
    points=[_POINT],
    outline_color=_COLOUR,
    outline_colors=[_COLOUR],
    fill_color=_COLOUR,
    thickness="number",
)
_TEXT = _object(
    timestamp=_TIME, position=_POINT, text="string", font_size="number", text_color=_COLOUR, background_color=_COLOUR
)
_BYTES = {"type": "string", "contentEncoding": "base64"}
_BOX = _object(**dict.fromkeys("xywh", "number"), id="integer", label="string", score="number")

IMAGE = Schema(
    "foxglove.CompressedImage", "image", _object(timestamp=_TIME, frame_id="string", data=_BYTES, format="string")
)
OUTLINES = Schema(
    "foxglove.ImageAnnotations", "annotations", _object(circles=[_object()], points=[_OUTLINE], texts=[_TEXT])
)
BOXES = Schema("vision_engine.Boxes", "boxes", _object(timestamp=_TIME, frame="integer", time="number", boxes=[_BOX]))


def picture(image: np.ndarray, name: str, captured: float) -> PlainRecord:
    data = base64.b64encode(pixels.encode(image, pixels.JPEG, _QUALITY)).decode()
    return {"timestamp": _timestamp(captured), "frame_id": name, "data": data, "format": "jpeg"}


def boxes_in(message: Any) -> list[PlainRecord] | None:
    """`None` for a message of a kind that has none."""
    items = getattr(message, "blobs", [message] if isinstance(message, Box) or hasattr(message, "box") else message)
    if not isinstance(items, list | tuple) or not all(isinstance(each, Box) or hasattr(each, "box") for each in items):
        return None
    found = []
    for each in items:
        box = getattr(each, "box", each)
        if isinstance(box, Box) and has_area(box):
            score = getattr(each, "score", getattr(each, "confidence", None))
            more = {
                "id": (int, getattr(each, "id", None)),
                "label": (str, getattr(each, "label", None)),
                "score": (float, score),
            }
            known = {name: kind(value) for name, (kind, value) in more.items() if value is not None and value == value}
            found.append(dict(zip("xywh", map(float, box), strict=True)) | known)
    return found


def listed(boxes: list[PlainRecord], stamp: PlainRecord) -> PlainRecord:
    return {"timestamp": _timestamp(stamp["captured"]), "frame": stamp["frame"], "time": stamp["time"], "boxes": boxes}


def outlined(boxes: list[PlainRecord], stamp: PlainRecord) -> PlainRecord:
    moment = {"timestamp": _timestamp(stamp["captured"])}
    outlines = []
    texts = []
    for box in boxes:
        left = box["x"]
        top = box["y"]
        right = box["x"] + box["w"]
        bottom = box["y"] + box["h"]
        corners = [{"x": x, "y": y} for x, y in [(left, top), (right, top), (right, bottom), (left, bottom)]]
        style = {"outline_color": _GREEN, "outline_colors": [], "fill_color": _CLEAR, "thickness": 2}
        outlines.append(moment | {"type": _CLOSED_LINE, "points": corners} | style)
        if text := " ".join(str(box[name]) for name in ("id", "label") if name in box):
            style = {"font_size": 14, "text_color": _GREEN, "background_color": _BLACK}
            texts.append(moment | {"position": corners[0], "text": text} | style)
    return {"circles": [], "points": outlines, "texts": texts}


def _timestamp(seconds: float) -> PlainRecord:
    return dict(zip(("sec", "nsec"), divmod(max(round(seconds * 1e9), 0), 10**9), strict=True))

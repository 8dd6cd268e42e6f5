"""What the page may ask."""

import json
from functools import cache
from importlib.metadata import entry_points
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from engine.kit.errors import choose


@cache
def gestures() -> dict[str, type]:
    """The installed control messages for a press (`hold`), a drag (`select`, `hoop`), a `click` and a `key`."""
    return {point.name: point.load() for point in entry_points(group="engine.gestures")}


class SendRequest(BaseModel):
    type: Literal["send"]
    node: str
    gesture: str
    message: Any

    def control(self) -> object:
        """Raises `ValueError` unless the message has the gesture's fields, and finite numbers."""
        text = json.dumps(self.message, allow_nan=False)
        return TypeAdapter(gestures()[choose(self.gesture, gestures(), "gesture")]).validate_json(text)


class ChangeRequest(BaseModel):
    """Of one parameter."""

    type: Literal["change"]
    node: str
    param: str
    value: Any


class WatchRequest(BaseModel):
    """For the pictures of a node and port, or for none."""

    type: Literal["watch"]
    view: tuple[str, str] | None
    is_visible: bool = True


class ChooseRequest(BaseModel):
    """The input that the page's other requests are about."""

    type: Literal["choose"]
    input: str


class PlayRequest(BaseModel):
    type: Literal["play"]
    action: Literal["pause", "play", "step", "seek", "again", "fast", "paced"]
    second: Annotated[float, Field(ge=0, le=1e9)] = 0.0


class PictureTaken(BaseModel):
    type: Literal["taken"]


PageRequest = SendRequest | ChangeRequest | WatchRequest | ChooseRequest | PlayRequest | PictureTaken
REQUESTS: TypeAdapter[PageRequest] = TypeAdapter(Annotated[PageRequest, Field(discriminator="type")])

"""What the page may ask."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter


class SendRequest(BaseModel):
    """A gesture or a tool was used on the picture. `message` holds the fields of its control message."""

    type: Literal["send"]
    node: str
    gesture: str
    message: Any = None


class ChangeRequest(BaseModel):
    """Changes one parameter."""

    type: Literal["change"]
    node: str
    param: str
    value: Any


class WatchRequest(BaseModel):
    """Asks for the previews of a node and port, or for none."""

    type: Literal["watch"]
    view: tuple[str, str] | None
    is_visible: bool = True


class ChooseRequest(BaseModel):
    """Chooses the input that the page's other requests are about."""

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

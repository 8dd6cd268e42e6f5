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


class ShapeRequest(BaseModel):
    """Edits one shape of a parameter, and leaves the others as they are, whatever another page has done to them."""

    type: Literal["shape"]
    node: str
    param: str
    name: str | None = None
    """Without one, a shape is added."""
    points: list[tuple[float, float]] | None = None
    """An empty list removes the shape."""
    new_name: str | None = None


class CorrectRequest(BaseModel):
    """Gives the user's verdict on one of a node's results."""

    type: Literal["correct"]
    node: str
    key: int
    value: str


class FeedRequest(BaseModel):
    """The page's camera pictures are from now on for the input that it shows now."""

    type: Literal["camera"]


class PlainRequest(BaseModel):
    type: Literal["again", "undo"]


class PictureTaken(BaseModel):
    type: Literal["taken"]


PageRequest = (
    SendRequest
    | ChangeRequest
    | ShapeRequest
    | CorrectRequest
    | WatchRequest
    | ChooseRequest
    | FeedRequest
    | PlainRequest
    | PictureTaken
)
REQUESTS: TypeAdapter[PageRequest] = TypeAdapter(Annotated[PageRequest, Field(discriminator="type")])

"""What the page may ask, and the control messages that come of it, which nodes match by their field names."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

_Position = Annotated[float, Field(ge=-1e6, le=1e6)]
_Extent = Annotated[float, Field(gt=0, le=1e6)]
_FrameNumber = Annotated[int, Field(ge=0, lt=2**63)]


@dataclass(frozen=True)
class Box:
    x: _Position
    y: _Position
    w: _Extent
    h: _Extent


@dataclass(frozen=True)
class Select:
    box: Box
    frame: _FrameNumber | None = None


@dataclass(frozen=True)
class Click:
    x: _Position
    y: _Position
    frame: _FrameNumber | None = None


@dataclass(frozen=True)
class Key:
    key: Annotated[str, Field(min_length=1, max_length=1)]


@dataclass(frozen=True)
class Send:
    type: Literal["send"]
    node: str
    message: Select | Click | Key


@dataclass(frozen=True)
class Change:
    type: Literal["change"]
    node: str
    param: str
    value: Any


@dataclass(frozen=True)
class Watch:
    type: Literal["watch"]
    view: tuple[str, str] | None


@dataclass(frozen=True)
class Taken:
    """The last picture has been drawn."""

    type: Literal["taken"]


Request = Send | Change | Watch | Taken
REQUESTS: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="type")])

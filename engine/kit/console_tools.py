"""The buttons above the console's picture. A package adds its own through the entry points `engine.console_tools`."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import get_args

from engine.kit.errors import Refused, describe


@dataclass(frozen=True)
class ButtonTool:
    """A click sends `message` to the `on_control` of every node that accepts its class.

    With `undoes_selection`, the console's Undo also sends it, after a target was chosen in a live run.
    """

    label: str
    message: object
    undoes_selection: bool = False


@dataclass(frozen=True)
class BoxTool:
    """The next drag sends a box to the `on_control` of every node that accepts `message_class`.

    Args:
        label: The button's text.
        hint: What the page says while the tool is chosen.
        message_class: A dataclass with the fields `box`, which has `x`, `y`, `w` and `h` in pixels, and `frame`.
    """

    label: str
    hint: str
    message_class: type


@dataclass(frozen=True)
class ColourTool:
    """The next click sends the source's colour at that place to every node that accepts `message_class`.

    Args:
        label: The button's text.
        hint: What the page says while the tool is chosen.
        message_class: A dataclass with the fields `red`, `green` and `blue`, from 0 to 255.
    """

    label: str
    hint: str
    message_class: type


@dataclass(frozen=True)
class ShapeTool:
    """The next drag adds a shape to a parameter that is marked `Annotated[..., "NAME"]` with the tool's name.

    Such a parameter maps each shape's name to its `[x, y]` points, in fractions of the picture.

    Args:
        label: The button's text.
        hint: What the page says while the tool is chosen.
        noun: New shapes are named with this word and a number.
        is_closed: Whether the shapes are polygons rather than open polylines.
    """

    label: str
    hint: str
    noun: str
    is_closed: bool


@dataclass(frozen=True)
class PointTool:
    """Clicks add points to a parameter that is marked `Annotated[..., "NAME"]` with the tool's name.

    Such a parameter is a list of points. Each is `[x, y]` in fractions of the picture, followed by the numbers that the
    user gives for it.

    Args:
        label: The button's text.
        hint: What the page says while the tool is chosen.
        question: What the user is asked after each click.
        numbers: How many numbers the answer has.
        min_points: The parameter is set only once there are so many.
    """

    label: str
    hint: str
    question: str
    numbers: int
    min_points: int


ConsoleTool = ButtonTool | BoxTool | ColourTool | ShapeTool | PointTool


@dataclass(frozen=True)
class PictureMark:
    """What a node's parameters mark on the picture, for the console to draw.

    Args:
        label: A word or two beside it.
        box: x, y, width and height in pixels. A point has no width or height.
        frame: The frame in which it was marked, or `None` for the first.
    """

    label: str
    box: tuple[float, float, float, float]
    frame: int | None = None


@dataclass(frozen=True)
class ReviewItem:
    """A verdict in a run's results, which the user may correct in the console.

    Args:
        key: Tells the node's items apart.
        title: Its name in the list.
        time: The frame time at which to look at it.
        found: The node's own verdict.
        value: The verdict in force, which is the user's if it differs.
        choices: The verdicts that the user may give.
    """

    key: int
    title: str
    time: float
    found: str
    value: str
    choices: tuple[str, ...]


@cache
def _entry_points() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group="engine.console_tools")}


def tool_names() -> list[str]:
    return sorted(_entry_points())


@cache
def tool_named(name: str) -> ConsoleTool | None:
    """The installed tool of this name, if there is one. Raises `Refused` if it cannot be loaded."""
    point = _entry_points().get(name)
    if point is None:
        return None
    try:
        tool = point.load()
    except Exception as error:
        raise Refused(f"the console tool '{name}' cannot be loaded: {describe(error)}") from error
    if not isinstance(tool, ConsoleTool):
        kinds = ", ".join(kind.__name__ for kind in get_args(ConsoleTool))
        raise Refused(f"the console tool '{name}' ({point.value}) is none of {kinds}.")
    return tool

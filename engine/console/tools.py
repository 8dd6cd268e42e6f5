"""The gestures and tools that a page may use on its picture, and the control messages that they make."""

import json
import logging
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from pydantic import TypeAdapter

from engine.kit.console_tools import (
    BoxTool,
    ButtonTool,
    ColourTool,
    ConsoleTool,
    PointTool,
    ShapeTool,
    tool_named,
    tool_names,
)
from engine.kit.errors import Refused, choose


@cache
def installed_tools() -> dict[str, ConsoleTool]:
    """A tool that cannot be loaded is left out with a warning, so that the others still work."""
    tools = {}
    for name in tool_names():
        try:
            if tool := tool_named(name):
                tools[name] = tool
        except Refused as error:
            logging.getLogger(__name__).warning("%s", error)
    return tools


@cache
def message_classes() -> dict[str, type]:
    """The class of the control message that each gesture or tool sends.

    Choosing a target has the gestures `hold` for a press, `select` for a drag, and `click`. The entry points
    `engine.gestures` give their classes.
    """
    classes = {point.name: point.load() for point in entry_points(group="engine.gestures")}
    for name, tool in installed_tools().items():
        if isinstance(tool, BoxTool | ColourTool):
            classes[name] = tool.message_class
        elif isinstance(tool, ButtonTool):
            classes[name] = type(tool.message)
    return classes


def control_message(gesture: str, fields: Any) -> object:
    """Raises `ValueError` unless the page has sent the fields of the gesture's message, with finite numbers."""
    name = choose(gesture, message_classes(), "gesture")
    tool = installed_tools().get(name)
    if isinstance(tool, ButtonTool):
        return tool.message
    return TypeAdapter(message_classes()[name]).validate_json(json.dumps(fields, allow_nan=False))


def tool_descriptions() -> list[dict[str, Any]]:
    """The tools in the page's order: those for shapes and points, for boxes and colours, and the plain buttons."""
    shapes: list[dict[str, Any]] = []
    boxes: list[dict[str, Any]] = []
    buttons: list[dict[str, Any]] = []
    for name, tool in installed_tools().items():
        common = {"name": name, "label": tool.label}
        if isinstance(tool, ShapeTool):
            shapes.append(common | {"kind": "shape", "hint": tool.hint, "noun": tool.noun, "isClosed": tool.is_closed})
        elif isinstance(tool, PointTool):
            asking = {"question": tool.question, "numbers": tool.numbers, "minPoints": tool.min_points}
            shapes.append(common | {"kind": "point", "hint": tool.hint} | asking)
        elif isinstance(tool, BoxTool | ColourTool):
            boxes.append(common | {"kind": "box" if isinstance(tool, BoxTool) else "colour", "hint": tool.hint})
        else:
            buttons.append(common | {"kind": "button"})
    return shapes + boxes + buttons

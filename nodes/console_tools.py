"""The console's buttons for the shipped nodes. `pyproject.toml` registers each under its name."""

from engine.kit.console_tools import BoxTool, ButtonTool, ShapeTool
from nodes.messages import Key, MarkHoop

LINES = ShapeTool("Add line", "Drag from one end of the line to the other.", noun="line", is_closed=False)
ZONES = ShapeTool("Add zone", "Drag a box. Its corners can be moved afterwards.", noun="zone", is_closed=True)
HOOP = BoxTool("Mark hoop", "Drag a box round the ring.", MarkHoop)
RESET = ButtonTool("Reset", Key("r"))
SHOW_MASK = ButtonTool("Mask", Key("m"))
SAVE_TARGET = ButtonTool("Save target", Key("s"))

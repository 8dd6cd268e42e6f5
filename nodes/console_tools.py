"""The console's buttons for the shipped nodes. `pyproject.toml` registers each under its name."""

from engine.kit.console_tools import BoxTool, ButtonTool, ColourTool, PointTool, ShapeTool
from nodes.messages import Key, MarkHoop, PickColour

LINES = ShapeTool("Add line", "Drag from one end of the line to the other.", noun="line", is_closed=False)
ZONES = ShapeTool("Add zone", "Drag a box. Its corners can be moved afterwards.", noun="zone", is_closed=True)
REGIONS = ShapeTool("Add region", "Drag a box. Only what moves within it is followed.", noun="region", is_closed=True)
FLOOR = PointTool(
    "Mark floor",
    "Click four places on the floor whose positions you know, such as the arena's corners.",
    question="Where is this place on the floor? Give X and Y in metres, as in 0.6 0.4",
    numbers=2,
    min_points=4,
)
HOOP = BoxTool("Mark hoop", "Drag a box round the ring.", MarkHoop)
PICK_COLOUR = ColourTool("Pick colour", "Click the colour that the mask is to mark.", PickColour)
RESET = ButtonTool("Reset", Key("r"), undoes_selection=True)
SHOW_MASK = ButtonTool("Mask", Key("m"))
SAVE_TARGET = ButtonTool("Save target", Key("s"))

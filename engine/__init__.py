"""A streaming vision engine: frames flow through a graph of nodes, declared in YAML or in Python.

import engine

for track in engine.stream("basketball", "tracker"):
    print(track.frame, track.state, track.box)
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine.context import Context, SourceInfo, Upload
    from engine.frame import Frame, Stamp
    from engine.kit.action import Action
    from engine.kit.console_tools import BoxTool, ButtonTool, ColourTool, PictureMark, PointTool, ReviewItem, ShapeTool
    from engine.kit.errors import EngineError, Failed, Refused
    from engine.kit.machine import has_screen
    from engine.node import Node, Source, Uri
    from engine.pipeline import Pipeline, ahead, each, fresh, latest, nearest, previous
    from engine.run import Run, stream

__all__ = [
    "Action",
    "BoxTool",
    "ButtonTool",
    "ColourTool",
    "Context",
    "EngineError",
    "Failed",
    "Frame",
    "Node",
    "PictureMark",
    "Pipeline",
    "PointTool",
    "Refused",
    "ReviewItem",
    "Run",
    "ShapeTool",
    "Source",
    "SourceInfo",
    "Stamp",
    "Upload",
    "Uri",
    "ahead",
    "each",
    "fresh",
    "has_screen",
    "latest",
    "nearest",
    "previous",
    "stream",
]


_MODULES = (
    "kit.errors",
    "kit.action",
    "kit.console_tools",
    "kit.machine",
    "frame",
    "context",
    "node",
    "pipeline",
    "run",
)
"""Where the names are defined, lowest layer first."""


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        from engine.kit.packages import DISTRIBUTION

        return version(DISTRIBUTION)
    # On first use, so that a module of nodes imports only the contract, and the command can set NumPy up.
    for module_name in _MODULES if name in __all__ else ():
        module = importlib.import_module(f"engine.{module_name}")
        if hasattr(module, name):
            return globals().setdefault(name, getattr(module, name))
    raise AttributeError(f"module 'engine' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__

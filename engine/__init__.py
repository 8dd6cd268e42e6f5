"""A streaming vision engine: a YAML file declares a graph, and frames flow through it.

import engine

for track in engine.stream("basketball", "tracker"):
    print(track.frame, track.state, track.box)
"""

from typing import TYPE_CHECKING, Any

from engine.context import Action, Context, SourceInfo
from engine.deploy.screen import has_screen
from engine.frame import Frame, Stamp
from engine.kit.errors import EngineError, Failed, Refused
from engine.node import Node, Source, Uri

if TYPE_CHECKING:
    from engine.streaming import stream

__all__ = [
    "Action",
    "Context",
    "EngineError",
    "Failed",
    "Frame",
    "Node",
    "Refused",
    "Source",
    "SourceInfo",
    "Stamp",
    "Uri",
    "has_screen",
    "stream",
]


def __getattr__(name: str) -> Any:
    # On first use, so that a module of nodes imports only the contract.
    if name == "stream":
        from engine.streaming import stream

        return stream
    raise AttributeError(f"module 'engine' has no attribute '{name}'")

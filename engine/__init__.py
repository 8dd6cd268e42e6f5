"""A streaming vision engine: a YAML file declares a graph, and frames flow through it.

import engine

for track in engine.stream("basketball", "tracker"):
    print(track.frame, track.state, track.box)
"""

from engine.context import Context, SourceInfo
from engine.errors import EngineError
from engine.frame import Frame, Stamp
from engine.node import Node, Source, Uri

__all__ = ["Context", "EngineError", "Frame", "Node", "Source", "SourceInfo", "Stamp", "Uri"]

"""The vision nodes. Each is imported on first use.

from nodes import ParticleFilter, Video

tracker = ParticleFilter()
for frame in Video(uri="demo:basketball"):
    print(tracker(frame).track.box)
"""

from importlib.metadata import entry_points
from typing import Any


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    for point in entry_points(group="engine.nodes"):
        if point.attr == name and point.module.startswith("nodes."):
            return globals().setdefault(name, point.load())
    raise AttributeError(f"module 'nodes' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [point.attr for point in entry_points(group="engine.nodes") if point.module.startswith("nodes.")]

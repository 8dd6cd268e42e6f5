"""What the user marks on the picture, as parameters. Unlike a control message, those outlast the run."""

from dataclasses import asdict
from typing import Any, Protocol, get_type_hints

from engine.console.tools import installed_tools, message_classes
from engine.contract.hooks import implements
from engine.graph.plan import Vertex
from engine.kit.annotations import fits
from engine.kit.console_tools import ButtonTool, PictureMark
from engine.run import Run


class KeepsGestures(Protocol):
    def params_for(self, message: Any) -> dict[str, Any] | None:
        """The parameters that give a run the effect of this message, if any do. The annotation names the classes.

        It is called on a node that was never opened, and may raise `ValueError` for a message that makes no sense.
        """


class HasMarks(Protocol):
    def marks(self) -> list[PictureMark]:
        """What its parameters mark on the picture. It is called on a node that was never opened."""


def kept_gestures(vertex: Vertex) -> list[str]:
    """The gestures and tools that this node can turn into parameters."""
    if vertex.muted or not implements(vertex.kind, KeepsGestures):
        return []
    wanted = get_type_hints(vertex.kind.params_for).get("message", Any)
    node = vertex.spec.create(vertex.params)
    return [
        name
        for name, kind in message_classes().items()
        if fits(kind, wanted)
        and not (isinstance(tool := installed_tools().get(name), ButtonTool) and node.params_for(tool.message) is None)
    ]


def marks_of(run: Run) -> list[dict[str, Any]]:
    return [
        asdict(mark) | {"source": vertex.source}
        for name, vertex in run.plan.nodes.items()
        if implements(vertex.kind, HasMarks)
        for mark in vertex.spec.create(run.params(name)).marks()
    ]

"""The user's changes to one input's parameters: making them, and taking them back."""

import itertools
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from engine.console.figures import values_of
from engine.console.marks import kept_gestures
from engine.console.requests import ShapeRequest
from engine.console.tools import control_message, installed_tools
from engine.contract.params import shape_of
from engine.kit.console_tools import ButtonTool, ShapeTool
from engine.kit.errors import Refused, folded
from engine.run import Run
from engine.transport.control import CONSOLE

SELECTIONS = "select", "click"
_MAX_UNDOS = 100
_SLIDE_SECONDS = 0.5
"""Changes of one value that follow each other this closely are one movement of a slider, and are undone together."""


class _Step(NamedTuple):
    node: str
    before: dict[str, Any] | None
    """The parameters to put back, or `None` if a selection was sent to the running node."""
    at: float


class Edits:
    """`is_deferred` says whether changes wait for the next run. Its methods raise `EngineError` with the cause."""

    def __init__(self, run: Callable[[], Run], is_deferred: Callable[[], bool]) -> None:
        self._run = run
        self._is_deferred = is_deferred
        self._steps: deque[_Step] = deque(maxlen=_MAX_UNDOS)
        self._used_names: set[str] = set()
        """Every name that a shape has had. A new shape must not take over the counts of an earlier one."""
        self._in_run: dict[tuple[str, str], Any] = {}
        """For each deferred change, the value that the run has."""

    @property
    def can_undo(self) -> bool:
        return bool(self._steps)

    def deferred(self) -> list[tuple[str, str]]:
        """The nodes and parameters whose values differ from those of the run."""
        values = values_of(self._run())["values"] if self._in_run else {}
        return [(node, param) for (node, param), value in self._in_run.items() if values[node][param] != value]

    def begin_run(self) -> None:
        self._in_run.clear()

    def change(self, node: str, params: dict[str, Any], may_slide: bool = False) -> None:
        before = self._apply(node, params)
        now = time.monotonic()
        last = self._steps[-1] if self._steps else None
        if may_slide and last and (last.node, (last.before or {}).keys()) == (node, before.keys()):
            before = (self._steps.pop().before or before) if now - last.at < _SLIDE_SECONDS else before
        self._steps.append(_Step(node, before, now))

    def gesture(self, node: str, name: str, fields: Any) -> None:
        """A watched node gets the message. Otherwise it becomes parameters, if the node knows how."""
        run = self._run()
        vertex = run.plan.nodes[node]
        message = control_message(name, fields)
        is_heard = vertex.spec.accepts(type(message)) and not (self._is_deferred() or run.summary)
        if is_heard or name not in kept_gestures(vertex):
            run.send(node, message, CONSOLE)
            if name in SELECTIONS:
                self._steps.append(_Step(node, None, 0.0))
            return
        try:
            params = vertex.spec.create(run.params(node)).params_for(message)
        except ValueError as error:
            raise Refused(str(error)) from None
        self.change(node, params or {})

    def edit_shape(self, request: ShapeRequest) -> None:
        run = self._run()
        spec = run.plan.nodes[request.node].spec
        shape = shape_of(spec.annotation(request.param)) if request.param in spec.tunables else None
        tool = installed_tools().get(shape or "")
        if not isinstance(tool, ShapeTool):
            raise ValueError("no parameter of shapes")
        values = values_of(run)["values"][request.node]
        shapes = {name: points for name, points in (values[request.param] or {}).items() if points}
        names = {folded(name) for value in values.values() if isinstance(value, dict) for name in value if value[name]}
        self._used_names |= names
        name = request.name
        if name is None:
            numbered = (f"{tool.noun}{number}" for number in itertools.count(1))
            name = next(free for free in numbered if folded(free) not in self._used_names)
        elif name not in shapes:
            raise Refused(f"the {tool.noun} '{name}' has just been renamed or removed on another page.")
        new_name = name if request.new_name is None else request.new_name.strip()
        if not new_name:
            raise Refused(f"a {tool.noun} needs a name.")
        if folded(new_name) in names - {folded(name)}:
            raise Refused(f"the name '{new_name}' is taken. Choose another.")
        if request.points is not None:
            shapes[name] = request.points
        renamed = {new_name if each == name else each: points for each, points in shapes.items() if points}
        self.change(request.node, {request.param: renamed})

    def undo(self) -> None:
        if not self._steps:
            return
        node, before, _ = self._steps.pop()
        if before is not None:
            self._apply(node, before)
            return
        run = self._run()
        accepts = run.plan.nodes[node].spec.accepts
        for tool in installed_tools().values():
            if isinstance(tool, ButtonTool) and tool.undoes_selection and accepts(type(tool.message)):
                run.send(node, tool.message, CONSOLE)

    def _apply(self, node: str, params: dict[str, Any]) -> dict[str, Any]:
        """Returns the values that the parameters had."""
        run = self._run()
        values = values_of(run)["values"][node]
        is_deferred = run.has_started and (self._is_deferred() or bool(run.summary))
        run.change(node, params, CONSOLE, is_deferred)
        before = {name: values[name] for name in params if name in values}
        if is_deferred:
            self._in_run = {(node, name): value for name, value in before.items()} | self._in_run
        return before

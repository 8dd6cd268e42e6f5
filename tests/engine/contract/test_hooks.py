"""A hook's name counts only where a class defines it as a method or as an unannotated flag."""

import itertools
from typing import ClassVar

import numpy as np
import pytest

import engine
from engine import Frame, Node
from engine.contract.hooks import flags_of, implements
from engine.graph.hooks import MayBeIdle, PlanFlags

HOOKS = (
    "awaits_selection check_picture combine copy_sound idle_seconds inputs_in is_quick main_thread moves_pixels "
    "needs_screen needs_sound only_writes_files read_at_start serves_all_inputs supersedes takes_uploads "
    "why_idle witness"
)


class Plain(Node):
    def process(self, frame: Frame) -> int:
        return frame.index


class Hooked(Plain):
    witness = True
    is_quick: ClassVar[bool] = True

    def why_idle(self, name, live):
        return None


def test_node_has_six_methods():
    assert {name for name in dir(Node) if name[0] != "_"} == {"process", "open", "close", "check", "on_control", "idle"}


def test_methods_and_flags_count_and_are_inherited():
    class Child(Hooked): ...

    assert implements(Child, MayBeIdle) and implements(Child(), MayBeIdle) and not implements(Plain, MayBeIdle)
    assert flags_of(Child, PlanFlags) == PlanFlags(witness=True, is_quick=True)


def test_a_name_of_another_kind_does_not_count():
    class Other(Hooked):
        witness: int = 2
        why_idle = "no method"

        def needs_screen(self):
            return True

        @property
        def main_thread(self):
            return True

    assert not implements(Other, MayBeIdle)
    assert flags_of(Other, PlanFlags) == PlanFlags(is_quick=True)


def test_parameters_may_have_the_names_of_all_hooks():
    names = HOOKS.split()

    def process(self, frame: Frame) -> int:
        return sum(getattr(self, name) for name in names)

    members = {"__annotations__": dict.fromkeys(names, int), "process": process} | dict.fromkeys(names, 1)
    pipeline = engine.Pipeline.load("basketball")
    total = pipeline.add("total", type("Total", (Node,), members)(), frame="source")
    images = itertools.repeat(np.zeros((8, 8, 3), np.uint8), 20_000)
    with engine.stream(pipeline, total, input=images, skip="tracker") as run:
        assert next(run) == len(names)
        run.set("total", combine=5, check_picture=3)
        assert len(names) + 6 in run


def test_a_parameter_may_not_hide_one_of_the_six_methods():
    class Clash(Plain):
        close: bool = True

    with pytest.raises(engine.Refused, match="'close', a name that Node uses"):
        Clash()

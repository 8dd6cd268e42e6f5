from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple, NewType

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from engine import Frame
from engine.transport.codec import WireError, decode, encode, flat


class Colour(Enum):
    RED = "red"


class Point(NamedTuple):
    x: float
    y: float


@dataclass(frozen=True)
class Inner:
    colour: Colour
    doubled: int = field(default=1)

    def __post_init__(self):
        object.__setattr__(self, "doubled", self.doubled * 2)


@dataclass(frozen=True)
class Outer:
    name: str
    points: tuple[Point, ...]
    by_number: dict[int, Inner]
    maybe: Inner | Point | None


def crossed(value, annotation):
    buffers = []
    header = msgpack.packb(encode(value, buffers))
    return decode(msgpack.unpackb(header), annotation, [buffer.tobytes() for buffer in flat(buffers)])


def test_records_are_rebuilt_from_the_annotation_alone():
    value = Outer("a", (Point(1, 2.5),), {3: Inner(Colour.RED)}, Point(0, 0))
    assert crossed(value, Outer | None) == value
    assert type(crossed(value, Outer).maybe) is Point


class Event:
    pass


@dataclass(frozen=True)
class Enter(Event):
    id: int


@dataclass(frozen=True)
class Leave(Event):
    id: int


@dataclass(frozen=True)
class Rush(Leave):
    speed: float = 2


class Size(NamedTuple):
    x: float
    y: float


class Mood(Enum):
    ANGRY = "red"


@pytest.mark.parametrize(
    ("value", "annotation"),
    [
        *((event, annotation) for event in (Enter(1), Leave(1), Rush(1)) for annotation in (Enter | Leave, Event)),
        (Size(1, 2), Point | Size),
        (Mood.ANGRY, Colour | Mood),
        ("red", Colour | str),
        ([Leave(1)], list[Enter] | list[Leave]),
        ((Leave(1), Enter(2)), tuple[Enter | Leave, ...]),
        ((1, Leave(1)), tuple[int, Enter] | tuple[int, Leave]),
        ({"a": Leave(1)}, tuple[int, Enter] | dict[str, Leave]),
        (Leave(1), NewType("Going", Leave)),
        ({1}, set[int]),
    ],
)
def test_a_message_keeps_its_class_among_look_alikes(value, annotation):
    assert repr(crossed(value, annotation)) == repr(value)


def test_a_look_alike_is_not_passed_off_as_the_expected_class():
    with pytest.raises(WireError, match="no Enter: it is a Leave"):
        crossed(Leave(1), Enter)


def test_an_open_port_gets_the_classes_that_it_knows_and_passes_others_on():
    wire = encode([Enter(1), Leave(2), Mood.ANGRY], [])
    known, unknown, mood = decode(wire, object, known=(Enter, Mood))
    assert (known, type(unknown).__name__, mood) == (Enter(1), "Leave", Mood.ANGRY)
    assert crossed(unknown, Enter | Leave) == Leave(2)


def test_a_record_with_no_class_name_goes_by_its_fields():
    assert decode([3, ["id", "speed"], [1, 5.0]], Enter | Rush) == Rush(1, 5)


def test_an_open_port_gets_a_stand_in_with_the_same_fields():
    got = crossed(Outer("a", (Point(1, 2),), {}, Inner(Colour.RED)), object)
    assert (got.name, got.points[0].y, got.maybe.colour) == ("a", 2, "red")


def test_the_wrong_record_is_refused():
    for value in (Point(1, 2), "text"):
        with pytest.raises(WireError, match="no Outer"):
            crossed(value, Outer)


@pytest.mark.parametrize("view", [lambda a: a, lambda a: a[10:190:2, ::-1], np.asfortranarray])
def test_frames_cross_whatever_their_memory_order(view):
    image = view(np.random.default_rng(0).integers(0, 256, (200, 150, 3), np.uint8))
    got = crossed(Frame(image, 4, 0.5, 99.0), Frame)
    assert np.array_equal(got.image, image)
    assert (got.index, got.time, got.captured, got.image.flags.writeable) == (4, 0.5, 99.0, False)


@settings(derandomize=True, deadline=None)
@given(
    arrays.arrays(arrays.scalar_dtypes() | arrays.unicode_string_dtypes(), arrays.array_shapes(min_dims=0, min_side=0))
)
def test_arrays_keep_their_type_shape_and_bytes(array):
    got = crossed(array, np.ndarray)
    assert (got.dtype, got.shape, got.tobytes()) == (array.dtype, array.shape, array.tobytes())


SCALARS = (
    st.none() | st.booleans() | st.integers(-5, 12) | st.floats(allow_nan=False) | st.text(max_size=4) | st.binary()
)


@settings(derandomize=True, deadline=None)
@given(st.recursive(SCALARS, lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(SCALARS, inner)))
def test_plain_values_come_back_equal(value):
    assert crossed(value, Any) == value


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.recursive(
        SCALARS | st.sampled_from(["|O", "<f8", "|u1", "x", "class"]),
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.builds(lambda tag, rest: [tag, *rest], st.integers(0, 10), st.lists(inner, max_size=4))
        ),
    ),
    st.sampled_from([Any, Outer, Frame, tuple[Point, ...]]),
)
def test_nonsense_is_decoded_or_raises_a_wire_error(wire, annotation):
    try:
        value = decode(wire, annotation, [b"12345678"])
    except WireError as error:
        assert "a message is no" in str(error)
    else:
        assert not (isinstance(value, np.ndarray) and value.dtype.hasobject)

"""Parameters that hold named lines or polygons, in fractions of the picture."""

from typing import Annotated

from pydantic import AfterValidator, Field

MAX_SHAPES = 256
MAX_POINTS = 1000

Corners = tuple[tuple[float, float], ...]


def check_fractions(points: Corners) -> Corners:
    if not all(-0.5 <= value <= 1.5 for point in points for value in point):
        raise ValueError("points are fractions of the picture, from 0 to 1: divide pixels by its width and height")
    return points


Points = Annotated[Corners, Field(max_length=MAX_POINTS), AfterValidator(check_fractions)]
# YAML reads a name such as 1 as a number.
Name = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
Shapes = Annotated[dict[Name, Points | None] | None, Field(max_length=MAX_SHAPES)]


def given_shapes(shapes: Shapes) -> dict[str, Corners]:
    """Without those that `null` has removed."""
    return {name: points for name, points in (shapes or {}).items() if points is not None}


def check_polygons(shapes: Shapes, noun: str) -> None:
    """Raise `ValueError` unless each encloses something, and does not cross itself."""
    for name, points in given_shapes(shapes).items():
        if fault := _fault_of(points):
            raise ValueError(f"the {noun} '{name}' {fault}")


def _fault_of(corners: Corners) -> str | None:
    def turn(a: tuple[float, float], b: tuple[float, float], c: tuple[float, float]) -> float:
        return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])

    sides = list(zip(corners, corners[1:] + corners[:1], strict=True))
    if len(set(corners)) < 3 or all(abs(turn(corners[0], a, b)) < 1e-12 for a, b in sides):
        return "needs three or more corners that enclose something. A rectangle has four"
    for at, (a, b) in enumerate(sides):
        if any(turn(a, b, c) * turn(a, b, d) < 0 and turn(c, d, a) * turn(c, d, b) < 0 for c, d in sides[:at]):
            return "crosses itself. Give its corners in order round it"
    return None

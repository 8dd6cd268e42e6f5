"""The scenes that `demo:NAME` plays."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from nodes.video.demo.arena import Arena
from nodes.video.demo.ball import Ball
from nodes.video.demo.hoop import Hoop
from nodes.video.demo.paths import bouncing, in_turn
from nodes.video.demo.player import Player
from nodes.video.demo.props import Cone, Post, Prop
from nodes.video.demo.room import ROOM_VIEWS, RoomView
from nodes.video.demo.scene import Scene
from nodes.video.demo.shot import LIFT, PUSH, RADIUS, Throw
from nodes.vision.boxes import Point

WALK = 1.8
"""Metres per second."""


def shooter(throw: Throw, x: float, ground: int, metre: float, release: float) -> tuple[Ball, Player, Hoop]:
    """A player who dribbles up to `x` from the left and shoots at the second `release`. `metre` is in pixels."""

    def walked(time: float) -> float:
        return WALK * min(time - release + LIFT + PUSH, 0)

    def ball(time: float) -> Point:
        across, up = throw.position(time - release)
        return x + (across + walked(time)) * metre, ground - up * metre

    def reach(time: float) -> Point:
        # The arm stays up for a moment, and then sinks.
        across, down = ball(min(time, release))
        sunk = min(max(time - release - 0.7, 0), 0.5)
        return across, down + 3 * sunk * metre

    player = Player(lambda time: (x + (walked(time) - 0.5) * metre, ground), reach, metre)
    return Ball(ball, RADIUS * metre, ground=ground), player, Hoop(round(x + throw.distance * metre), ground, metre)


def basketball() -> Scene:
    """A ball bounces across, past a cone and a post, and is thrown back. Further off, a player then takes a shot."""
    radius = 32
    ground = 630
    across = bouncing((-50, 190), (345, -170), ground - radius, gravity=1900, restitution=0.88)
    back = bouncing((1330, 260), (-330, -520), ground - radius, gravity=1900, restitution=0.8)
    far, player, hoop = shooter(Throw(distance=4.4), 170, 540, 118, release=10.8)
    near = Ball(in_turn((0, across), (4.8, back), (9, None)), radius, ground=ground)
    props: list[Prop] = [*hoop.parts, Cone(250, 520), Post(860, 684, width=104)]
    return Scene([near, far], frames=405, props=props, players=[player])


ROOM_VIEWS_BY_NAME = {f"room-{number}": view for number, view in enumerate(ROOM_VIEWS, 1)}
SCENES: dict[str, Callable[[], Scene | Arena | RoomView]] = {
    "basketball": basketball,
    "arena": Arena,
    **{name: partial(replace, view) for name, view in ROOM_VIEWS_BY_NAME.items()},
}

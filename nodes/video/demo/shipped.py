"""The scenes that `demo:NAME` plays."""

from nodes.video.demo.ball import Ball
from nodes.video.demo.paths import bouncing, in_turn
from nodes.video.demo.props import Cone, Post
from nodes.video.demo.scene import Scene


def basketball() -> Scene:
    """A ball bounces in from the left, passes a cone and a post, leaves, and is thrown back from the right."""
    radius, ground = 32, 630
    across = bouncing((-50, 190), (345, -170), ground - radius, gravity=1900, restitution=0.88)
    back = bouncing((1330, 260), (-330, -520), ground - radius, gravity=1900, restitution=0.8)
    ball = Ball(in_turn((0, across), (4.8, back)), radius, ground=ground)
    return Scene([ball], frames=240, props=[Cone(250, 520), Post(860, 684, width=104)])


SCENES = {"basketball": basketball}

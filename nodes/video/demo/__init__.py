"""Rendered gym scenes whose truth is known: `demo:basketball`, and the parts to compose others.

scene = Scene([Ball(bouncing((0, 80), (200, 0), floor=300), radius=14)], size=(640, 360), props=[Post(320, 340)])
for index in range(scene.frames):
    image, (truth,) = scene.render(index), scene.truth(index)
"""

from nodes.video.demo.ball import Ball
from nodes.video.demo.paths import bouncing, in_turn, straight
from nodes.video.demo.props import Cone, Post
from nodes.video.demo.scene import Scene, Truth
from nodes.video.demo.shipped import SCENES, basketball, shooter
from nodes.video.demo.shot import Throw

__all__ = [
    "SCENES",
    "Ball",
    "Cone",
    "Post",
    "Scene",
    "Throw",
    "Truth",
    "basketball",
    "bouncing",
    "in_turn",
    "shooter",
    "straight",
]

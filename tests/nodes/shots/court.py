"""Small rendered scenes with a shot in them, and what the nodes make of them."""

from dataclasses import replace

from engine import Frame
from nodes import ParticleFilter, Shots
from nodes.video.demo import Ball, Scene, Throw, shooter

SIZE = (640, 360)
METRE = 62
GROUND = 320
X = 110
RELEASE = 1.2


def court(*throws, gap=3.0, ground=GROUND, **scene):
    """One player takes the throws in turn, `gap` seconds apart."""
    turns = [shooter(throw, X, ground, METRE, RELEASE + gap * at) for at, throw in enumerate(throws or [Throw()])]

    def turn(time):
        return turns[min(int(time // gap), len(turns) - 1)]

    ball, player, hoop = turns[0]
    ball = replace(ball, path=lambda time: turn(time)[0].path(time))
    player = replace(player, feet=lambda time: turn(time)[1].feet(time), reach=lambda time: turn(time)[1].reach(time))
    props = [*hoop.parts, *scene.pop("props", ())]
    balls = [ball, *scene.pop("balls", ())]
    frames = round((gap * len(turns) + 0.2) * scene.get("rate", 30))
    return Scene(balls, SIZE, **{"frames": frames, "props": props, "players": [player]} | scene)


def hoop_of(throw=Throw(), ground=GROUND):  # noqa: B008
    return X + (throw.distance - 0.23) * METRE, ground - 3.05 * METRE - 2, 0.46 * METRE, 4


def lone_ball(path, frames=90):
    """`path` gives metres from the shooter's feet, with y up."""
    ball = Ball(lambda time: (X + path(time)[0] * METRE, GROUND - path(time)[1] * METRE), 0.119 * METRE)
    return Scene([ball], SIZE, frames)


def tracked(scene, rate=30, indices=None, **params):
    """Each frame, as played at `rate`, with the tracker's result."""
    indices = range(scene.frames) if indices is None else indices
    with ParticleFilter(**params) as tracker:
        frames = (Frame(scene.render(index), at, at / rate) for at, index in enumerate(indices))
        return [(frame, tracker(frame)) for frame in frames]


def scored(tracks, **params):
    """The shots with hindsight, and each frame's output."""
    with Shots(**params) as node:
        outputs = [node(frame, result.tracks, result.pan) for frame, result in tracks]
    return node.results(), outputs


def shots_in(scene, **params):
    return scored(tracked(scene), **params)[0]

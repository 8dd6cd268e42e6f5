"""How a ball moves: in flight, bouncing or held.

Lengths are measured in the ball's own radius, which makes the model the same at any distance and resolution.
A particle is a row of the columns below. Its velocity is a Kalman estimate, whose standard deviation is `DOUBT`.
"""

import numpy as np

from engine.kit.compiled import kernel
from nodes.vision.similarity import Similarity

COLUMNS = 10
X, Y, RADIUS, VX, VY, DOUBT, SPREAD, UNSEEN, HIDDEN, FALL = range(COLUMNS)
"""`SPREAD` is the standard deviation of the predicted position. `UNSEEN` is the seconds since the particle met a
candidate, and `HIDDEN` is 1 if it met none in the frame before. `FALL` is the share of gravity that it feels."""

NEW_DOUBT = 40.0
"""What is known of a new ball's velocity, in radii per second."""
BOUNCE_SHARE = 0.08
PUSH_SHARE = 0.12
HELD_SHARE = 0.3
# Accelerations that the model does not know of, in radii per second squared, and a throw's change of velocity.
FLIGHT_NOISE = 60.0
HELD_NOISE = 150.0
PUSH = 25.0
FALL_CHANGES = 0.25
JITTER = 0.2


@kernel
def predict(particles: np.ndarray, chance: np.ndarray, step: float, gravity: float, camera: Similarity) -> None:
    """Move the particles on by `step` seconds, in place, each in a manner picked by its row of three uniform draws."""
    for index in range(len(particles)):
        particle = particles[index]
        x = particle[X]
        y = particle[Y]
        radius = particle[RADIUS]
        vx = particle[VX]
        vy = particle[VY]
        speed = (vx * vx + vy * vy) ** 0.5
        particle[HIDDEN] = particle[UNSEEN] > 0
        # Out of sight, a ball most likely carries on as it was.
        manner = chance[index, 0] * (1 + particle[HIDDEN])
        moved_x = vx * step
        moved_y = vy * step
        if manner < BOUNCE_SHARE and vy > 0:
            rebound = -(0.5 + 0.4 * chance[index, 1]) * vy
            before = chance[index, 2]
            moved_y = (before * vy + (1 - before) * rebound) * step
            vy = rebound
            noise = 0.25 * speed + HELD_NOISE * radius * step
        elif manner < BOUNCE_SHARE + PUSH_SHARE:
            # Caught, thrown or deflected: much of the old velocity may be gone.
            kept = chance[index, 1]
            moved_x = kept * moved_x
            moved_y = kept * moved_y
            vx = kept * vx
            vy = kept * vy
            noise = 0.4 * speed + PUSH * radius
        elif manner < BOUNCE_SHARE + PUSH_SHARE + HELD_SHARE:
            noise = HELD_NOISE * radius * step
        else:
            # Slow motion, larger balls and rolling all show as weaker gravity.
            if chance[index, 2] < FALL_CHANGES:
                particle[FALL] = min(max(2 * chance[index, 1] - 0.5, 0.0), 1.0)
            gained = gravity * radius * step * particle[FALL]
            moved_y = moved_y + gained * step / 2
            vy = vy + gained
            noise = FLIGHT_NOISE * radius * step
        carried = camera.linear * complex(x, y) + camera.shift
        particle[X] = carried.real + moved_x
        particle[Y] = carried.imag + moved_y
        particle[VX] = vx
        particle[VY] = vy
        particle[DOUBT] = (particle[DOUBT] ** 2 + noise**2) ** 0.5
        particle[UNSEEN] += step
        particle[SPREAD] = (
            (JITTER * radius) ** 2 + (particle[DOUBT] * particle[UNSEEN]) ** 2 + (0.1 * speed * step) ** 2
        ) ** 0.5

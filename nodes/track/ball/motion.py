"""The ball's motion model: a mixture of free flight, a bounce, a push and being held.

Lengths are measured in the ball's own radius, so the model is the same at any distance and resolution. A particle is a
row of the columns below. It is Rao-Blackwellised: its position is sampled, and its velocity is a Kalman estimate.
"""

import numpy as np

from engine.kit.compiled import kernel
from nodes.track.settings.ball import BallMotion
from nodes.vision.similarity import Similarity

COLUMNS = 10
X, Y, RADIUS, VX, VY, VELOCITY_STD, POSITION_STD, UNSEEN, HIDDEN, GRAVITY_SHARE = range(COLUMNS)
"""`POSITION_STD` is that of the predicted position. `UNSEEN` is the seconds since the particle met a candidate, and
`HIDDEN` is 1 if it met none in the previous frame. `GRAVITY_SHARE` is the share of gravity that acts on it.
"""


@kernel
def predict(
    particles: np.ndarray, draws: np.ndarray, step: float, gravity: float, camera: Similarity, model: BallMotion
) -> None:
    """Move the particles on by `step` seconds, in place. Each one's row of three uniform `draws` picks its kind of
    motion.
    """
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
        mode = draws[index, 0] * (1 + particle[HIDDEN])
        moved_x = vx * step
        moved_y = vy * step
        if mode < model.bounce_share and vy > 0:
            rebound = -(0.5 + 0.4 * draws[index, 1]) * vy
            before = draws[index, 2]
            moved_y = (before * vy + (1 - before) * rebound) * step
            vy = rebound
            noise = 0.25 * speed + model.held_noise * radius * step
        elif mode < model.bounce_share + model.push_share:
            # Caught, thrown or deflected: much of the old velocity may be gone.
            kept = draws[index, 1]
            moved_x = kept * moved_x
            moved_y = kept * moved_y
            vx = kept * vx
            vy = kept * vy
            noise = 0.4 * speed + model.push_std * radius
        elif mode < model.bounce_share + model.push_share + model.held_share:
            noise = model.held_noise * radius * step
        else:
            # Slow motion, larger balls and rolling all show as weaker gravity.
            if draws[index, 2] < model.gravity_redraw_share:
                particle[GRAVITY_SHARE] = min(max(2 * draws[index, 1] - 0.5, 0.0), 1.0)
            gained = gravity * radius * step * particle[GRAVITY_SHARE]
            moved_y += gained * step / 2
            vy += gained
            noise = model.flight_noise * radius * step
        carried = camera.linear * complex(x, y) + camera.shift
        particle[X] = carried.real + moved_x
        particle[Y] = carried.imag + moved_y
        particle[VX] = vx
        particle[VY] = vy
        particle[VELOCITY_STD] = (particle[VELOCITY_STD] ** 2 + noise**2) ** 0.5
        particle[UNSEEN] += step
        particle[POSITION_STD] = (
            (model.measurement_std * radius) ** 2
            + (particle[VELOCITY_STD] * particle[UNSEEN]) ** 2
            + (0.1 * speed * step) ** 2
        ) ** 0.5

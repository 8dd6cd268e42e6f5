"""What `engine triangulate` writes and says about a solution."""

from collections.abc import Iterator

import numpy as np

from engine.kit.plain import PlainRecord
from engine.kit.words import counted
from nodes.rig.gravity import EARTH_GRAVITY
from nodes.rig.path import Path3d
from nodes.rig.solve import RigSolution

PATH_COLUMNS = "time", "x", "y", "z", "vx", "vy", "vz", "cameras"
ADVISED_AGREEMENT = 0.75
ADVISED_SECONDS = 8.0
"""In simulations with shorter paths, the track of another object was sometimes accepted."""
MAX_ERROR_SHARE = 3e-3
"""Of the picture's longer side. A larger reprojection error earns a warning."""


def path_rows(path: Path3d) -> Iterator[PlainRecord]:
    values = np.column_stack([path.times, path.points, path.velocities]).round(6) + 0.0
    for row, cameras in zip(values.tolist(), path.cameras.tolist(), strict=True):
        yield dict(zip(PATH_COLUMNS, [*row, cameras], strict=True))


def summary_lines(solution: RigSolution, has_distance: bool) -> Iterator[str]:
    rig = solution.rig
    width = max(len(name) for name in ["camera", *solution.inlier_shares])
    yield f"{'camera':{width}}  offset (s)      rate  focal length (px)  error (px)  agrees"
    for camera in rig.cameras:
        clock = f"{round(camera.clock.offset, 3) + 0.0:10.3f}  {camera.clock.rate:8.6f}"
        fit = f"{camera.error:10.2f}  {solution.inlier_shares[camera.name]:6.0%}"
        yield f"{camera.name:{width}}  {clock}  {camera.lens.matrix[0, 0]:17.1f}  {fit}"
    seconds = len(solution.path.times) * solution.path.step
    yield f"The path covers {seconds:,.1f} s, on the clock of {rig.cameras[0].name}."
    flights = f"gravity in {counted(solution.flights, 'free flight')}"
    if has_distance:
        yield "Lengths are metres, from the known distance."
    elif rig.is_metric:
        yield f"Lengths are metres, from {flights}."
    else:
        pair = " and ".join(camera.name for camera in rig.cameras[:2])
        yield f"The units are arbitrary: {pair} are 1 apart. For metres, add --distance or film a few tosses."
    if not rig.is_upright:
        yield "+z is only roughly up: it is guessed from how the cameras are held."
    elif has_distance:
        yield f"+z is up, from {flights}, which measures {solution.gravity:.2f} m/s^2."
    else:
        yield "+z is up."


def warnings_about(solution: RigSolution, has_lenses: bool) -> Iterator[str]:
    rig = solution.rig
    for left_out in rig.left_out:
        instead = f" Times and axes are those of {rig.cameras[0].name} instead." * (left_out.place == 0)
        yield f"{left_out.name} is left out: {left_out.reason}.{instead}"
    for camera in rig.cameras:
        if camera.error > MAX_ERROR_SHARE * max(camera.lens.size):
            yield f"the error of {camera.name} is large. Check its track and its lens, and that it stood still."
        if (share := solution.inlier_shares[camera.name]) < ADVISED_AGREEMENT:
            yield (
                f"{camera.name} agrees with the others only {share:.0%} of the time. Its tracker may have strayed, "
                "or it was moved, or its clock jumped."
            )
    if len(solution.path.times) * solution.path.step < ADVISED_SECONDS:
        yield "the path is so short that a wrong time offset may fit by chance. Film for longer."
    if not has_lenses:
        cost = "ten times as large with two cameras" if len(rig.cameras) == 2 else "twice as large, or more"
        yield (
            f"without lens files the focal lengths are estimates, which can make the path's error {cost}. "
            "`engine calibrate` makes a lens file."
        )
    elif len(rig.cameras) == 2:
        yield "with only two cameras the lenses are not refined, and some wrong points go unnoticed. A third helps."
    if solution.gravity is not None and not rig.is_upright:
        yield (
            f"by the known distance, the object falls at {solution.gravity:.2f} m/s^2, not at {EARTH_GRAVITY}. "
            "Check the distance, and that the clips are not in slow motion."
        )
